//! A host with a repository, and a model that makes whichever calls a message tells it to.

use std::ops::Deref;

use countersign_e2e::{Fixture, Host, Model, Reply, eventually};
use serde_json::{Value, json};

const MARK: &str = "DO:";
pub const TWO_STEPS: &str = "# Work\n\n1. Do it.\n2. Look at it.";

pub struct TestBed {
    pub host: Host,
    pub model: Model,
}

/// Returns the message for which the model makes these calls, one to a reply. An array of calls is
/// one reply.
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

/// Returns one reply's calls, which mark both steps of [`TWO_STEPS`] as completed.
pub fn tick_both() -> Value {
    json!([1, 2].map(|id| call("TaskUpdate", json!({"id": id, "status": "completed"}))))
}

/// This script says that it has started, and waits for [`TestBed::release`]. It keeps its files in
/// `.git`, where they do not count as changes.
pub const WAIT: &str =
    "touch .git/started; until [ -e .git/go ]; do sleep 0.02; done; rm .git/started .git/go";

/// Returns a model that follows the newest [`orders`], and then says "Done."
pub fn obedient() -> Fixture {
    Fixture::by_rule(follow_orders)
}

fn follow_orders(request: &Value) -> Reply {
    let orders = newest_orders(request);
    let replies_so_far = orders
        .messages_since
        .iter()
        .filter(|message| message["role"] == "assistant")
        .count();
    let calls = match orders.calls.get(replies_so_far) {
        Some(Value::Array(calls)) => calls.clone(),
        Some(call) => vec![call.clone()],
        None => return Reply::default().says("Done."),
    };

    let mut reply = Reply::default();
    for call in calls {
        reply = reply.calls(call["name"].as_str().unwrap(), call["arguments"].clone());
    }
    reply
}

/// The orders in one message of a request.
#[derive(Default)]
struct Orders<'a> {
    calls: Vec<Value>,
    messages_since: &'a [Value],
}

fn newest_orders(request: &Value) -> Orders<'_> {
    let messages = request["messages"].as_array().unwrap();
    for (index, message) in messages.iter().enumerate().rev() {
        if let Some(calls) = ordered_calls(message) {
            return Orders {
                calls,
                messages_since: &messages[index + 1..],
            };
        }
    }
    Orders::default()
}

/// Reads the JSON array that follows the mark, and ignores any text after it.
fn ordered_calls(message: &Value) -> Option<Vec<Value>> {
    let (_, json) = message["content"].as_str()?.split_once(MARK)?;
    let mut values = serde_json::Deserializer::from_str(json).into_iter();
    values.next()?.ok()
}

pub fn paths(files: &Value) -> Vec<&str> {
    files
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["path"].as_str().unwrap())
        .collect()
}

impl Deref for TestBed {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

impl TestBed {
    /// Runs a script in a new workspace, and commits what it makes, unless git ignores that.
    pub async fn with(script: &str) -> Self {
        Self::with_flags(script, &[]).await
    }

    pub async fn with_flags(script: &str, extra: &[&str]) -> Self {
        let model = Model::start(obedient()).await;
        let mut flags = model.flags();
        flags.extend(extra.iter().map(|flag| flag.to_string()));
        let host = Host::start(flags).await;
        host.shell(script);
        host.make_repository();
        Self { host, model }
    }

    pub async fn open(&self) -> String {
        self.open_with(json!({})).await
    }

    pub async fn open_with(&self, options: Value) -> String {
        self.create_session(options).await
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

    /// Runs a turn to its end, and returns the results that the model was sent.
    pub async fn turn(&self, id: &str, calls: &[Value]) -> Vec<String> {
        self.prompt(id, &orders(calls)).await;
        let session = self.settle(id).await;
        assert_eq!(session["status"], "idle", "{session:#}");
        self.results()
    }

    /// Returns the results of the calls that the newest orders have led to.
    pub fn results(&self) -> Vec<String> {
        let request = self.model.requests().pop().unwrap();
        let messages = newest_orders(&request).messages_since;
        let results = messages.iter().filter(|message| message["role"] == "tool");
        results
            .map(|message| message["content"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Returns all that the model has ever been sent.
    pub fn sent(&self) -> String {
        json!(self.model.requests()).to_string()
    }

    /// Has the model propose these terms, and approves them with orders for the work.
    pub async fn approve(&self, id: &str, terms: Value, work: &[Value]) {
        let text = orders(&[call("ExitPlanMode", terms)]);
        let body = json!({"sessionId": id, "text": text, "planModeEnabled": true});
        self.call("session.prompt", body).await;
        self.until(id, "/plan/status", "pending").await;

        let body = json!({"sessionId": id, "kind": "execute", "input": orders(work)});
        self.call("plan.decide", body).await;
    }

    /// Carries out a plan of two steps in a new session, up to its end or its first card. Returns
    /// the session's id and its state.
    pub async fn execute(
        &self,
        files: &[&str],
        checks: &[&str],
        work: &[Value],
    ) -> (String, Value) {
        let id = self.open().await;
        let terms = json!({"plan": TWO_STEPS, "files": files, "checks": checks});
        self.approve(&id, terms, &[work, &[tick_both()]].concat())
            .await;
        let session = self.settle(&id).await;
        (id, session)
    }

    /// Decides the open card, and waits until the session no longer runs. Denying a card about what
    /// has already changed reverts that change.
    pub async fn decide(&self, id: &str, allow: bool) -> Value {
        let body = json!({"sessionId": id, "allow": allow});
        self.call("approval.decide", body).await;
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

    /// Takes the files back to before the newest turn, and returns the rewind.
    pub async fn rewind(&self, id: &str) -> Value {
        let turn = self.turns(id).await.pop().unwrap();
        self.go_back(id, json!({"turn": turn, "conversation": false}))
            .await
    }

    /// Rewinds or undoes, and returns the rewind once it is over. It asks for the preview first, as
    /// the app does.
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

    /// Waits until a command has reached [`WAIT`].
    pub async fn until_started(&self) {
        self.until_file_exists(".git/started").await;
    }

    /// Lets the command that is in [`WAIT`] go on.
    pub fn release(&self) {
        self.shell("touch .git/go");
    }
}
