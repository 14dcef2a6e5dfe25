//! Everything that can happen to a session, and the one door that it comes through.

use protocol::command::Action;
use protocol::event::Kind;
use protocol::send_message::Answers;
use protocol::{Command, Detail, Event, Reason, Receipt, Refusal, Reply, SessionCreated, ToolFinished, ToolKind};

use crate::change::Change;
use crate::state::State;

/// An outcome names the step or call that it belongs to, so one that arrives after Stop is dropped.
#[derive(Clone, Debug)]
pub enum Input {
    /// `partial` is the text that has streamed so far. Stop keeps it.
    Command {
        command: Command,
        partial: String,
    },
    /// `labels` has one entry for each of the reply's calls.
    Replied {
        step: u64,
        reply: Reply,
        labels: Vec<CallLabel>,
    },
    ModelFailed {
        step: u64,
        partial: String,
        error: String,
    },
    ToolReturned {
        key: String,
        report: ToolReport,
    },
    JobExited {
        job_id: String,
        report: String,
    },
    /// The process that was running this session's work is gone.
    HostRestarted,
}

/// What the host's list of tools knows about a call.
#[derive(Clone, Debug, Default)]
pub struct CallLabel {
    pub kind: ToolKind,
    pub subject: String,
}

/// How a tool call went.
#[derive(Clone, Debug, Default)]
pub struct ToolReport {
    /// Its `call` is filled in here.
    pub summary: ToolFinished,
    pub detail: Detail,
}

/// The events that `input` causes at time `now`. They must be stored together, or not at all.
pub fn decide(state: &State, input: Input, now: i64) -> Result<Vec<Event>, Refusal> {
    let mut change = Change::new(state, now);
    match input {
        Input::Command { command, partial } => change.obey(command, &partial)?,
        Input::Replied { step, reply, labels } => change.take_reply(step, reply, labels),
        Input::ModelFailed { step, partial, error } => change.fail(step, &partial, error),
        Input::ToolReturned { key, report } => change.take_report(&key, report),
        Input::JobExited { job_id, report } => change.end_job(&job_id, &report),
        Input::HostRestarted => change.recover(),
    }
    change.advance();
    Ok(change.into_events())
}

/// The receipt for `command`, given the state that it met and what [`decide`] made of it.
pub fn receipt(state: &State, command: &Command, outcome: &Result<Vec<Event>, Refusal>) -> Receipt {
    let events = outcome.as_deref().unwrap_or_default();
    let settled_now = events.iter().find_map(|event| match &event.kind {
        Some(Kind::PlanMarked(marked)) if marked.command_id == command.id => marked.marker.clone(),
        _ => None,
    });
    let settled_before = || match (&command.action, outcome.as_ref().err().map(Refusal::reason)) {
        (Some(Action::DecidePlan(decision)), Some(Reason::AlreadySettled)) => state.marker(&decision.plan_id),
        (Some(Action::Send(message)), Some(Reason::AlreadySettled)) => match &message.answers {
            Some(Answers::PlanId(plan_id)) => state.marker(plan_id),
            _ => None,
        },
        _ => None,
    };
    Receipt {
        command_id: command.id.clone(),
        session_id: command.session_id.clone(),
        refusal: outcome.as_ref().err().cloned(),
        sequence: events.last().map_or(state.shared.sequence, |event| event.sequence),
        marker: settled_now.or_else(settled_before),
    }
}

impl Change {
    fn obey(&mut self, command: Command, partial: &str) -> Result<(), Refusal> {
        let Command { id, session_id, action } = command;
        let unknown = || Refusal::new(Reason::Invalid, "This host does not know that command. Update the host.");
        match (action.ok_or_else(unknown)?, self.state().exists()) {
            (Action::Create(create), false) => {
                self.emit(Kind::Created(SessionCreated { session_id, workspace: create.workspace, demo: create.demo }));
                self.set_plan_mode(create.plan_mode);
            }
            (Action::Create(_), true) => return Err(Refusal::new(Reason::Invalid, "That session already exists.")),
            (_, false) => return Err(State::missing(&session_id)),
            (Action::Send(message), true) => self.receive(id, message)?,
            (Action::SetPlanMode(mode), true) => self.set_plan_mode(mode.enabled),
            (Action::DecidePlan(decision), true) => self.decide_plan(id, decision)?,
            (Action::UseAsPlan(reply), true) => self.use_as_plan(reply.step)?,
            (Action::Stop(stop), true) => self.stop(stop.run, partial),
            (Action::Resume(_), true) => self.resume(),
            (Action::Edit(edit), true) => self.edit_item(edit)?,
            (Action::Move(moved), true) => self.move_item(moved)?,
            (Action::Withdraw(withdrawn), true) => self.withdraw_item(withdrawn)?,
            (Action::Steer(steered), true) => self.steer_items(steered)?,
            (Action::Inject(context), true) => self.inject(id, context)?,
            (Action::EndJob(job), true) => self.end_job(&job.job_id, "was ended by the user."),
        }
        Ok(())
    }
}
