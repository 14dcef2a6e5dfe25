//! What the model will say: scripted in a test, or recorded from a real provider.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::environment::{Mode, in_repository};
use crate::wire::Api;

/// The model's answer to one request. A recorded fixture stores only `expects` and `events`.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Reply {
    /// A text that must be in the part of the request that follows the model's last reply.
    pub(crate) expects: String,
    /// Events in the provider's own format, which are sent as they are.
    pub(crate) events: Vec<Value>,
    #[serde(skip)]
    pub(crate) text: String,
    #[serde(skip)]
    pub(crate) calls: Vec<ScriptedCall>,
    /// The HTTP status of a reply that fails. `text` is then the error's message.
    #[serde(skip)]
    pub(crate) error_status: Option<u16>,
    #[serde(skip)]
    pub(crate) is_held: bool,
    #[serde(skip)]
    pub(crate) retry_after_seconds: u32,
    /// The pause before each word.
    #[serde(skip)]
    pub(crate) pace: Option<Duration>,
}

#[derive(Clone)]
pub(crate) struct ScriptedCall {
    pub name: String,
    pub arguments: Value,
}

impl Reply {
    /// Starts the reply to a request whose new messages contain `expects`.
    pub fn to(expects: &str) -> Self {
        Self {
            expects: expects.to_owned(),
            ..Self::default()
        }
    }

    pub fn says(mut self, text: &str) -> Self {
        self.text = text.to_owned();
        self
    }

    /// Adds a tool call, after any earlier ones.
    pub fn calls(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push(ScriptedCall {
            name: name.to_owned(),
            arguments,
        });
        self
    }

    /// Proposes a plan that names no files and no checks.
    pub fn plans(self, plan: &str) -> Self {
        self.calls("ExitPlanMode", json!({"plan": plan}))
    }

    /// Answers with an HTTP error instead of a stream.
    pub fn fails(mut self, status: u16, message: &str) -> Self {
        self.error_status = Some(status);
        self.says(message)
    }

    /// Sets the `Retry-After` header of a reply that fails.
    pub fn retry_after(mut self, seconds: u32) -> Self {
        self.retry_after_seconds = seconds;
        self
    }

    /// Sends whole events, in the provider's own format. Any text follows them, and is what a held
    /// reply holds back.
    pub fn streams(mut self, events: impl Into<Vec<Value>>) -> Self {
        self.events = events.into();
        self
    }

    /// Pauses before each word, as a real model does.
    pub fn paced(mut self, pace: Duration) -> Self {
        self.pace = Some(pace);
        self
    }

    /// Streams the text at once, and holds the rest back until [`crate::Model::release`].
    pub fn held(mut self) -> Self {
        self.is_held = true;
        self
    }
}

/// Everything that the model will say in one test. An array of replies converts into one.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Fixture {
    pub(crate) api: Api,
    pub(crate) model: String,
    pub(crate) replies: Vec<Reply>,
    #[serde(skip)]
    pub(crate) source: Source,
}

/// Where the replies come from.
#[derive(Clone, Default)]
pub(crate) enum Source {
    /// The fixture's replies are given in order.
    #[default]
    Replies,
    /// A function makes each reply from its request.
    Rule(Arc<dyn Fn(&Value) -> Reply + Send + Sync>),
    /// A real provider answers, and its replies are written to `file`.
    Provider { base_url: String, file: PathBuf },
}

impl Fixture {
    /// Gives these replies in order. The test fails unless each is used, and used as it expects.
    pub fn scripted(api: Api, replies: impl IntoIterator<Item = Reply>) -> Self {
        Self {
            api,
            model: "scripted".to_owned(),
            replies: replies.into_iter().collect(),
            source: Source::Replies,
        }
    }

    /// Makes each reply from its request, for a test whose requests cannot be known beforehand.
    pub fn by_rule(rule: impl Fn(&Value) -> Reply + Send + Sync + 'static) -> Self {
        Self {
            source: Source::Rule(Arc::new(rule)),
            ..Self::scripted(Api::Chat, [])
        }
    }

    pub fn with_api(mut self, api: Api) -> Self {
        self.api = api;
        self
    }

    /// Replays `e2e/fixtures/NAME.json`. Under `cargo xtask record`, it records that file instead.
    pub fn recorded(name: &str) -> Self {
        let file = in_repository(&format!("e2e/fixtures/{name}.json"));
        if Mode::current() != Mode::Record {
            let json = fs::read(file).expect("the fixture has been recorded");
            return serde_json::from_slice(&json).unwrap();
        }

        let api_name = recording_setting("COUNTERSIGN_RECORD_API");
        let api = serde_json::from_value(api_name.into()).expect("chat, responses or messages");
        let base_url = recording_setting("COUNTERSIGN_RECORD_URL");
        Self {
            api,
            model: recording_setting("COUNTERSIGN_RECORD_MODEL"),
            replies: Vec::new(),
            source: Source::Provider { base_url, file },
        }
    }

    /// Writes one event to a line, so that a new recording makes a readable diff.
    pub(crate) fn to_json(&self) -> String {
        let replies: Vec<String> = self.replies.iter().map(reply_to_json).collect();
        format!(
            "{{\"api\": {}, \"model\": {}, \"replies\": [\n{}\n]}}\n",
            json!(self.api),
            json!(self.model),
            replies.join(",\n")
        )
    }
}

impl<const N: usize> From<[Reply; N]> for Fixture {
    fn from(replies: [Reply; N]) -> Self {
        Self::scripted(Api::Chat, replies)
    }
}

fn recording_setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Recording needs {name}."))
}

fn reply_to_json(reply: &Reply) -> String {
    let events: Vec<String> = reply.events.iter().map(Value::to_string).collect();
    format!(
        "{{\"expects\": {}, \"events\": [\n{}\n]}}",
        json!(reply.expects),
        events.join(",\n")
    )
}
