//! What the subagents of an agent say and call, which is logged under the calls that started them.

use agent_client_protocol::v1::schema::{ContentChunk, MessageId};
use protocol::block::Content;
use protocol::limits::MESSAGE_BYTES;
use protocol::{Call, Reply};
use session::{AgentEvent, CallLabel};

use super::{Updates, blocks_of};
use crate::call::text_of;

/// What a subagent has written that is in no reply yet.
#[derive(Default)]
pub(super) struct Words {
    message_id: Option<MessageId>,
    text: String,
    reasoning: String,
}

impl Words {
    fn len(&self) -> usize {
        self.text.len() + self.reasoning.len()
    }
}

/// Whether a chunk is of a message or of reasoning.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ChunkKind {
    Text,
    Reasoning,
}

impl Updates {
    /// Takes in a chunk from the subagent of the call `parent`. One that comes after that call's
    /// end is dropped, since it must not pass for the agent's own words, or for its plan.
    pub(super) fn add_subagent_chunk(
        &mut self,
        parent: &str,
        chunk: ContentChunk,
        kind: ChunkKind,
    ) {
        if !self.announce_parent(parent) {
            return;
        }

        let text = text_of(&chunk.content).unwrap_or_default();
        let starts_message = self.turn.subagent_words.get(parent).is_some_and(|words| {
            let is_another = kind == ChunkKind::Reasoning || chunk.message_id != words.message_id;
            (is_another && !words.text.is_empty()) || words.len() + text.len() > MESSAGE_BYTES
        });
        if starts_message {
            self.finish_subagent_message(parent);
        }

        self.turn.text_bytes += text.len();
        let words = self
            .turn
            .subagent_words
            .entry(parent.to_owned())
            .or_default();
        match kind {
            ChunkKind::Text => words.text += text,
            ChunkKind::Reasoning => words.reasoning += text,
        }
        words.message_id = chunk.message_id;
    }

    /// Tells the session of what a call's subagent has written, if it has written anything.
    pub(super) fn finish_subagent_message(&mut self, parent: &str) {
        if self.turn.subagent_words.contains_key(parent) {
            let reply = self.take_subagent_reply(parent);
            self.push_event(AgentEvent::Delegated {
                parent: parent.to_owned(),
                reply,
                label: None,
            });
        }
    }

    /// Tells the session of a subagent's call, with the words that came before it.
    pub(super) fn announce_subagent_call(&mut self, parent: &str, call: Call, label: CallLabel) {
        self.announce_parent(parent);

        let mut reply = self.take_subagent_reply(parent);
        reply.blocks.push(Content::Call(call).into());
        self.push_event(AgentEvent::Delegated {
            parent: parent.to_owned(),
            reply,
            label: Some(label),
        });
    }

    /// Makes sure that the session knows of a call before it hears from its subagent. Returns false
    /// if no such call is open.
    fn announce_parent(&mut self, parent: &str) -> bool {
        let Some(mut call) = self.turn.open_calls.remove(parent) else {
            return false;
        };
        self.announce(parent, &mut call);
        self.turn.open_calls.insert(parent.to_owned(), call);
        true
    }

    fn take_subagent_reply(&mut self, parent: &str) -> Reply {
        let words = self.turn.subagent_words.remove(parent).unwrap_or_default();
        self.turn.replies += 1;
        Reply {
            blocks: blocks_of(&words.reasoning, &words.text, &(self.masks)()),
            ..Reply::default()
        }
    }
}
