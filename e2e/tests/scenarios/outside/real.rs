//! The real Claude Code, Codex and opencode, with a temporary home, the scripted model, and no
//! network but loopback. `docs/agents.md` takes its table from these.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Mutex;

use countersign_e2e::{
    Api, Fixture, Host, Model, Reply, SERVER_FILE, enter_offline_network, eventually, node_program,
    require,
};
use serde_json::{Value, json};

use super::{assert_has, assert_lacks, decide, start_with};
use crate::{ASK, PLAN, SECOND_PLAN};

/// Each agent takes a core for seconds, so their tests take turns.
pub(super) static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// An agent is told this if it has lost its conversation.
pub(super) const RETOLD: &str = "This conversation began elsewhere";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RealAgent {
    Claude,
    Codex,
    Opencode,
}

impl RealAgent {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
        }
    }

    fn api(self) -> Api {
        match self {
            Self::Claude => Api::Messages,
            Self::Codex => Api::Responses,
            Self::Opencode => Api::Chat,
        }
    }

    /// Prepares a host that uses this agent, with the command of the agent's preset on its PATH.
    pub(super) async fn host(self) -> Host {
        let mut host = Host::unstarted(vec!["--agent".to_owned(), self.name().to_owned()]);
        let bin = host.home().join("bin");
        let modules = std::env::var("COUNTERSIGN_AGENT_MODULES").unwrap();
        let architecture = if cfg!(target_arch = "x86_64") {
            "x64"
        } else {
            "arm64"
        };
        let opencode = format!("opencode-linux-{architecture}/bin/opencode");
        std::fs::create_dir(&bin).unwrap();
        symlink(node_program(), bin.join("node")).unwrap();

        for program in [".bin/claude-agent-acp", ".bin/codex-acp", &opencode] {
            symlink(
                Path::new(&modules).join(program),
                bin.join(program.rsplit('/').next().unwrap()),
            )
            .unwrap();
        }

        host.variables
            .push(("PATH", format!("{}:/usr/bin:/bin", bin.display())));
        let quiet = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "OPENCODE_DISABLE_MODELS_FETCH",
            "OPENCODE_DISABLE_AUTOUPDATE",
        ];
        host.variables
            .extend(quiet.map(|name| (name, "1".to_owned())));
        host.variables
            .push(("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false".to_owned()));
        host.variables
            .push(("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1".to_owned()));
        host
    }

    /// Points the agent at the scripted model, in the way that this agent is configured.
    fn log_in(self, host: &mut Host, url: &str) {
        match self {
            Self::Claude => {
                host.variables.extend([
                    ("ANTHROPIC_BASE_URL", url.to_owned()),
                    ("ANTHROPIC_API_KEY", "no-real-key".to_owned()),
                ]);
            }
            Self::Codex => {
                let config = format!(
                    "model = 'scripted'\nmodel_provider = 's'\n\
                     tools.update_plan.enabled = true\n[model_providers.s]\nname = 's'\n\
                     base_url = '{url}'\nwire_api = 'responses'"
                );
                write_in_home(host, ".codex/config.toml", &config);
            }
            Self::Opencode => {
                let provider = json!({
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": url},
                    "models": {"scripted": {}, "second": {}},
                });
                let config = json!({
                    "model": "s/scripted",
                    "provider": {"s": provider},
                    "permission": {"bash": "ask"},
                });
                write_in_home(host, ".config/opencode/opencode.json", &config.to_string());
            }
        }
    }

    pub(super) fn read(self, file: &Path) -> Reply {
        match self {
            Self::Claude => Reply::default().calls("Read", json!({"file_path": file})),
            Self::Codex => Reply::default().calls(
                "exec_command",
                json!({"cmd": format!("cat {}", file.display())}),
            ),
            Self::Opencode => Reply::default().calls("read", json!({"filePath": file})),
        }
    }

    /// Returns a reply that calls one of the host's tools, by this agent's name for it.
    pub(super) fn call_host(self, tool: &str, arguments: Value) -> Reply {
        match self {
            Self::Claude => Reply::default().calls(&format!("mcp__countersign__{tool}"), arguments),
            Self::Opencode => Reply::default().calls(&format!("countersign_{tool}"), arguments),
            Self::Codex => {
                let item = json!({
                    "type": "function_call",
                    "call_id": format!("call_{}", fastrand::u64(..)),
                    "namespace": "mcp__countersign",
                    "name": tool,
                    "arguments": arguments.to_string(),
                });
                Reply::default().streams([
                    json!({"type": "response.output_item.done", "item": item}),
                    json!({"type": "response.completed", "response": {"id": "resp"}}),
                ])
            }
        }
    }

    fn submit(self, plan: &str) -> Reply {
        self.call_host("ExitPlanMode", json!({"plan": plan}))
    }

    pub(super) fn tick(self, step: usize) -> Reply {
        self.call_host("TaskUpdate", json!({"id": step, "status": "completed"}))
    }

    /// Returns a reply that gives a plan without the host's tool.
    pub(super) fn plan_in_its_own_way(self, plan: &str) -> Reply {
        match self {
            Self::Codex => {
                Reply::default().says(&format!("<proposed_plan>\n{plan}\n</proposed_plan>"))
            }
            Self::Claude | Self::Opencode => {
                Reply::default().says(&format!("Here is the plan:\n\n{plan}"))
            }
        }
    }

    pub(super) fn edit(self, file: &Path, old: &str, new: &str) -> Reply {
        let line = |port: &str| format!("    serve(\"127.0.0.1:{port}\");");
        let patch = format!(
            "*** Begin Patch\n*** Update File: src/server.rs\n@@\n-{}\n+{}\n*** End Patch",
            line(old),
            line(new)
        );
        match self {
            Self::Claude => Reply::default().calls(
                "Edit",
                json!({"file_path": file, "old_string": old, "new_string": new}),
            ),
            Self::Codex => Reply::default().calls(
                "exec_command",
                json!({"cmd": format!("apply_patch <<'END'\n{patch}\nEND")}),
            ),
            Self::Opencode => Reply::default().calls(
                "edit",
                json!({"filePath": file, "oldString": old, "newString": new}),
            ),
        }
    }

    fn list(self, step: &str) -> Reply {
        let todo = json!({"content": step, "status": "pending", "priority": "high"});
        match self {
            Self::Claude => {
                Reply::default().calls("TaskCreate", json!({"subject": step, "description": step}))
            }
            Self::Codex => Reply::default().calls(
                "update_plan",
                json!({"plan": [{"step": step, "status": "pending"}]}),
            ),
            Self::Opencode => Reply::default().calls("todowrite", json!({"todos": [todo]})),
        }
    }

    /// Returns a reply that reasons, and then says "Listed."
    fn think(self, thought: &str) -> Reply {
        let block = |index: usize, kind: &str, text: &str| {
            [
                json!({
                    "type": "content_block_start",
                    "index": index,
                    "content_block": {"type": kind, kind: ""},
                }),
                json!({
                    "type": "content_block_delta",
                    "index": index,
                    "delta": {"type": format!("{kind}_delta"), kind: text},
                }),
                json!({"type": "content_block_stop", "index": index}),
            ]
        };
        let usage = json!({"input_tokens": 1200, "output_tokens": 1});
        let message = json!({
            "id": "thought",
            "role": "assistant",
            "model": "scripted",
            "content": [],
            "usage": usage,
        });
        let item =
            |summary: Value| json!({"type": "reasoning", "id": "thought", "summary": summary});
        match self {
            Self::Claude => Reply::default().streams(
                [
                    &[json!({"type": "message_start", "message": message})][..],
                    &block(0, "thinking", thought),
                    &block(1, "text", "Listed."),
                    &[json!({
                        "type": "message_delta",
                        "delta": {"stop_reason": "end_turn"},
                        "usage": usage,
                    })],
                    &[json!({"type": "message_stop"})],
                ]
                .concat(),
            ),
            Self::Codex => Reply::default().says("Listed.").streams([
                json!({"type": "response.output_item.added", "item": item(json!([]))}),
                json!({
                    "type": "response.reasoning_summary_text.delta",
                    "summary_index": 0,
                    "delta": thought,
                }),
                json!({
                    "type": "response.output_item.done",
                    "item": item(json!([{"type": "summary_text", "text": thought}])),
                }),
            ]),
            Self::Opencode => Reply::default().says("Listed.").streams([
                json!({"choices": [{"index": 0, "delta": {"reasoning_content": thought}}]}),
            ]),
        }
    }

    /// Restarts the host with a model that gives these replies in turn.
    pub(super) async fn connect(self, host: &mut Host, replies: Vec<Reply>) -> Model {
        let replies = Mutex::new(replies.into_iter());
        let next = move |_: &str| {
            replies
                .lock()
                .unwrap()
                .next()
                .unwrap_or(Reply::default().fails(400, "The script has ended."))
        };
        self.connect_by_rule(host, next).await
    }

    pub(super) async fn connect_by_rule(
        self,
        host: &mut Host,
        reply: impl Fn(&str) -> Reply + Send + Sync + 'static,
    ) -> Model {
        let rule = move |request: &Value| {
            if is_work(request) {
                reply(&request.to_string())
            } else {
                Reply::default().says("A title")
            }
        };

        let model = Model::start(Fixture::by_rule(rule).with_api(self.api())).await;
        self.log_in(host, &model.url);
        host.restart().await;
        model
    }

    /// Returns a reply that runs a command with the agent's own shell tool.
    pub(super) fn run(self, command: &str) -> Reply {
        match self {
            Self::Claude => Reply::default().calls(
                "Bash",
                json!({"command": command, "description": "To build"}),
            ),
            Self::Codex => Reply::default().calls(
                "exec_command",
                json!({"cmd": command, "yield_time_ms": 30_000}),
            ),
            Self::Opencode => Reply::default().calls(
                "bash",
                json!({"command": command, "description": "To build"}),
            ),
        }
    }
}

pub(super) fn write_in_home(host: &Host, path: &str, text: &str) {
    let file = host.home().join(path);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, text).unwrap();
}

pub(super) fn says(text: &str) -> Reply {
    Reply::default().says(text)
}

/// Tells a request for work from a request for a title, which offers no tools.
pub(super) fn is_work(request: &Value) -> bool {
    request["tools"]
        .as_array()
        .is_some_and(|tools| !tools.is_empty())
}

/// Waits for the request for work with this number, counting from 1, and returns it as JSON text.
pub(super) async fn request(model: &Model, number: usize) -> String {
    let nth = || model.requests().into_iter().filter(is_work).nth(number - 1);
    eventually(async || {
        nth()
            .map(|request| request.to_string())
            .ok_or(format!("request {number} never came"))
    })
    .await
}

async fn allow_until_started(host: &Host, id: &str, mark: &str) {
    let session = host.until(id, "/approvals/0/access", "workspace").await;
    assert!(
        session["approvals"][0]["subject"]
            .as_str()
            .unwrap()
            .contains(mark),
        "{session}"
    );
    let body = json!({"sessionId": id, "allow": true});
    host.call("approval.decide", body).await;
    eventually(async || require(host.workspace.join(mark).exists(), format!("no {mark}"))).await;
}

async fn plans_works_and_resumes(agent: RealAgent) {
    let _turn = ONE_AT_A_TIME.lock().await;
    if !enter_offline_network().await {
        return;
    }
    let mut host = agent.host().await;
    let file = host.workspace.join("src/server.rs");
    let replies = vec![
        agent.read(&file),
        agent.submit(SECOND_PLAN),
        says("Submitted."),
        agent.submit(PLAN),
        says("Submitted."),
        agent.edit(&file, "8080", "9090"),
        says("Done."),
        agent.tick(1),
        agent.tick(2),
        says("Ticked."),
        agent.submit(&PLAN.replace("9090", "7070")),
        says("Submitted."),
        agent.read(&file),
        agent.edit(&file, "9090", "7070"),
        agent.run("touch serving; tail -f serving"),
    ];
    let model = agent.connect(&mut host, replies).await;

    let id = host.start_planning(ASK).await;
    decide(&host, &id, "revise", "No variable, please").await;
    let session = host.until(&id, "/plan/revision", 2).await;
    assert!(
        request(&model, 2).await.contains("127.0.0.1:8080")
            && request(&model, 4).await.contains("No variable, please")
    );
    assert!(
        session["plan"]["markdown"].as_str().unwrap().contains(PLAN)
            && host.file("src/server.rs") == SERVER_FILE
    );
    assert!(
        session["agent"]["mode"]
            .as_str()
            .unwrap()
            .eq_ignore_ascii_case("plan")
            && session["agent"]["models"][0].is_object()
    );

    decide(&host, &id, "execute", "").await;
    let session = host
        .until(&id, "/report/files/0/path", "src/server.rs")
        .await;
    assert_eq!(
        host.file("src/server.rs"),
        SERVER_FILE.replace("8080", "9090")
    );

    let calls = session["transcript"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["kind"] == "tool" && entry["name"] != "TaskUpdate");
    // Codex reads a file with a command.
    let read = match agent {
        RealAgent::Codex => format!("cat {}", file.display()),
        RealAgent::Claude | RealAgent::Opencode => "src/server.rs".to_owned(),
    };
    assert_eq!(
        calls.map(|call| &call["subject"]).collect::<Vec<&Value>>(),
        [&read, "src/server.rs"]
    );
    assert_eq!(session["agent"]["steers"], agent != RealAgent::Opencode);
    assert_has(&request(&model, 8).await, "still open");
    assert_eq!(session["report"]["complete"], true, "{session:#}");

    let body = json!({"sessionId": id, "text": "Now 7070", "planModeEnabled": true});
    host.call("session.prompt", body).await;
    host.until(&id, "/plan/status", "pending").await;
    host.kill().await;
    host.until_no_command_runs().await;

    host.restart().await;
    decide(&host, &id, "execute", "").await;
    let resumed = request(&model, 13).await;
    assert_has(&resumed, "No variable, please");
    assert_lacks(&resumed, RETOLD);

    host.until_file_exists("serving").await;
    assert_eq!(
        host.file("src/server.rs"),
        SERVER_FILE.replace("8080", "7070")
    );
    host.kill().await;
    host.until_no_command_runs().await;
}

async fn lists_reasons_stops_changes_model_and_has_commands(agent: RealAgent) {
    let _turn = ONE_AT_A_TIME.lock().await;
    if !enter_offline_network().await {
        return;
    }
    let mut host = agent.host().await;
    let thought = "Ports are hard.";
    let step = "Change the port";
    let replies = vec![
        agent.list(step),
        agent.think(thought),
        says("Hm ").held(),
        says("Fine."),
        says("Written."),
    ];
    let model = agent.connect(&mut host, replies).await;
    let id = host.start_session(ASK).await;
    let session = host.until(&id, "/outcome", "finished").await;
    assert_eq!(
        session["tasks"],
        json!([{"title": step, "status": "pending"}])
    );

    if agent == RealAgent::Claude {
        assert!(session["usage"]["context"] == 1201);
    }
    let log = rusqlite::Connection::open(host.data_dir().join("countersign.db")).unwrap();
    let kept = "SELECT count(*) FROM details WHERE instr(body, CAST(? AS BLOB))";
    assert!(
        log.query_row(kept, [thought], |row| row.get(0)) == Ok(1)
            && !session.to_string().contains(thought)
    );

    host.prompt(&id, "Think again").await;
    request(&model, 3).await;
    host.call("session.stop", json!({"sessionId": id})).await;
    let other = match agent {
        RealAgent::Claude => "sonnet",
        RealAgent::Codex => "gpt-5.5",
        RealAgent::Opencode => "s/second",
    };
    let body = json!({"sessionId": id, "model": other});
    host.call("session.setModel", body).await;
    host.prompt(&id, "Never mind").await;
    let asked: Value = request(&model, 4).await.parse().unwrap();
    assert!(
        asked["model"]
            .as_str()
            .unwrap()
            .contains(other.trim_start_matches("s/")),
        "{}",
        asked["model"]
    );
    host.until(&id, "/outcome", "finished").await;

    let (command, sign) = match agent {
        RealAgent::Claude => ("/init", "create a CLAUDE.md"),
        RealAgent::Codex => ("/status", "**Sandbox"),
        RealAgent::Opencode => ("/init", "Create or update `AGENTS.md`"),
    };
    host.prompt(&id, command).await;
    let session = host.until(&id, "/status", "idle").await;

    let answer = if agent == RealAgent::Codex {
        session["transcript"].to_string()
    } else {
        request(&model, 5).await
    };
    assert!(
        answer.contains(sign) && !asked.to_string().contains(sign),
        "{answer}"
    );
}

/// Plays the model by the furthest point of the story that the request has reached.
fn reply_about_commands(agent: RealAgent, request: &str) -> Reply {
    if request.contains("Serve it") {
        return agent.run("touch serving.mark; tail -f serving.mark");
    }
    if request.contains("Mind the docs") {
        return says("Noted.");
    }

    let has_built = request.contains("building.mark");
    if has_built && agent == RealAgent::Opencode {
        return says("It failed.");
    }
    if has_built && agent == RealAgent::Codex {
        // Codex breaks off no reply for a steer, so its turn goes on until that arrives.
        return agent.read(Path::new("src/server.rs"));
    }
    if !has_built && request.contains("Build instead") {
        return agent.run("touch building.mark; until [ -e go.mark ]; do sleep 0.02; done; exit 1");
    }

    if request.contains("planned.mark") {
        // A reply that is held stands for a model that goes on without what the user said.
        return says("Hm ").held();
    }
    agent.run("touch planned.mark")
}

async fn asks_hears_a_denial_and_stops_its_command(agent: RealAgent) {
    let _turn = ONE_AT_A_TIME.lock().await;
    if !enter_offline_network().await {
        return;
    }
    let mut host = agent.host().await;
    host.shell("echo '*.mark' >> .gitignore");
    let reply = move |request: &str| reply_about_commands(agent, request);
    let model = agent.connect_by_rule(&mut host, reply).await;
    let id = start_with(&host, json!({"permissions": "ask"})).await;
    host.until(&id, "/approvals/0/subject", "touch planned.mark")
        .await;

    let body = json!({"sessionId": id, "allow": false, "reason": "Build instead"});
    host.call("approval.decide", body).await;

    host.until(&id, "/approvals/0/access", "workspace").await;
    let body = json!({"sessionId": id, "text": "Mind the docs", "mode": "steer"});
    host.call("session.prompt", body).await;
    let placement = if agent == RealAgent::Opencode {
        "queued"
    } else {
        "steering"
    };
    host.until(&id, "/inbox/0/placement", placement).await;

    allow_until_started(&host, &id, "building.mark").await;
    host.shell("touch go.mark");
    let session = host.until(&id, "/status", "idle").await;
    let rows = session["transcript"].as_array().unwrap();
    let outcomes: Vec<&Value> = rows
        .iter()
        .filter(|row| row["kind"] == "tool")
        .map(|row| &row["outcome"])
        .collect();
    assert!(
        outcomes[..2] == ["denied", "failed"] && rows.last().unwrap()["text"] == "Noted.",
        "{session}"
    );

    host.prompt(&id, "Serve it").await;
    allow_until_started(&host, &id, "serving.mark").await;
    host.call("session.stop", json!({"sessionId": id})).await;
    host.until_no_command_runs().await;
    assert!(!host.workspace.join("planned.mark").exists());

    host.prompt(&id, "Once more").await;
    host.until(&id, "/approvals/0/access", "workspace").await;
    let resumed = model
        .requests()
        .into_iter()
        .rfind(is_work)
        .unwrap()
        .to_string();
    assert!(resumed.contains("Once more") && resumed.contains("touch building.mark"));
    assert_eq!(resumed.matches("Mind the docs").count(), 1);
}

#[tokio::test]
async fn claude_code_asks_hears_a_denial_and_stops_its_command() {
    asks_hears_a_denial_and_stops_its_command(RealAgent::Claude).await;
}

#[tokio::test]
async fn codex_asks_hears_a_denial_and_stops_its_command() {
    asks_hears_a_denial_and_stops_its_command(RealAgent::Codex).await;
}

#[tokio::test]
async fn opencode_asks_hears_a_denial_and_stops_its_command() {
    asks_hears_a_denial_and_stops_its_command(RealAgent::Opencode).await;
}

#[tokio::test]
async fn claude_code_plans_works_and_resumes() {
    plans_works_and_resumes(RealAgent::Claude).await;
}

#[tokio::test]
async fn codex_plans_works_and_resumes() {
    plans_works_and_resumes(RealAgent::Codex).await;
}

#[tokio::test]
async fn opencode_plans_works_and_resumes() {
    plans_works_and_resumes(RealAgent::Opencode).await;
}

#[tokio::test]
async fn claude_code_lists_reasons_stops_changes_model_and_has_commands() {
    lists_reasons_stops_changes_model_and_has_commands(RealAgent::Claude).await;
}

#[tokio::test]
async fn codex_lists_reasons_stops_changes_model_and_has_commands() {
    lists_reasons_stops_changes_model_and_has_commands(RealAgent::Codex).await;
}

#[tokio::test]
async fn opencode_lists_reasons_stops_changes_model_and_has_commands() {
    lists_reasons_stops_changes_model_and_has_commands(RealAgent::Opencode).await;
}

#[tokio::test]
async fn with_no_login_each_names_its_command() {
    let _turn = ONE_AT_A_TIME.lock().await;
    if !enter_offline_network().await {
        return;
    }

    for (agent, login) in [
        (RealAgent::Claude, "`claude /login`"),
        (RealAgent::Codex, "`codex login`"),
    ] {
        let mut host = agent.host().await;
        host.restart().await;
        let id = host.start_planning(ASK).await;
        let session = host.until(&id, "/status", "paused").await;
        assert!(
            session["error"].as_str().unwrap().contains(login),
            "{session}"
        );
    }
}
