//! What an agent says and does during a prompt, cut into the replies and calls that a session's log is made of.

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem::take;

use agent_client_protocol::v1::schema::{
    ContentChunk, MessageId, PlanEntry, PlanEntryStatus, SessionUpdate, ToolCallUpdate,
};
use protocol::block::Content;
use protocol::limits::MESSAGE_BYTES;
use protocol::{Reasoning, Reply, Task, TaskStatus, Usage};
use session::AgentEvent;
use tools::Workspace;
use wording::say;

use crate::call::{Doing, text_of};

const OPEN_CALLS: usize = 200;
/// Replies and calls in one prompt.
const STEPS: usize = 10_000;
/// Of all that it says and reasons in one prompt.
const TEXT_BYTES: usize = 64 << 20;
/// Of what a card has to show whole.
const REQUEST_BYTES: usize = 100_000;

pub enum News {
    /// More of the message that is being written.
    Text(String),
    Thinking,
    /// A call's id, and the last lines that it has printed.
    Tail(String, String),
    /// A steer that had to wait may go.
    Listening,
    Did(AgentEvent),
}

/// What a request for permission turned out to be.
pub(crate) enum Wish {
    /// To go on with the call of this id.
    Call(String),
    Plan(String),
    /// One that no user could judge.
    Unfit,
}

pub(crate) struct Narration {
    pub news: VecDeque<News>,
    workspace: Workspace,
    message: Option<MessageId>,
    text: String,
    thought: String,
    usage: Option<Usage>,
    open: HashMap<String, Doing>,
    ended: HashSet<String>,
    /// The call that submitted the newest plan. It ends in the next prompt, if at all.
    plan_call: String,
    steps: usize,
    bytes: usize,
}

impl Narration {
    pub fn new(workspace: Workspace) -> Self {
        let (news, message, text, thought, usage, open, ended, plan_call, steps, bytes) =
            Default::default();
        Self {
            news,
            workspace,
            message,
            text,
            thought,
            usage,
            open,
            ended,
            plan_call,
            steps,
            bytes,
        }
    }

    /// The session has closed whatever was open.
    pub fn forget(&mut self) {
        (
            self.news,
            self.text,
            self.thought,
            self.open,
            self.ended,
            self.steps,
            self.bytes,
        ) = Default::default();
    }

    pub fn open_calls(&self) -> usize {
        self.open.values().filter(|doing| doing.is_shown).count()
    }

    pub fn tell(&mut self, deed: AgentEvent) {
        self.news.push_back(News::Did(deed));
    }

    pub fn take(&mut self, update: SessionUpdate) -> Result<(), String> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                let text = self.piece(
                    &chunk,
                    !self.text.is_empty() && chunk.message_id != self.message,
                );
                self.text += &text;
                self.message = chunk.message_id;
                self.news
                    .extend((!text.is_empty()).then_some(News::Text(text)));
            }
            SessionUpdate::AgentThoughtChunk(chunk) => {
                let thought = self.piece(&chunk, !self.text.trim().is_empty());
                self.thought += &thought;
                self.news.push_back(News::Thinking);
            }
            // What comes first while it is pending is often only a name.
            SessionUpdate::ToolCall(call) => {
                self.ended.remove(&*call.tool_call_id.0);
                self.update_call(call.into(), false)
            }
            SessionUpdate::ToolCallUpdate(update) => self.update_call(update, true),
            SessionUpdate::Plan(plan) => self.tell(AgentEvent::Listed(
                plan.entries.into_iter().map(task).collect(),
            )),
            SessionUpdate::UsageUpdate(usage) => {
                let [context, window] =
                    [usage.used, usage.size].map(|count| count.try_into().unwrap_or(u32::MAX));
                self.usage = Some(Usage {
                    context,
                    window,
                    ..Usage::default()
                });
            }
            _ => {}
        }
        self.check_limits()
    }

    /// With no text, a request to leave plan mode is about what the agent has just said.
    pub fn take_request(&mut self, update: ToolCallUpdate, is_planning: bool) -> Wish {
        let id = update.tool_call_id.to_string();
        let mut doing = self.open.remove(&id).unwrap_or_else(Doing::new);
        doing.update(update);
        if doing.switches_mode() && (is_planning || doing.plan().is_some()) {
            let Some(plan) = doing
                .plan()
                .or(Some(self.text.clone()).filter(|text| !text.trim().is_empty()))
            else {
                return Wish::Unfit;
            };
            self.plan_call = id;
            let reply = self.reply(None);
            self.tell(AgentEvent::Planned(reply, plan.clone()));
            return Wish::Plan(plan);
        }
        doing.compare_with_files(&self.workspace);
        let request = doing.request(&self.workspace);
        self.ended.remove(&id);
        self.show(&id, &mut doing);
        self.open.insert(id.clone(), doing);
        if request.approval.subject.len() > REQUEST_BYTES {
            return Wish::Unfit;
        }
        self.tell(AgentEvent::Asked(id.clone(), request));
        Wish::Call(id)
    }

    /// A call that was refused has had its result.
    pub fn settle(&mut self, id: &str, is_allowed: bool) {
        if is_allowed {
            self.open
                .get_mut(id)
                .into_iter()
                .for_each(Doing::start_clock);
        } else {
            self.open.remove(id);
            self.ended.insert(id.to_owned());
        }
    }

    pub fn end(&mut self, truncated: bool) {
        let reply = Reply {
            truncated,
            ..self.reply(None)
        };
        self.tell(AgentEvent::Ended(reply));
        (self.open, self.ended, self.steps, self.bytes) = Default::default();
    }

    pub fn check_limits(&self) -> Result<(), String> {
        if self.open.len() > OPEN_CALLS
            || self.steps.max(self.ended.len()) > STEPS
            || self.bytes > TEXT_BYTES
        {
            return Err(say!(
                "The agent was ended: a turn may have {STEPS} steps, {OPEN_CALLS} calls at once and 64 MB of text. Resume starts another."
            ));
        }
        Ok(())
    }

    /// The chunk's text. What came before it is a reply of its own if this starts another message, or would not fit.
    fn piece(&mut self, chunk: &ContentChunk, starts_message: bool) -> String {
        let text = text_of(&chunk.content).unwrap_or_default();
        let held = self.text.len() + self.thought.len();
        if starts_message || (held > 0 && held + text.len() > MESSAGE_BYTES) {
            let reply = self.reply(None);
            self.tell(AgentEvent::Said(reply));
        }
        self.bytes += text.len();
        text.to_owned()
    }

    fn update_call(&mut self, update: ToolCallUpdate, is_later: bool) {
        let id = update.tool_call_id.to_string();
        if self.ended.contains(&id)
            || (is_later && id == self.plan_call && !self.open.contains_key(&id))
        {
            return;
        }
        let mut doing = self.open.remove(&id).unwrap_or_else(Doing::new);
        doing.update(update);
        // The card and the checklist show these.
        let tasks = doing.tasks();
        let is_ready = doing.is_running() || doing.has_ended() || (is_later && doing.has_input());
        if is_ready && !doing.switches_mode() && tasks.is_none() {
            self.show(&id, &mut doing);
        }
        if !doing.has_ended() {
            self.news
                .extend(doing.tail().map(|tail| News::Tail(id.clone(), tail)));
            return drop(self.open.insert(id, doing));
        }
        if doing.is_shown {
            self.tell(AgentEvent::Finished(
                id.clone(),
                doing.label(&self.workspace),
                doing.report(&self.workspace),
            ));
        }
        tasks
            .into_iter()
            .for_each(|tasks| self.tell(AgentEvent::Listed(tasks)));
        self.ended.insert(id);
    }

    fn show(&mut self, id: &str, doing: &mut Doing) {
        if !std::mem::replace(&mut doing.is_shown, true) {
            let reply = self.reply(Some(Content::Call(doing.call(id))));
            self.tell(AgentEvent::Called(reply, doing.label(&self.workspace)));
        }
    }

    fn reply(&mut self, call: Option<Content>) -> Reply {
        let (thought, text) = (take(&mut self.thought), take(&mut self.text));
        let thought = (!thought.is_empty()).then_some(Content::Reasoning(Reasoning {
            text: thought,
            redacted: false,
        }));
        let blocks = [
            thought,
            (!text.is_empty()).then_some(Content::Text(text)),
            call,
        ]
        .into_iter()
        .flatten();
        self.steps += 1;
        Reply {
            blocks: blocks.map(Into::into).collect(),
            usage: self.usage,
            ..Reply::default()
        }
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
