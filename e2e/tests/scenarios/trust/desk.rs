//! A host with a repository, and a model that makes whichever calls a message tells it to.

use std::ops::Deref;

use countersign_e2e::{Fixture, Host, Model, Reply, eventually};
use serde_json::{Value, json};

const MARK: &str = "DO:";
pub const TWO_STEPS: &str = "# Work\n\n1. Do it.\n2. Look at it.";

pub struct Desk {
    pub host: Host,
    pub model: Model,
}

/// The message for which the model makes these calls, one to a reply. An array of calls is one reply.
pub fn orders(calls: &[Value]) -> String {
    format!("{MARK}{}", json!(calls))
}

pub fn call(name: &str, arguments: Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

pub fn run(command: &str) -> Value {
    call("Bash", json!({"command": command}))
}

pub fn read(path: &str) -> Value {
    call("Read", json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> Value {
    call("Write", json!({"path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    call(
        "Edit",
        json!({"path": path, "old_string": old, "new_string": new}),
    )
}

pub fn tick_both() -> Value {
    json!([1, 2].map(|id| call("TaskUpdate", json!({"id": id, "status": "completed"}))))
}

/// A script that says that it has started, and waits for [`Desk::release`]. Files in `.git` are no changes.
pub const WAIT: &str =
    "touch .git/started; until [ -e .git/go ]; do sleep 0.02; done; rm .git/started .git/go";

pub fn obedient() -> Fixture {
    Fixture::by_rule(|request| {
        let (orders, replies) = since_orders(request);
        let calls = match orders.get(
            replies
                .iter()
                .filter(|message| message["role"] == "assistant")
                .count(),
        ) {
            Some(Value::Array(calls)) => calls.clone(),
            Some(call) => vec![call.clone()],
            None => return Reply::default().says("Done."),
        };
        calls.iter().fold(Reply::default(), |reply, call| {
            reply.calls(call["name"].as_str().unwrap(), call["arguments"].clone())
        })
    })
}

/// The newest orders in a request, and the messages that follow them.
fn since_orders(request: &Value) -> (Vec<Value>, &[Value]) {
    let messages = request["messages"].as_array().unwrap();
    let orders_in = |(index, message): (usize, &Value)| {
        let json = message["content"].as_str()?.split_once(MARK)?.1;
        Some((
            serde_json::Deserializer::from_str(json)
                .into_iter()
                .next()?
                .ok()?,
            &messages[index + 1..],
        ))
    };
    messages
        .iter()
        .enumerate()
        .rev()
        .find_map(orders_in)
        .unwrap_or_default()
}

pub fn paths(files: &Value) -> Vec<&str> {
    files
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["path"].as_str().unwrap())
        .collect()
}

impl Deref for Desk {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

impl Desk {
    /// What the script makes is committed, unless git ignores it.
    pub async fn with(script: &str) -> Self {
        let model = Model::start(obedient()).await;
        let host = Host::start(model.flags()).await;
        host.shell(script);
        host.make_repository();
        Self { host, model }
    }

    pub async fn open(&self) -> String {
        self.open_with(json!({})).await
    }

    pub async fn open_with(&self, options: Value) -> String {
        self.call("session.create", options).await["sessionId"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub async fn get(&self, id: &str) -> Value {
        self.call("session.get", json!({"sessionId": id})).await
    }

    /// Waits until the session no longer runs.
    pub async fn settle(&self, id: &str) -> Value {
        eventually(async || {
            let session = self.get(id).await;
            if session["status"] == "running" {
                Err(format!("{session:#}"))
            } else {
                Ok(session)
            }
        })
        .await
    }

    /// Runs a turn to its end, and gives the results that the model was sent.
    pub async fn turn(&self, id: &str, calls: &[Value]) -> Vec<String> {
        self.prompt(id, &orders(calls)).await;
        let session = self.settle(id).await;
        assert_eq!(session["status"], "idle", "{session:#}");
        self.results()
    }

    pub fn results(&self) -> Vec<String> {
        let request = self.model.requests().pop().unwrap();
        let results = since_orders(&request)
            .1
            .iter()
            .filter(|message| message["role"] == "tool");
        results
            .map(|message| message["content"].as_str().unwrap().to_owned())
            .collect()
    }

    /// All that the model has ever been sent.
    pub fn sent(&self) -> String {
        json!(self.model.requests()).to_string()
    }

    /// Has the model propose these terms, and approves them with orders for the work.
    pub async fn approve(&self, id: &str, terms: Value, work: &[Value]) {
        let text = orders(&[call("ExitPlanMode", terms)]);
        self.call(
            "session.prompt",
            json!({"sessionId": id, "text": text, "planModeEnabled": true}),
        )
        .await;
        self.until(id, "/plan/status", "pending").await;
        self.call(
            "plan.decide",
            json!({"sessionId": id, "kind": "execute", "input": orders(work)}),
        )
        .await;
    }

    /// A new session that carries out a plan of two steps, up to its end or its first card.
    pub async fn execute(
        &self,
        files: &[&str],
        checks: &[&str],
        work: &[Value],
    ) -> (String, Value) {
        let (id, terms) = (
            self.open().await,
            json!({"plan": TWO_STEPS, "files": files, "checks": checks}),
        );
        self.approve(&id, terms, &[work, &[tick_both()]].concat())
            .await;
        let session = self.settle(&id).await;
        (id, session)
    }

    /// Denying a card about what has already changed reverts that.
    pub async fn decide(&self, id: &str, allow: bool) -> Value {
        self.call("approval.decide", json!({"sessionId": id, "allow": allow}))
            .await;
        self.settle(id).await
    }

    pub async fn turns(&self, id: &str) -> Vec<Value> {
        let changes = self.call("session.changes", json!({"sessionId": id})).await;
        changes["turns"]
            .as_array()
            .unwrap()
            .iter()
            .map(|turn| turn["turn"].clone())
            .collect()
    }

    /// Takes the files back to before the newest turn, and gives the rewind.
    pub async fn rewind(&self, id: &str) -> Value {
        let turn = self.turns(id).await.pop().unwrap();
        self.go_back(id, json!({"turn": turn, "conversation": false}))
            .await
    }

    /// Looks at the preview first, as the app does.
    pub async fn go_back(&self, id: &str, mut request: Value) -> Value {
        request["sessionId"] = id.into();
        let earlier = self.get(id).await["rewind"]["id"].take();
        request["basis"] =
            self.call("session.previewRewind", request.clone()).await["basis"].take();
        self.call("session.rewind", request).await;
        eventually(async || {
            let mut session = self.get(id).await;
            let is_over = session["rewind"]["id"] != earlier
                && session["rewind"]["error"] == ""
                && session["status"] != "running";
            if is_over {
                Ok(session["rewind"].take())
            } else {
                Err(format!("{}", session["rewind"]))
            }
        })
        .await
    }

    pub async fn until_started(&self) {
        eventually(async || {
            self.workspace
                .join(".git/started")
                .metadata()
                .map_err(|error| error.to_string())
        })
        .await;
    }

    pub fn release(&self) {
        self.shell("touch .git/go");
    }
}
