//! `AskUserQuestion`.

use protocol::ask::About;
use protocol::send_message::Answers;
use protocol::{
    Call, Choice, DecideAsk, Question, SendMessage, Sharing, ToolCall, ToolDefinition, ToolKind,
    Verdict,
};
use serde::Deserialize;
use serde_json::json;

use crate::change::Change;

const QUESTION_CHARS: usize = 4000;
const CHOICES: usize = 10;
const CHOICE_CHARS: usize = 500;

#[derive(Deserialize)]
struct Request {
    question: String,
    #[serde(alias = "options")]
    choices: Option<Vec<Offered>>,
    #[serde(alias = "multiSelect")]
    multiple: Option<bool>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "each choice must be a string, or an object with a label"
)]
enum Offered {
    Plain(String),
    Described {
        label: String,
        description: Option<String>,
    },
}

pub(crate) fn tool() -> ToolDefinition {
    let choice = json!({"type": "object", "required": ["label"], "properties": {
        "label": {"type": "string", "description": "A few words."},
        "description": {"type": "string", "description": "What picking it means."},
    }});
    ToolDefinition {
        name: "AskUserQuestion".to_owned(),
        kind: ToolKind::Question.into(),
        sharing: Sharing::Conversation.into(),
        description: "Ask the user one question that only they can answer, and wait. They may be away for hours. They \
            can always write an answer of their own, so offer no \"other\" choice. Never use it to ask for approval."
            .to_owned(),
        schema: json!({"type": "object", "required": ["question"], "properties": {
            "question": {"type": "string"},
            "choices": {"type": "array", "items": choice, "description": "Two to four, the best one first."},
            "multiple": {"type": "boolean", "description": "Several choices may be picked."},
        }})
        .to_string(),
    }
}

impl Change {
    pub(crate) fn put_question(&mut self, call: &ToolCall, request: &Call) -> Result<(), String> {
        let Request {
            question,
            choices,
            multiple,
        } = request.parse(serde_json::from_str)?;
        let choice = |offered: Offered| match offered {
            Offered::Plain(label) => Choice {
                label,
                description: String::new(),
            },
            Offered::Described { label, description } => Choice {
                label,
                description: description.unwrap_or_default(),
            },
        };
        let choices: Vec<Choice> = choices.into_iter().flatten().map(choice).collect();
        let fits = |text: &str, most: usize| (1..=most).contains(&text.trim().chars().count());
        let is_sound = |choice: &Choice| {
            fits(&choice.label, CHOICE_CHARS) && choice.description.chars().count() <= CHOICE_CHARS
        };
        if !fits(&question, QUESTION_CHARS)
            || choices.len() > CHOICES
            || !choices.iter().all(is_sound)
        {
            return Err(format!(
                "A question has 1 to {QUESTION_CHARS} characters, and up to {CHOICES} choices of 1 to {CHOICE_CHARS}."
            ));
        }
        self.ask(
            call.clone(),
            About::Question(Question {
                text: question,
                choices,
                multiple: multiple == Some(true),
            }),
        );
        Ok(())
    }

    /// A browser names the question that it answers. A caller without a screen answers whichever waits.
    pub(crate) fn as_answer(&self, message: &SendMessage) -> Option<DecideAsk> {
        let question = self
            .shared()
            .pending_question()
            .filter(|_| message.answers == Some(Answers::PendingPlan(true)))?;
        Some(DecideAsk {
            ask_id: question.id().to_owned(),
            verdict: Verdict::Answer.into(),
            input: message.text.clone(),
            ..DecideAsk::default()
        })
    }
}
