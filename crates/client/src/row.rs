//! The rows of a transcript, ready to draw. They are cheap to clone and compare.

use std::sync::Arc;

use protocol::{
    Amendment, Ask, AskSettled, Attachment, Detail, GatewayMarker, Report, Restored, RewindCause,
    RunOutcome, TaskList, Terms, ToolCall, ToolFinished, ToolKind, ToolOutcome, Uncovered,
};

use crate::overlay::CardStatus;

/// A row keeps its key from local echo to confirmed, and from streaming to final.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub key: Arc<str>,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Message(Message),
    Context {
        source: Arc<str>,
        text: Arc<str>,
    },
    Reply(ReplyRow),
    Aside(Aside),
    /// One call, or a run of reads and searches.
    Tools(Vec<Arc<ToolRow>>),
    Plan(PlanCard),
    Ask(AskCard),
    /// A task list that did not come from a plan.
    Tasks(Arc<TaskList>),
    /// It takes over from its plan's card.
    Report(Arc<Report>),
    Rewind(RewindRow),
    /// A change outside the fence that only had to be noted.
    Strayed(Arc<Amendment>),
    Uncovered(Arc<Uncovered>),
    /// The model went on with only the plan and the user's words.
    Cleared,
    /// A run that ended before it was finished.
    CutOff {
        outcome: RunOutcome,
        error: Arc<str>,
    },
    /// The next row is the one that a search led to.
    Hit,
    /// Between the pages around a hit and the newest ones.
    Gap,
    /// An event from a newer host.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub id: Arc<str>,
    pub text: Arc<str>,
    pub is_steer: bool,
    pub delivery: Delivery,
    /// Without their data.
    pub attachments: Vec<Attachment>,
    /// Its event, once the model has it.
    pub sequence: u64,
    /// The first event of the turn that it opened, if it did.
    pub turn: u64,
}

/// How far a message got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Saving,
    OnDevice,
    OnHost,
    WithModel,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReplyRow {
    pub step: u64,
    /// While it streams. Each attempt starts the text again.
    pub attempt: u32,
    /// Zero while it streams.
    pub sequence: u64,
    /// `None` while it streams: see [`crate::Client::partial`].
    pub text: Option<Arc<str>>,
    pub cut_short: bool,
    pub can_become_plan: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolRow {
    pub call: ToolCall,
    /// `None` while it runs.
    pub finished: Option<ToolFinished>,
    /// The event that `detail` is stored with.
    pub sequence: u64,
    pub detail: Option<Detail>,
    /// The transcript of an `Agent` call's subagent, as far as it is loaded.
    pub subagent: Vec<Row>,
}

/// Text that is folded away, and fetched when it is opened: the model's reasoning, or a compaction's summary.
#[derive(Clone, Debug, PartialEq)]
pub struct Aside {
    pub sequence: u64,
    /// For a compaction: the context's tokens before and after.
    pub compacted: Option<(u32, u32)>,
    pub text: Option<Arc<str>>,
}

/// An approval or a question.
#[derive(Clone, Debug, PartialEq)]
pub struct AskCard {
    pub ask: Arc<Ask>,
    pub status: CardStatus,
    /// Once its event has come.
    pub settled: Option<Arc<AskSettled>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlanCard {
    pub id: Arc<str>,
    /// Zero if its event is not loaded.
    pub sequence: u64,
    pub revision: u32,
    pub terms: Arc<Terms>,
    pub status: CardStatus,
    pub decided: Option<Decided>,
    pub tasks: Option<Arc<TaskList>>,
    pub is_edited: bool,
    /// Its report is further down.
    pub is_reported: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RewindRow {
    pub sequence: u64,
    pub cause: RewindCause,
    pub title: Arc<str>,
    pub has_files: bool,
    pub has_conversation: bool,
    /// Once the files are back.
    pub restored: Option<Arc<Restored>>,
    pub is_undone: bool,
}

/// Who settled a card, and when.
#[derive(Clone, Debug, PartialEq)]
pub struct Decided {
    /// `None` for a script.
    pub device: Option<Arc<str>>,
    pub at: i64,
}

impl Message {
    pub(crate) fn new(id: &str, text: &str, delivery: Delivery) -> Self {
        Self {
            id: id.into(),
            text: text.into(),
            is_steer: false,
            delivery,
            attachments: Vec::new(),
            sequence: 0,
            turn: 0,
        }
    }

    /// A fork from it starts just before this event, and has it as a draft.
    pub fn fork_point(&self) -> u64 {
        if self.turn == 0 {
            self.sequence
        } else {
            self.turn
        }
    }
}

impl Body {
    /// Of a row that can be found by its text.
    pub(crate) fn sequence(&self) -> u64 {
        match self {
            Self::Message(message) => message.sequence,
            Self::Reply(reply) => reply.sequence,
            Self::Plan(card) => card.sequence,
            _ => 0,
        }
    }
}

impl RewindRow {
    /// Not until its files are back.
    pub fn can_undo(&self) -> bool {
        !self.is_undone && (self.restored.is_some() || !self.has_files)
    }
}

impl Decided {
    pub fn of(marker: &GatewayMarker) -> Option<Self> {
        let device = (!marker.decided_by.is_empty()).then(|| marker.decided_by.as_str().into());
        (marker.decided_at != 0).then_some(Self {
            device,
            at: marker.decided_at,
        })
    }
}

impl ToolRow {
    /// The file that it read or changed, relative to the workspace if it is inside.
    pub fn file(&self, workspace: &str) -> Option<String> {
        let finished = self
            .finished
            .as_ref()
            .filter(|finished| finished.outcome() == ToolOutcome::Succeeded)?;
        let path = if self.call.kind() == ToolKind::Read {
            &self.call.subject
        } else {
            &finished.path
        };
        let inside = path.strip_prefix(&format!("{workspace}/")).unwrap_or(path);
        (!path.is_empty()).then(|| inside.trim_start_matches("./").to_owned())
    }

    /// Whether an approval's or a question's card already says all that this row would.
    pub(crate) fn is_told_by_card(&self) -> bool {
        let outcome = self.finished.as_ref().map(ToolFinished::outcome);
        outcome == Some(ToolOutcome::Denied)
            || (self.call.kind() == ToolKind::Question && outcome != Some(ToolOutcome::Failed))
    }

    /// Whether it may fold into a count with its neighbours.
    pub(crate) fn only_looks(&self) -> bool {
        let has_failed = self
            .finished
            .as_ref()
            .is_some_and(|finished| finished.outcome() != ToolOutcome::Succeeded);
        matches!(self.call.kind(), ToolKind::Read | ToolKind::Search) && !has_failed
    }
}

impl From<Message> for Row {
    fn from(message: Message) -> Self {
        Self {
            key: format!("message {}", message.id).into(),
            body: Body::Message(message),
        }
    }
}

impl From<ReplyRow> for Row {
    fn from(reply: ReplyRow) -> Self {
        Self {
            key: reply_key(reply.step),
            body: Body::Reply(reply),
        }
    }
}

impl From<PlanCard> for Row {
    fn from(card: PlanCard) -> Self {
        Self {
            key: list_key(&card.id),
            body: Body::Plan(card),
        }
    }
}

impl From<AskCard> for Row {
    fn from(card: AskCard) -> Self {
        Self {
            key: ask_key(card.ask.id()),
            body: Body::Ask(card),
        }
    }
}

pub(crate) fn ask_key(id: &str) -> Arc<str> {
    format!("ask {id}").into()
}

pub(crate) fn tool_key(key: &str) -> Arc<str> {
    format!("tool {key}").into()
}

pub(crate) fn reply_key(step: u64) -> Arc<str> {
    format!("reply {step}").into()
}

/// An approved plan and its task list share an id, and so a row.
pub(crate) fn list_key(id: &str) -> Arc<str> {
    format!("list {id}").into()
}

pub(crate) fn report_key(id: &str) -> Arc<str> {
    format!("report {id}").into()
}
