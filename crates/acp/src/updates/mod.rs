//! Cuts what an agent says and does during a prompt into the replies and calls that a session's log
//! is made of.

mod subagents;
mod tokens;

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem;

use agent_client_protocol::v1::schema::{
    ContentChunk, MessageId, PlanEntry, PlanEntryStatus, SessionUpdate, ToolCallStatus,
    ToolCallUpdate,
};
use masks::{MaskingStream, Masks};
use protocol::block::Content;
use protocol::limits::MESSAGE_BYTES;
use protocol::{Block, Call, Detail, Reasoning, Reply, Task, TaskStatus, Usage};
use serde_json::Value;
use session::{AgentEvent, ToolReport};
use workspace::Workspace;

use self::subagents::{ChunkKind, Words};
use self::tokens::add_tokens;
use crate::call::{TrackedCall, parent_in, text_of};
use crate::{AgentError, CurrentMasks, HostTools};

pub(crate) const MAX_OPEN_CALLS: usize = 200;

/// The most replies, and the most calls, in one prompt.
pub(crate) const MAX_REPLIES: usize = 10_000;

/// The most that an agent may say and reason in one prompt.
const MAX_TEXT_BYTES: usize = 64 << 20;

/// The most that is kept of the images that one prompt's calls return, in base64.
const MAX_IMAGE_BYTES: usize = 64 << 20;

/// The longest subject of a request. A card has to show it whole.
const MAX_REQUEST_BYTES: usize = 100_000;

/// Something that the host must hear of while an agent works.
pub enum Update {
    /// More of the message that is being written has come.
    Text(String),
    /// The agent's model is reasoning.
    Thinking,
    /// A running command has printed more. `call_id` is the agent's own id for the call.
    Output { call_id: String, last_lines: String },
    /// A steer that had to wait may be sent now.
    ReadyForSteer,
    /// The session must record this.
    Event(AgentEvent),
}

/// What a request for permission turned out to be about.
pub(crate) enum RequestKind {
    /// The agent wants to go on with the call of this id.
    Call(String),
    /// The agent wants to leave plan mode, and carry this plan out.
    Plan(String),
    /// The agent wants to call one of the host's tools, which the host authorises by itself.
    HostTool,
    /// No user could judge the request: its plan is empty, or its subject is too long to show.
    Unreviewable,
}

/// Which kind of message a call's fields came in.
#[derive(Clone, Copy, PartialEq)]
enum CallMessage {
    /// This announces a call. While the call is pending, it often has only a name.
    First,
    Later,
}

/// Takes in the protocol's updates, and queues the [`Update`]s that they amount to.
pub(crate) struct Updates {
    queue: VecDeque<Update>,
    workspace: Workspace,
    tools: HostTools,
    masks: CurrentMasks,
    /// This masks the message that is being written. A token may come in several pieces.
    masking: MaskingStream,
    /// The id of the message that `text` is from.
    message_id: Option<MessageId>,
    /// The text and the reasoning that are in no reply yet.
    text: String,
    reasoning: String,
    /// The size of the context, and the tokens that are in no reply yet.
    usage: Option<Usage>,
    /// The call that submitted the newest plan. It ends in the next prompt, if at all.
    plan_call: String,
    turn: Turn,
}

/// What is counted and tracked for one prompt.
#[derive(Default)]
struct Turn {
    open_calls: HashMap<String, TrackedCall>,
    /// The open calls to the host's tools. The host logs those itself.
    hosted_calls: HashSet<String>,
    ended_calls: HashSet<String>,
    replies: usize,
    text_bytes: usize,
    image_bytes: usize,
    /// What each subagent is writing, by the id of its open call.
    subagent_words: HashMap<String, Words>,
}

impl Updates {
    pub fn new(workspace: Workspace, tools: HostTools, masks: CurrentMasks) -> Self {
        Self {
            queue: VecDeque::new(),
            workspace,
            tools,
            masks,
            masking: MaskingStream::default(),
            message_id: None,
            text: String::new(),
            reasoning: String::new(),
            usage: None,
            plan_call: String::new(),
            turn: Turn::default(),
        }
    }

    pub fn push(&mut self, update: Update) {
        self.queue.push_back(update);
    }

    pub fn push_event(&mut self, event: AgentEvent) {
        self.push(Update::Event(event));
    }

    pub fn pop(&mut self) -> Option<Update> {
        self.queue.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Drops all that is left of the turn, since the session has closed whatever was open.
    pub fn discard_turn(&mut self) {
        self.queue = VecDeque::new();
        self.text = String::new();
        self.reasoning = String::new();
        self.turn = Turn::default();
    }

    /// Returns how many of the calls that the session knows of have no result yet.
    pub fn open_calls(&self) -> usize {
        self.turn
            .open_calls
            .values()
            .filter(|call| call.is_announced)
            .count()
    }

    /// Says whether the agent waits for any call, be it its own or the host's.
    pub fn has_running_call(&self) -> bool {
        self.open_calls() > 0 || !self.turn.hosted_calls.is_empty()
    }

    /// Makes a reply of a call and the words that came before it.
    pub fn reply_with(&mut self, call: Call) -> Reply {
        let mut reply = self.take_reply();
        reply.blocks.push(Content::Call(call).into());
        reply
    }

    /// Fails the open calls, and returns all the events that the session has not had.
    pub fn break_off(&mut self) -> Vec<AgentEvent> {
        for (id, call) in mem::take(&mut self.turn.open_calls) {
            self.finish_call(id, &call, None);
        }
        if !self.text.is_empty() {
            self.finish_message();
        }

        let updates = self.queue.drain(..);
        updates
            .filter_map(|update| match update {
                Update::Event(event) => Some(event),
                _ => None,
            })
            .collect()
    }

    /// Takes in one of the protocol's updates.
    pub fn handle_update(&mut self, update: SessionUpdate) -> Result<(), AgentError> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => match parent_in(chunk.meta.as_ref()) {
                Some(parent) => self.add_subagent_chunk(&parent, chunk, ChunkKind::Text),
                None => self.add_text(chunk),
            },
            SessionUpdate::AgentThoughtChunk(chunk) => match parent_in(chunk.meta.as_ref()) {
                Some(parent) => self.add_subagent_chunk(&parent, chunk, ChunkKind::Reasoning),
                None => self.add_reasoning(&chunk),
            },
            SessionUpdate::ToolCall(call) => {
                self.turn.ended_calls.remove(&*call.tool_call_id.0);
                self.update_call(call.into(), CallMessage::First);
            }
            SessionUpdate::ToolCallUpdate(update) => self.update_call(update, CallMessage::Later),
            SessionUpdate::Plan(plan) => {
                let tasks = plan.entries.into_iter().map(task).collect();
                self.push_event(AgentEvent::Listed(tasks));
            }
            SessionUpdate::UsageUpdate(usage) => {
                self.usage = Some(Usage {
                    context: usage.used.try_into().unwrap_or(u32::MAX),
                    window: usage.size.try_into().unwrap_or(u32::MAX),
                    ..self.usage.unwrap_or_default()
                });
            }
            _ => {}
        }
        self.check_limits()
    }

    /// Takes in the call that a request for permission is about.
    pub fn handle_request(&mut self, update: ToolCallUpdate, in_plan_mode: bool) -> RequestKind {
        let id = update.tool_call_id.to_string();
        if self.is_hosted(&id, &update) {
            return RequestKind::HostTool;
        }

        let mut call = self.take_call(&id);
        call.update(update);
        if call.switches_mode() && (in_plan_mode || call.plan().is_some()) {
            return self.submit_plan(id, &call);
        }

        call.compare_with_files(&self.workspace);
        let request = call.request(&self.workspace);
        self.turn.ended_calls.remove(&id);
        self.announce(&id, &mut call);
        self.turn.open_calls.insert(id.clone(), call);

        if request.approval.subject.len() > MAX_REQUEST_BYTES {
            return RequestKind::Unreviewable;
        }
        self.push_event(AgentEvent::Asked(id.clone(), request));
        RequestKind::Call(id)
    }

    /// Notes that a call which waited for permission has been allowed.
    pub fn call_allowed(&mut self, id: &str) {
        if let Some(call) = self.turn.open_calls.get_mut(id) {
            call.restart_clock();
        }
    }

    /// Notes that a call has been refused. The session has already given it its result.
    pub fn call_refused(&mut self, id: &str) {
        self.turn.open_calls.remove(id);
        self.turn.ended_calls.insert(id.to_owned());
    }

    /// Takes the tokens from the response to a prompt. They go with the next reply, which for a
    /// prompt that was cancelled is in the next turn.
    pub fn count_tokens(&mut self, response: &Value) {
        if response["usage"].is_object() {
            add_tokens(self.usage.get_or_insert_default(), response);
        }
    }

    /// Ends the turn with a last reply, which is `truncated` if the agent was cut short.
    pub fn end_turn(&mut self, truncated: bool) {
        let mut reply = self.take_reply();
        reply.truncated = truncated;
        self.push_event(AgentEvent::Ended(reply));
        self.turn = Turn::default();
    }

    pub fn check_limits(&self) -> Result<(), AgentError> {
        let turn = &self.turn;
        if turn.open_calls.len() + turn.hosted_calls.len() > MAX_OPEN_CALLS
            || turn.ended_calls.len() > MAX_REPLIES
            || turn.replies > MAX_REPLIES
            || turn.text_bytes > MAX_TEXT_BYTES
        {
            return Err(AgentError::TurnTooLarge);
        }
        Ok(())
    }

    fn add_text(&mut self, chunk: ContentChunk) {
        let text = text_of(&chunk.content).unwrap_or_default();
        let starts_message = !self.text.is_empty() && chunk.message_id != self.message_id;
        if starts_message || self.would_overflow(text) {
            self.finish_message();
        }

        self.turn.text_bytes += text.len();
        if self.text.is_empty() {
            self.masking = MaskingStream::new((self.masks)());
        }
        self.text += text;
        let shown = self.masking.push(text.as_bytes());
        if !shown.is_empty() {
            self.push(Update::Text(String::from_utf8_lossy(&shown).into_owned()));
        }
        self.message_id = chunk.message_id;
    }

    fn add_reasoning(&mut self, chunk: &ContentChunk) {
        let text = text_of(&chunk.content).unwrap_or_default();
        // In a reply the reasoning comes first, so reasoning after text starts another.
        let starts_message = !self.text.trim().is_empty();
        if starts_message || self.would_overflow(text) {
            self.finish_message();
        }

        self.turn.text_bytes += text.len();
        self.reasoning += text;
        self.push(Update::Thinking);
    }

    /// Says whether the text would not fit in one reply with what is already there.
    fn would_overflow(&self, text: &str) -> bool {
        let held = self.text.len() + self.reasoning.len();
        held > 0 && held + text.len() > MESSAGE_BYTES
    }

    fn finish_message(&mut self) {
        let reply = self.take_reply();
        self.push_event(AgentEvent::Said(reply));
    }

    /// Handles a request to leave plan mode. If that has no text of its own, the plan is what the
    /// agent has just said.
    fn submit_plan(&mut self, id: String, call: &TrackedCall) -> RequestKind {
        let plan = call
            .plan()
            .unwrap_or_else(|| (self.masks)().apply(&self.text));
        if plan.trim().is_empty() {
            return RequestKind::Unreviewable;
        }

        self.plan_call = id;
        let reply = self.take_reply();
        self.push_event(AgentEvent::Planned(reply, plan.clone()));
        RequestKind::Plan(plan)
    }

    fn update_call(&mut self, update: ToolCallUpdate, message: CallMessage) {
        let id = update.tool_call_id.to_string();
        let is_later = message == CallMessage::Later;
        let is_of_submitted_plan =
            is_later && id == self.plan_call && !self.turn.open_calls.contains_key(&id);
        if is_of_submitted_plan || self.turn.ended_calls.contains(&id) {
            return;
        }
        if self.is_hosted(&id, &update) {
            if let Some(ToolCallStatus::Completed | ToolCallStatus::Failed) = update.fields.status {
                self.turn.hosted_calls.remove(&id);
                self.turn.ended_calls.insert(id);
            }
            return;
        }

        let mut call = self.take_call(&id);
        call.update(update);

        // The plan's card and the checklist show these calls, so they get no row.
        let tasks = call.tasks();
        let is_shown_elsewhere = call.switches_mode() || tasks.is_some();
        let is_complete = call.is_running() || call.has_ended() || (is_later && call.has_input());
        if is_complete && !is_shown_elsewhere {
            self.announce(&id, &mut call);
        }

        if call.has_ended() {
            self.finish_call(id, &call, tasks);
            return;
        }
        if let Some(last_lines) = call.last_lines() {
            self.push(Update::Output {
                call_id: id.clone(),
                last_lines: (self.masks)().apply(&last_lines),
            });
        }
        self.turn.open_calls.insert(id, call);
    }

    fn finish_call(&mut self, id: String, call: &TrackedCall, tasks: Option<Vec<Task>>) {
        self.finish_subagent_message(&id);
        if call.is_announced {
            let label = call.label(&self.workspace);
            let mut report = call.report(&self.workspace);
            mask_output(&mut report.detail, &(self.masks)());
            self.limit_images(&mut report);
            self.push_event(AgentEvent::Finished(id.clone(), label, report));
        }
        if let Some(tasks) = tasks {
            self.push_event(AgentEvent::Listed(tasks));
        }
        self.turn.ended_calls.insert(id);
    }

    fn limit_images(&mut self, report: &mut ToolReport) {
        let images = &mut report.detail.images;
        let bytes: usize = images.iter().map(|image| image.base64.len()).sum();
        if self.turn.image_bytes + bytes <= MAX_IMAGE_BYTES {
            self.turn.image_bytes += bytes;
            return;
        }
        images.clear();
        report.summary.images = 0;
        report.detail.output += "\n[Left out: the images of one turn are shown up to 64 MB.]";
    }

    /// Says whether a call is to one of the host's tools. Its first message decides that.
    fn is_hosted(&mut self, id: &str, update: &ToolCallUpdate) -> bool {
        if !self.turn.open_calls.contains_key(id) && self.tools.is_called_by(update) {
            self.turn.hosted_calls.insert(id.to_owned());
        }
        self.turn.hosted_calls.contains(id)
    }

    /// Takes a call out of the open ones, or starts to track it.
    fn take_call(&mut self, id: &str) -> TrackedCall {
        self.turn
            .open_calls
            .remove(id)
            .unwrap_or_else(TrackedCall::new)
    }

    /// Tells the session of a call, with the text that came before it, unless it has been told.
    fn announce(&mut self, id: &str, call: &mut TrackedCall) {
        if call.is_announced {
            return;
        }
        call.is_announced = true;

        let label = call.label(&self.workspace);
        if let Some(parent) = &call.parent {
            self.announce_subagent_call(parent, call.to_call(id), label);
            return;
        }
        let reply = self.reply_with(call.to_call(id));
        self.push_event(AgentEvent::Called(reply, label));
    }

    /// Makes a reply of the reasoning and the text that are in none yet.
    fn take_reply(&mut self) -> Reply {
        let reasoning = mem::take(&mut self.reasoning);
        let text = mem::take(&mut self.text);

        // The session adds up the tokens of all replies, but takes the context from the newest.
        let usage = self.usage;
        self.usage = usage.map(|usage| Usage {
            context: usage.context,
            window: usage.window,
            ..Usage::default()
        });

        self.turn.replies += 1;
        Reply {
            blocks: blocks_of(&reasoning, &text, &(self.masks)()),
            usage,
            ..Reply::default()
        }
    }
}

fn blocks_of(reasoning: &str, text: &str, masks: &Masks) -> Vec<Block> {
    let mut blocks = Vec::new();
    if !reasoning.is_empty() {
        let reasoning = Reasoning {
            text: masks.apply(reasoning),
            redacted: false,
        };
        blocks.push(Content::Reasoning(reasoning).into());
    }
    if !text.is_empty() {
        blocks.push(Content::Text(masks.apply(text)).into());
    }
    blocks
}

/// Masks a token that came in several pieces, or that only shows once a terminal's escapes are gone.
fn mask_output(detail: &mut Detail, masks: &Masks) {
    let masked = masks.apply(&detail.output);
    if masked != detail.output {
        detail.output = masked;
        detail.styled = None;
    }
}

fn task(entry: PlanEntry) -> Task {
    let status = match entry.status {
        PlanEntryStatus::InProgress => TaskStatus::InProgress,
        PlanEntryStatus::Completed => TaskStatus::Completed,
        _ => TaskStatus::Pending,
    };
    Task {
        title: entry.content,
        status: status.into(),
    }
}
