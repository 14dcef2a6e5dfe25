//! The model's history, as a projection of the log. Between compactions it only grows, so a provider's prefix cache holds.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use protocol::block::Content;
use protocol::event::Kind;
use protocol::history_entry::Entry;
use protocol::{
    Event, HistoryEntry, Image, Placement, Reply, ToolFinished, ToolKind, ToolOutcome, ToolResult,
};

use super::{Window, abridge};

const CLEARED: &str = "Those are the user's messages from while the plan was made. The research is gone: read files again.";

#[derive(Clone, Debug, Default)]
pub struct History {
    /// Whose it is. `None` is the session's own agent.
    subagent: Option<String>,
    pub(super) items: Vec<Item>,
    /// The keys of the newest reply's calls.
    pub(super) keys: Vec<String>,
    /// All that the user has written, summarised or not.
    pub(super) said: Vec<Said>,
    /// The MCP tools that were found or called, in the order of their first use.
    activated: Vec<Activated>,
    /// How many compactions there have been since the last reply.
    compactions: usize,
}

#[derive(Clone, Debug)]
pub struct Activated {
    pub name: String,
    /// The event that last found or called it.
    pub sequence: u64,
    /// Its place in that event, where the best hit is first.
    pub rank: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Item {
    pub sequence: u64,
    pub entry: Entry,
    /// Plans and summaries are never cut.
    is_exact: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Said {
    pub sequence: u64,
    pub text: String,
    /// A steer, or words that came with a decision.
    pub is_pointed: bool,
}

impl History {
    pub fn of(subagent: Option<String>) -> Self {
        Self {
            subagent,
            ..Self::default()
        }
    }

    /// Needs the event's detail, and its attachments' data. After a rewind, start again with the standing events.
    pub fn apply(&mut self, event: &Event) {
        match &self.subagent {
            None => self.add(event),
            Some(own) => event
                .of_subagent()
                .filter(|(key, _)| key == own)
                .iter()
                .for_each(|(_, event)| self.add(event)),
        }
    }

    /// An entry is always cut in the same way for the same window.
    pub fn entries(&self, window: Window) -> Vec<HistoryEntry> {
        self.items
            .iter()
            .map(|item| HistoryEntry {
                entry: Some(item.fitted(window)),
            })
            .collect()
    }

    pub fn activated(&self) -> &[Activated] {
        &self.activated
    }

    pub fn compactions(&self) -> usize {
        self.compactions
    }

    pub(super) fn add_own_words(&mut self, sequence: u64, text: &str) {
        let reply = Reply {
            blocks: vec![Content::Text(text.to_owned()).into()],
            ..Reply::default()
        };
        self.items.push(Item {
            sequence,
            entry: Entry::Reply(reply),
            is_exact: true,
        });
    }

    fn add(&mut self, event: &Event) {
        let (detail, sequence) = (|| event.detail.clone().unwrap_or_default(), event.sequence);
        let (entry, is_exact) = match &event.kind {
            Some(Kind::ItemClaimed(item)) if item.placement() == Placement::Context => {
                (context(&item.source, &item.text), false)
            }
            // The model did not make this call, so it gets no result.
            Some(Kind::ToolFinished(
                finished @ ToolFinished {
                    call: Some(call), ..
                },
            )) if call.kind() == ToolKind::Check => match finished.outcome() {
                ToolOutcome::Failed => (
                    context(&format!("failed check: {}", call.subject), &detail().output),
                    false,
                ),
                ToolOutcome::Denied => (
                    context(&format!("check: {}", call.subject), &detail().output),
                    false,
                ),
                _ => return,
            },
            Some(Kind::ContextCleared(_)) => {
                let own = |said: &Said| {
                    let images = self.items.iter().filter(|item| {
                        item.sequence == said.sequence && matches!(item.entry, Entry::Image(_))
                    });
                    let text = Item {
                        sequence: said.sequence,
                        entry: Entry::Text(said.text.clone()),
                        is_exact: false,
                    };
                    [text]
                        .into_iter()
                        .chain(images.cloned())
                        .collect::<Vec<Item>>()
                };
                (self.items, self.keys) = (self.said.iter().flat_map(own).collect(), Vec::new());
                (Entry::Text(format!("<notice>\n{CLEARED}\n</notice>")), true)
            }
            Some(Kind::ItemClaimed(item)) => {
                let text = item.text_for_model();
                self.hear(sequence, &text, item.placement() == Placement::Steering);
                let images = item
                    .attachments
                    .iter()
                    .filter(|attachment| attachment.is_image())
                    .map(|image| {
                        Entry::Image(Image {
                            media_type: image.media_type.clone(),
                            base64: BASE64_STANDARD.encode(&image.data),
                        })
                    });
                let entries = [Entry::Text(text)].into_iter().chain(images);
                return self.items.extend(entries.map(|entry| Item {
                    sequence,
                    entry,
                    is_exact: false,
                }));
            }
            Some(Kind::PlanMarked(marked)) => return self.hear(sequence, &marked.input, true),
            Some(Kind::AskSettled(settled)) => return self.hear(sequence, &settled.input, true),
            Some(Kind::Noticed(notice)) => (
                Entry::Text(format!("<notice>\n{}\n</notice>", notice.text)),
                true,
            ),
            Some(Kind::Replied(replied)) => {
                (self.keys, self.compactions) = (
                    replied.calls.iter().map(|call| call.key.clone()).collect(),
                    0,
                );
                self.activate(
                    sequence,
                    replied
                        .calls
                        .iter()
                        .filter(|call| call.kind() == ToolKind::Mcp)
                        .map(|call| &call.name),
                );
                (Entry::Reply(detail().reply.unwrap_or_default()), true)
            }
            Some(Kind::ToolFinished(finished)) => {
                self.activate(sequence, &finished.activated);
                let (call, detail) = (finished.call.clone().unwrap_or_default(), detail());
                let call_index = self
                    .keys
                    .iter()
                    .position(|key| call.key == *key)
                    .unwrap_or_default() as u32;
                let failed = !matches!(
                    finished.outcome(),
                    ToolOutcome::Succeeded | ToolOutcome::Backgrounded
                );
                let entry = Entry::Result(ToolResult {
                    call_index,
                    output: detail.output,
                    failed,
                    images: detail.images,
                });
                // Some providers match results to calls by their order, and subagents finish in any.
                let is_later = |item: &&Item| matches!(&item.entry, Entry::Result(other) if other.call_index > call_index);
                let place = self.items.len() - self.items.iter().rev().take_while(is_later).count();
                return self.items.insert(
                    place,
                    Item {
                        sequence,
                        entry,
                        is_exact: call.kind() == ToolKind::Plan,
                    },
                );
            }
            Some(Kind::Compacted(compacted)) => {
                let kept = self
                    .items
                    .iter()
                    .position(|item| item.sequence == compacted.kept_from)
                    .unwrap_or(self.items.len());
                self.compactions += 1;
                return drop(self.items.splice(
                    ..kept,
                    [Item {
                        sequence,
                        entry: Entry::Text(detail().output),
                        is_exact: true,
                    }],
                ));
            }
            _ => return,
        };
        self.items.push(Item {
            sequence,
            entry,
            is_exact,
        });
    }

    fn hear(&mut self, sequence: u64, text: &str, is_pointed: bool) {
        self.said.extend((!text.is_empty()).then(|| Said {
            sequence,
            text: text.to_owned(),
            is_pointed,
        }));
    }

    fn activate<'a>(&mut self, sequence: u64, names: impl IntoIterator<Item = &'a String>) {
        for (rank, name) in names.into_iter().enumerate() {
            let activated = Activated {
                name: name.clone(),
                sequence,
                rank,
            };
            match self.activated.iter_mut().find(|known| known.name == *name) {
                Some(known) => *known = activated,
                None => self.activated.push(activated),
            }
        }
    }
}

/// The body is indented, so that no text in it can pose as the end of the item.
fn context(source: &str, body: &str) -> Entry {
    Entry::Text(format!(
        "<context source={source:?}>\n  {}\n</context>",
        body.replace('\n', "\n  ")
    ))
}

impl Item {
    pub fn fitted(&self, window: Window) -> Entry {
        let note = |offset: usize| {
            format!(
                "[Cut here. ReadOutput with id {} and offset {offset} has the rest.]",
                self.sequence
            )
        };
        let fit = |text: &String, tokens: usize| {
            abridge(text, tokens, note).unwrap_or_else(|| text.clone())
        };
        match &self.entry {
            Entry::Text(text) if !self.is_exact => Entry::Text(fit(text, window.message())),
            Entry::Result(result) if !self.is_exact => Entry::Result(ToolResult {
                output: fit(&result.output, window.result()),
                images: result.images.clone(),
                ..*result
            }),
            entry => entry.clone(),
        }
    }
}
