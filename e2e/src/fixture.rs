//! What the model will say: scripted in a test, or recorded from a real provider.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::wire::Api;
use crate::{Mode, in_repository, mode};

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Reply {
    /// Must be in the part of the request that follows the model's last reply.
    pub(crate) expects: String,
    /// As a real provider sent them. They take the place of everything below.
    pub(crate) events: Vec<Value>,
    #[serde(skip)]
    pub(crate) text: String,
    #[serde(skip)]
    pub(crate) calls: Vec<(String, Value)>,
    #[serde(skip)]
    pub(crate) status: Option<u16>,
    #[serde(skip)]
    pub(crate) is_held: bool,
    #[serde(skip)]
    pub(crate) retry_after: u32,
    #[serde(skip)]
    pub(crate) pace: Option<Duration>,
}

impl Reply {
    pub fn to(expects: &str) -> Self {
        Self {
            expects: expects.to_owned(),
            ..Self::default()
        }
    }

    pub fn says(self, text: &str) -> Self {
        Self {
            text: text.to_owned(),
            ..self
        }
    }

    pub fn calls(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push((name.to_owned(), arguments));
        self
    }

    pub fn plans(self, plan: &str) -> Self {
        self.calls("ExitPlanMode", json!({"plan": plan}))
    }

    pub fn fails(self, status: u16, message: &str) -> Self {
        Self {
            status: Some(status),
            ..self.says(message)
        }
    }

    pub fn retry_after(self, seconds: u32) -> Self {
        Self {
            retry_after: seconds,
            ..self
        }
    }

    /// Whole events, in the wire's own form. Any text follows them, and is what a held reply holds back.
    pub fn streams(self, events: impl Into<Vec<Value>>) -> Self {
        Self {
            events: events.into(),
            ..self
        }
    }

    /// One word at a time, as a real model writes.
    pub fn paced(self, pace: Duration) -> Self {
        Self {
            pace: Some(pace),
            ..self
        }
    }

    /// The text streams, and the rest waits for [`crate::Model::release`].
    pub fn held(self) -> Self {
        Self {
            is_held: true,
            ..self
        }
    }
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Fixture {
    pub(crate) api: Api,
    pub(crate) model: String,
    pub(crate) replies: Vec<Reply>,
    #[serde(skip)]
    pub(crate) source: Source,
}

#[derive(Clone, Default)]
pub(crate) enum Source {
    #[default]
    Replies,
    Rule(Arc<dyn Fn(&Value) -> Reply + Send + Sync>),
    /// A real provider answers, and the replies are written to `file`.
    Provider {
        base_url: String,
        file: PathBuf,
    },
}

impl Fixture {
    pub fn scripted(api: Api, replies: impl IntoIterator<Item = Reply>) -> Self {
        Self {
            api,
            model: "scripted".to_owned(),
            replies: replies.into_iter().collect(),
            source: Source::Replies,
        }
    }

    /// For a test whose requests cannot be known beforehand.
    pub fn by_rule(rule: impl Fn(&Value) -> Reply + Send + Sync + 'static) -> Self {
        Self {
            source: Source::Rule(Arc::new(rule)),
            ..Self::scripted(Api::Chat, [])
        }
    }

    pub fn speaking(self, api: Api) -> Self {
        Self { api, ..self }
    }

    pub fn recorded(name: &str) -> Self {
        let file = in_repository(&format!("e2e/fixtures/{name}.json"));
        if mode() != Mode::Record {
            return serde_json::from_slice(
                &std::fs::read(file).expect("the fixture has been recorded"),
            )
            .unwrap();
        }
        let variable =
            |name: &str| std::env::var(name).unwrap_or_else(|_| panic!("Recording needs {name}."));
        let api = serde_json::from_value(variable("COUNTERSIGN_RECORD_API").into())
            .expect("chat, responses or messages");
        let source = Source::Provider {
            base_url: variable("COUNTERSIGN_RECORD_URL"),
            file,
        };
        Self {
            api,
            model: variable("COUNTERSIGN_RECORD_MODEL"),
            replies: Vec::new(),
            source,
        }
    }

    /// One event to a line, so that a new recording makes a readable diff.
    pub(crate) fn to_json(&self) -> String {
        let reply = |reply: &Reply| {
            let events: Vec<String> = reply.events.iter().map(Value::to_string).collect();
            format!(
                "{{\"expects\": {}, \"events\": [\n{}\n]}}",
                json!(reply.expects),
                events.join(",\n")
            )
        };
        let replies: Vec<String> = self.replies.iter().map(reply).collect();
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
