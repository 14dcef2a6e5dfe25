//! An outside agent that a test plays. The host starts a real process, which only relays its standard streams.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use crate::PATIENCE;

pub struct Puppet {
    listener: TcpListener,
    /// Its answer to `initialize`.
    pub greeting: Value,
}

/// One process of it. Dropping this makes it crash.
pub struct Performance {
    stream: BufReader<TcpStream>,
    pub mode: String,
    pub model: String,
    /// The method with which its conversation was opened.
    pub opened_by: String,
    prompt: Value,
}

impl Puppet {
    pub async fn new() -> Self {
        let able = json!({"sessionCapabilities": {"resume": {}}});
        let greeting = json!({"protocolVersion": 1, "agentCapabilities": able, "_meta": {"steering": {"supported": true}}});
        Self {
            listener: TcpListener::bind("127.0.0.1:0").await.unwrap(),
            greeting,
        }
    }

    /// A config file that makes it the default agent. More keys of its table may follow.
    pub fn config(&self) -> String {
        let port = self.listener.local_addr().unwrap().port();
        let relay = format!(
            "exec 3<>/dev/tcp/127.0.0.1/{port}; cat <&0 >&3 & cat <&3; echo Error: out of memory >&2; exit 3"
        );
        format!(
            "agent = 'puppet'\n[agents.puppet]\ntitle = 'Puppet'\ncommand = \"bash -c '{relay}'\"\n"
        )
    }

    /// Waits for the host to start it, and greets it.
    pub async fn greet(&self) -> Performance {
        let (stream, _) = timeout(PATIENCE, self.listener.accept())
            .await
            .expect("the host starts the agent")
            .unwrap();
        let (mode, model, opened_by, prompt) = (
            "auto".to_owned(),
            "small".to_owned(),
            String::new(),
            Value::Null,
        );
        let mut agent = Performance {
            stream: BufReader::new(stream),
            mode,
            model,
            opened_by,
            prompt,
        };
        let request = agent.expect("initialize").await;
        agent.answer(&request, self.greeting.clone()).await;
        agent
    }

    /// The same, and opens or resumes its conversation.
    pub async fn start(&self) -> Performance {
        let mut agent = self.greet().await;
        agent.open().await;
        agent
    }
}

impl Performance {
    pub async fn open(&mut self) {
        let request = self.read().await.unwrap();
        self.opened_by = request["method"].as_str().unwrap().to_owned();
        let id = format!("talk-{}", self.stream.get_ref().peer_addr().unwrap().port());
        self.answer(
            &request,
            json!({"sessionId": id, "configOptions": self.options()}),
        )
        .await;
    }

    /// The host's next message but for those that set an option. `None` once the process has been ended.
    pub async fn read(&mut self) -> Option<Value> {
        loop {
            let mut line = String::new();
            timeout(PATIENCE, self.stream.read_line(&mut line))
                .await
                .expect("the host writes")
                .ok()
                .filter(|read| *read > 0)?;
            let message: Value = serde_json::from_str(&line).unwrap();
            if message["method"] != "session/set_config_option" {
                return Some(message);
            }
            let option = if message["params"]["configId"] == "mode" {
                &mut self.mode
            } else {
                &mut self.model
            };
            *option = message["params"]["value"].as_str().unwrap().to_owned();
            self.answer(&message, json!({"configOptions": self.options()}))
                .await;
        }
    }

    pub async fn expect(&mut self, method: &str) -> Value {
        let message = self.read().await.expect("the agent still runs");
        assert_eq!(message["method"], method, "{message}");
        message
    }

    /// Its texts, joined.
    pub async fn prompt(&mut self) -> String {
        self.prompt = self.expect("session/prompt").await;
        let blocks = self.prompt["params"]["prompt"].as_array().unwrap();
        blocks
            .iter()
            .filter_map(|block| block["text"].as_str())
            .collect::<Vec<&str>>()
            .join("\n")
    }

    pub async fn write(&mut self, line: &str) {
        let _ = self.stream.write_all(format!("{line}\n").as_bytes()).await;
    }

    pub async fn answer(&mut self, request: &Value, result: Value) {
        self.write(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string())
            .await;
    }

    pub async fn refuse(&mut self, request: &Value, code: i32, message: &str) {
        self.write(
            &json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": message}}).to_string(),
        )
        .await;
    }

    pub async fn update(&mut self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        let params = json!({"sessionId": self.prompt["params"]["sessionId"], "update": update});
        self.write(
            &json!({"jsonrpc": "2.0", "method": "session/update", "params": params}).to_string(),
        )
        .await;
    }

    pub async fn say(&mut self, text: &str) {
        self.update(
            "agent_message_chunk",
            json!({"content": {"type": "text", "text": text}}),
        )
        .await;
    }

    pub async fn end(&mut self, reason: &str) {
        self.answer(&self.prompt.clone(), json!({"stopReason": reason}))
            .await;
    }

    pub async fn finish(&mut self, text: &str) {
        self.say(text).await;
        self.end("end_turn").await;
    }

    /// Asks for permission. The first choices are those that must never be taken.
    pub async fn ask(&mut self, call: Value) {
        let options = [
            ("bypass-permissions", "allow_always"),
            ("clear-context", "allow_always"),
            ("never", "reject_always"),
            ("once", "allow_once"),
            ("no", "reject_once"),
        ];
        let options = options.map(|(id, kind)| json!({"optionId": id, "name": id, "kind": kind}));
        let params = json!({"sessionId": self.prompt["params"]["sessionId"], "toolCall": call, "options": options});
        let request = json!({"jsonrpc": "2.0", "id": call["toolCallId"], "method": "session/request_permission", "params": params});
        self.write(&request.to_string()).await;
    }

    pub async fn propose(&mut self, plan: &str) {
        self.ask(json!({"toolCallId": "plan", "kind": "switch_mode", "title": "Ready?", "rawInput": {"plan": plan}}))
            .await;
    }

    /// The id of the choice that the host took, or "cancelled".
    pub async fn choice(&mut self) -> String {
        let message = self.read().await.expect("the agent still runs");
        let outcome = &message["result"]["outcome"];
        outcome["optionId"]
            .as_str()
            .or(outcome["outcome"].as_str())
            .unwrap_or_else(|| panic!("{message}"))
            .to_owned()
    }

    fn options(&self) -> Value {
        let select = |id: &str, current: &str, values: &[&str]| {
            let values: Value = values
                .iter()
                .map(|value| json!({"value": value, "name": value}))
                .collect();
            json!({"id": id, "name": id, "category": id, "type": "select", "currentValue": current, "options": values})
        };
        json!([
            select("mode", &self.mode, &["auto", "default", "plan"]),
            select("model", &self.model, &["small", "large"])
        ])
    }
}
