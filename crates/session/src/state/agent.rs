//! The state of one agent: the session's own, or a subagent.

use std::sync::Arc;

use policy::ShellArguments;
use protocol::event::Kind;
use protocol::{Approval, Ask, Call, Event, Replied, SessionState, ToolCall, ToolKind};
use serde::{Deserialize, Serialize};

use super::notes::Note;
use super::run::Run;
use super::seen_files::SeenFiles;

/// How long each of a plan's checks may run.
const CHECK_SECONDS: u64 = 600;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Agent {
    /// What the agent's events add up to. A subagent has only a run, an inbox, jobs, and as its
    /// workspace the worktree that it was given.
    pub shared: SessionState,
    /// The newest run, whether or not it has ended.
    pub run: Run,
    /// The sequence number of the event that started the newest model request.
    pub request: u64,
    /// The calls that have no result yet, in order. The state is copied for each input, and a reply
    /// can have hundreds of calls, so the copies share them.
    pub calls: Vec<Arc<OpenCall>>,
    /// The newest reply, while nothing has followed it in the model's history.
    pub last_reply: Option<Replied>,
    /// What the model is to be told before its next request.
    pub notes: Vec<Note>,
    pub seen_files: SeenFiles,
}

/// A call that has no result yet.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct OpenCall {
    pub call: ToolCall,
    /// The call as the model meant it. After a replay without details, this is empty until
    /// [`super::State::restore`].
    pub request: Call,
    pub stage: CallStage,
    /// The card that the user last allowed for it.
    pub approved: Option<Approval>,
    /// The sequence number of the event that opened it.
    pub opened_at: u64,
    /// It is a hosted call whose result has to go to the agent as a notice.
    pub is_deferred: bool,
    /// It would do harm without the arguments that were not understood.
    pub is_unsafe: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) enum CallStage {
    /// The call waits for its turn.
    Due,
    /// The call waits for the user.
    Asking,
    Started,
}

impl OpenCall {
    fn due(call: ToolCall, request: Call, opened_at: u64) -> Arc<Self> {
        Arc::new(Self {
            call,
            request,
            stage: CallStage::Due,
            approved: None,
            opened_at,
            is_deferred: false,
            is_unsafe: false,
        })
    }
}

impl Agent {
    pub fn is_in_run(&self) -> bool {
        self.shared.run != 0
    }

    /// Says whether a request is out, to the model or to an outside agent.
    pub fn awaits_model(&self) -> bool {
        self.shared.step != 0
    }

    /// Says whether this is an outside agent, whose calls the host only records.
    pub fn runs_own_tools(&self) -> bool {
        self.shared.abilities().runs_tools
    }

    /// Says whether the call is one that an outside agent runs itself.
    pub fn runs_itself(&self, open: &OpenCall) -> bool {
        self.runs_own_tools() && !open.call.is_hosted && open.call.kind() != ToolKind::Check
    }

    pub fn open_calls(&self) -> impl Iterator<Item = &OpenCall> {
        self.calls.iter().map(Arc::as_ref)
    }

    pub fn open_call(&self, key: &str) -> Option<&OpenCall> {
        self.open_calls().find(|open| open.call.key == key)
    }

    /// A job has the key of the call that started it as its id.
    pub fn has_call_or_job(&self, key: &str) -> bool {
        self.open_call(key).is_some() || self.shared.jobs.iter().any(|job| job.id == key)
    }

    /// Returns the cards about unplanned changes that a command has already made. The run waits for
    /// them, though no call does.
    pub fn past_amendments(&self) -> impl Iterator<Item = &Ask> {
        let asks = self.shared.asks.iter();
        asks.filter(|ask| ask.past_span().is_some() && !ask.is_plan_mode_violation())
    }

    /// Returns the cards about changes that an outside agent made while planning. No run waits for
    /// them, and they outlast the run that raised them.
    pub fn violations(&self) -> impl Iterator<Item = &Ask> {
        self.shared
            .asks
            .iter()
            .filter(|ask| ask.is_plan_mode_violation())
    }

    pub(super) fn open_call_mut(&mut self, key: &str) -> Option<&mut OpenCall> {
        let shared = self.calls.iter_mut().find(|open| open.call.key == key)?;
        Some(Arc::make_mut(shared))
    }

    pub(super) fn apply(&mut self, event: &Event) {
        self.shared.apply(event);
        self.seen_files.apply(event);
        self.run.apply(event, self.shared.contract.as_ref());

        let Some(kind) = &event.kind else {
            return;
        };
        match kind {
            Kind::StepStarted(started) if !started.continues => {
                self.request = event.sequence;
                if !self.run.is_compacting() {
                    self.notes.clear();
                }
            }
            Kind::Noticed(notice) => {
                self.notes.retain(|note| note.text != notice.text);
                self.last_reply = None;
            }
            Kind::ItemClaimed(_) | Kind::ContextCleared(_) => self.last_reply = None,
            Kind::Replied(replied) => self.open_calls_of(replied, event),
            Kind::Concluding(concluding) => self.open_checks(&concluding.checks, event.sequence),
            Kind::ToolStarted(call) => {
                if let Some(open) = self.open_call_mut(&call.key) {
                    open.call = call.clone();
                    open.stage = CallStage::Started;
                }
            }
            Kind::ToolFinished(finished) => {
                let key = finished.call.as_ref().map_or("", |call| &call.key);
                self.calls.retain(|open| open.call.key != key);
                // A check's result does not answer the model, which made no call for it.
                if !self.run.is_checking() {
                    self.last_reply = None;
                }
            }
            Kind::CallDeferred(deferred) => {
                if let Some(open) = self.open_call_mut(&deferred.key) {
                    open.is_deferred = true;
                }
            }
            Kind::PlanProposed(plan) => {
                // The call that submitted the plan gets its result from the user's decision.
                self.calls
                    .retain(|open| Some(&open.call) != plan.call.as_ref());
            }
            _ => {}
        }
    }

    /// Gives the open calls their arguments, which are in the detail of the reply that made them.
    pub(super) fn restore(&mut self, event: &Event) {
        let Some(Kind::Replied(replied)) = &event.kind else {
            return;
        };
        let Some(reply) = event
            .detail
            .as_ref()
            .and_then(|detail| detail.reply.as_ref())
        else {
            return;
        };
        for (call, request) in replied.calls.iter().zip(reply.calls()) {
            if let Some(open) = self.open_call_mut(&call.key) {
                open.request = request.as_meant();
                open.is_unsafe = request.intent.as_ref().is_some_and(|it| it.is_unsafe);
            }
        }
    }

    fn open_calls_of(&mut self, replied: &Replied, event: &Event) {
        for call in &replied.calls {
            self.calls
                .push(OpenCall::due(call.clone(), Call::default(), event.sequence));
        }
        self.restore(event);
        self.last_reply = Some(replied.clone());
    }

    /// A check is a `Bash` call that the host makes, so it is allowed and run like any command.
    fn open_checks(&mut self, commands: &[String], sequence: u64) {
        self.calls.clear();
        for (index, command) in commands.iter().enumerate() {
            let call = ToolCall {
                key: format!("{sequence}.{index}"),
                name: "Check".to_owned(),
                kind: ToolKind::Check.into(),
                subject: command.clone(),
                ..ToolCall::default()
            };
            let arguments = ShellArguments {
                command: command.clone(),
                timeout_seconds: Some(CHECK_SECONDS),
                ..ShellArguments::default()
            };
            let request = Call {
                name: "Bash".to_owned(),
                arguments: serde_json::to_string(&arguments).unwrap_or_default(),
                ..Call::default()
            };
            self.calls.push(OpenCall::due(call, request, sequence));
        }
    }
}
