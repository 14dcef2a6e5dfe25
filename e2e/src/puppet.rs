//! An outside agent that a test plays, one message of the Agent Client Protocol at a time.
//!
//! The host starts a real process, which only relays its standard streams to the test's socket. It
//! also starts a shell, with which the test runs commands as that agent. Both connect to ports that
//! the agent's config names, so they work from inside the sandbox.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use crate::waiting::TIMEOUT;

/// The agent as a host's config names it. Each time that the host starts it, the test gets a
/// [`PuppetProcess`].
pub struct Puppet {
    listener: TcpListener,
    /// Each process's shell connects to this, and so does each command that it starts.
    shell_listener: Arc<TcpListener>,
    /// The answer to `initialize`, in which a test can change what the agent is able to do.
    pub initialize_result: Value,
}

/// One running process of a [`Puppet`]. Dropping this makes the process crash.
pub struct PuppetProcess {
    stream: BufReader<TcpStream>,
    shell: TcpStream,
    shell_listener: Arc<TcpListener>,
    /// The MCP servers that the host named when it opened the conversation.
    pub mcp_servers: Value,
    /// The mode that the host set last.
    pub mode: String,
    /// The model that the host set last.
    pub model: String,
    /// The method with which the host opened the conversation, such as `session/resume`.
    pub opened_by: String,
    /// The host's last `session/prompt` request.
    last_prompt: Value,
}

impl Puppet {
    pub async fn new() -> Self {
        Self {
            listener: TcpListener::bind("127.0.0.1:0").await.unwrap(),
            shell_listener: Arc::new(TcpListener::bind("127.0.0.1:0").await.unwrap()),
            initialize_result: json!({
                "protocolVersion": 1,
                "agentCapabilities": {"sessionCapabilities": {"resume": {}}},
                "_meta": {"steering": {"supported": true}},
            }),
        }
    }

    /// Returns a config file that makes this the default agent. More keys of the agent's table may
    /// be appended to it.
    pub fn config(&self) -> String {
        let port = port_of(&self.listener);
        let shell_port = port_of(&self.shell_listener);
        let relay = format!(
            "bash <>/dev/tcp/127.0.0.1/{shell_port} >&0 2>&0 & \
             exec 3<>/dev/tcp/127.0.0.1/{port}; cat <&0 >&3 & cat <&3; \
             echo Error: out of memory >&2; exit 3"
        );
        format!(
            "agent = 'puppet'\n[agents.puppet]\ntitle = 'Puppet'\n\
             command = \"bash -c '{relay}'\"\nports = [{port}, {shell_port}]\n"
        )
    }

    /// Waits for the host to start the agent, and answers `initialize`.
    pub async fn initialize(&self) -> PuppetProcess {
        let mut agent = PuppetProcess {
            stream: BufReader::new(accept(&self.listener).await),
            shell: accept(&self.shell_listener).await,
            shell_listener: self.shell_listener.clone(),
            mcp_servers: Value::Null,
            mode: "auto".to_owned(),
            model: "small".to_owned(),
            opened_by: String::new(),
            last_prompt: Value::Null,
        };

        let request = agent.expect("initialize").await;
        agent.answer(&request, self.initialize_result.clone()).await;
        agent
    }

    /// Initializes the agent, and lets the host open or resume its conversation.
    pub async fn start(&self) -> PuppetProcess {
        let mut agent = self.initialize().await;
        agent.open().await;
        agent
    }
}

impl PuppetProcess {
    /// Grants the host's request to open or resume a conversation.
    pub async fn open(&mut self) {
        let request = self.read().await.unwrap();
        self.opened_by = request["method"].as_str().unwrap().to_owned();
        self.mcp_servers = request["params"]["mcpServers"].clone();

        let port = self.stream.get_ref().peer_addr().unwrap().port();
        let result =
            json!({"sessionId": format!("talk-{port}"), "configOptions": self.config_options()});
        self.answer(&request, result).await;
    }

    /// Returns the host's next message, or `None` once the process has been ended. A request to set
    /// an option is granted and not returned.
    pub async fn read(&mut self) -> Option<Value> {
        loop {
            let message = self.read_any().await?;
            if message["method"] != "session/set_config_option" {
                return Some(message);
            }
            self.set_config_option(&message).await;
        }
    }

    async fn read_any(&mut self) -> Option<Value> {
        let mut line = String::new();
        let read = timeout(TIMEOUT, self.stream.read_line(&mut line)).await;
        match read.expect("the host writes") {
            Ok(0) | Err(_) => None,
            Ok(_) => Some(serde_json::from_str(&line).unwrap()),
        }
    }

    async fn set_config_option(&mut self, request: &Value) {
        let value = request["params"]["value"].as_str().unwrap().to_owned();
        if request["params"]["configId"] == "mode" {
            self.mode = value;
        } else {
            self.model = value;
        }
        let result = json!({"configOptions": self.config_options()});
        self.answer(request, result).await;
    }

    /// Returns the host's next message, which must have this method.
    pub async fn expect(&mut self, method: &str) -> Value {
        let message = self.read().await.expect("the agent still runs");
        assert_eq!(message["method"], method, "{message}");
        message
    }

    /// Expects a prompt, and returns its texts, joined.
    pub async fn prompt(&mut self) -> String {
        self.last_prompt = self.expect("session/prompt").await;
        let blocks = self.last_prompt["params"]["prompt"].as_array().unwrap();
        let texts: Vec<&str> = blocks
            .iter()
            .filter_map(|block| block["text"].as_str())
            .collect();
        texts.join("\n")
    }

    /// Writes a line as it is. It is no error if the host has ended the process.
    pub async fn write(&mut self, line: &str) {
        let _ = self.stream.write_all(format!("{line}\n").as_bytes()).await;
    }

    pub async fn answer(&mut self, request: &Value, result: Value) {
        let response = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
        self.write(&response.to_string()).await;
    }

    /// Answers a request with a JSON-RPC error.
    pub async fn refuse(&mut self, request: &Value, code: i32, message: &str) {
        let error = json!({"code": code, "message": message});
        let response = json!({"jsonrpc": "2.0", "id": request["id"], "error": error});
        self.write(&response.to_string()).await;
    }

    /// Sends a `session/update` of this kind, with these fields.
    pub async fn update(&mut self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        let params = json!({"sessionId": self.session_id(), "update": update});
        let notification = json!({"jsonrpc": "2.0", "method": "session/update", "params": params});
        self.write(&notification.to_string()).await;
    }

    pub async fn say(&mut self, text: &str) {
        let chunk = json!({"content": {"type": "text", "text": text}});
        self.update("agent_message_chunk", chunk).await;
    }

    /// Ends the turn, by answering the last prompt with this stop reason.
    pub async fn end(&mut self, reason: &str) {
        self.end_with(json!({"stopReason": reason})).await;
    }

    /// Ends the turn, by answering the last prompt with this result.
    pub async fn end_with(&mut self, result: Value) {
        let prompt = self.last_prompt.clone();
        self.answer(&prompt, result).await;
    }

    /// Says a last text, and ends the turn in the usual way.
    pub async fn finish(&mut self, text: &str) {
        self.say(text).await;
        self.end("end_turn").await;
    }

    /// Asks for permission to make a tool call. The first three options are ones that the host
    /// must never take.
    pub async fn ask(&mut self, call: Value) {
        let options = [
            permission_option("bypass-permissions", "allow_always"),
            permission_option("clear-context", "allow_always"),
            permission_option("never", "reject_always"),
            permission_option("once", "allow_once"),
            permission_option("no", "reject_once"),
        ];
        let request = json!({
            "jsonrpc": "2.0",
            "id": call["toolCallId"],
            "method": "session/request_permission",
            "params": {"sessionId": self.session_id(), "toolCall": call, "options": options},
        });
        self.write(&request.to_string()).await;
    }

    /// Asks for permission to leave plan mode with this plan.
    pub async fn propose(&mut self, plan: &str) {
        let call = json!({
            "toolCallId": "plan",
            "kind": "switch_mode",
            "title": "Ready?",
            "rawInput": {"plan": plan},
        });
        self.ask(call).await;
    }

    /// Reads the answer to a request for permission. Returns the id of the option that the host
    /// took, or "cancelled".
    pub async fn choice(&mut self) -> String {
        let message = self.read().await.expect("the agent still runs");
        let outcome = &message["result"]["outcome"];
        let choice = outcome["optionId"].as_str().or(outcome["outcome"].as_str());
        choice.unwrap_or_else(|| panic!("{message}")).to_owned()
    }

    /// Starts a script as a child of the agent, and returns its standard streams.
    pub async fn spawn(&mut self, script: &str) -> TcpStream {
        let port = port_of(&self.shell_listener);
        let quoted = script.replace('\'', r"'\''");
        let line = format!("bash -c '{quoted}' <>/dev/tcp/127.0.0.1/{port} >&0 2>&0 &\n");
        self.shell.write_all(line.as_bytes()).await.unwrap();
        accept(&self.shell_listener).await
    }

    /// Runs a script as a child of the agent, and returns all that it prints.
    pub async fn shell(&mut self, script: &str) -> String {
        let mut streams = self.spawn(script).await;
        let mut printed = String::new();
        let read = timeout(TIMEOUT, streams.read_to_string(&mut printed)).await;
        read.expect("the script ends").unwrap();
        printed
    }

    fn session_id(&self) -> &Value {
        &self.last_prompt["params"]["sessionId"]
    }

    fn config_options(&self) -> Value {
        json!([
            select_option("mode", &self.mode, &["auto", "default", "plan"]),
            select_option("model", &self.model, &["small", "large"]),
        ])
    }
}

fn port_of(listener: &TcpListener) -> u16 {
    listener.local_addr().unwrap().port()
}

async fn accept(listener: &TcpListener) -> TcpStream {
    let accepted = timeout(TIMEOUT, listener.accept()).await;
    accepted.expect("the agent runs, and connects").unwrap().0
}

fn permission_option(id: &str, kind: &str) -> Value {
    json!({"optionId": id, "name": id, "kind": kind})
}

fn select_option(id: &str, current: &str, values: &[&str]) -> Value {
    let options: Value = values
        .iter()
        .map(|value| json!({"value": value, "name": value}))
        .collect();
    json!({
        "id": id,
        "name": id,
        "category": id,
        "type": "select",
        "currentValue": current,
        "options": options,
    })
}
