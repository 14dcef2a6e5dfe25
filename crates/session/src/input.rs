//! Everything that can happen to a session, and the one door that it comes through.

use protocol::command::Action;
use protocol::event::Kind;
use protocol::send_message::Answers;
use protocol::{
    AgentInfo, Amendments, Approval, Command, Compacted, CreateSession, Detail, Event, Grant,
    Reason, Receipt, Refusal, Reply, Restored, SandboxKind, SessionCreated, SessionState,
    SessionWorktree, ToolFinished, ToolKind,
};
use wording::phrase;

use crate::change::Change;
use crate::checkpoint::WorkspaceScan;
use crate::state::State;
use crate::supervise::AgentEvent;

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
    /// An agent that runs its own tools has, in the request that this step sent.
    Acted {
        step: u64,
        deed: AgentEvent,
    },
    ModelFailed {
        step: u64,
        partial: String,
        error: String,
        /// When the provider's limit resets, or zero.
        resets_at: i64,
    },
    /// The step made room instead of getting a reply.
    Summarised {
        step: u64,
        summary: Summary,
    },
    /// The time for which a resume was scheduled has come.
    LimitReset,
    ToolReturned {
        key: String,
        report: ToolReport,
    },
    /// The tool stopped before it did what it has not been allowed.
    ToolAsked {
        key: String,
        approval: Approval,
    },
    /// The worktree's path, or why there is none.
    WorktreeAdded {
        key: String,
        result: Result<String, String>,
    },
    /// `note` tells the model what is left of it.
    WorktreeRemoved {
        key: String,
        note: String,
    },
    JobExited {
        job_id: String,
        report: String,
    },
    /// For the chore that the event with this number asked for.
    Checkpointed {
        sequence: u64,
        sighting: WorkspaceScan,
    },
    Restored(Restored),
    /// The files have been compared with those of the report that speaks of this checkpoint.
    ReportCompared {
        reported: String,
        is_out_of_date: bool,
    },
    /// Another session that shared its worktree has removed that.
    WorktreeGone,
    /// The process that was running this session's work is gone.
    HostRestarted,
    /// The state is a [`crate::ForkBase`]'s. An empty title means the source's.
    Forked {
        source: SessionState,
        title: String,
    },
}

/// What the rules need to know that is not in the session's log.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Milliseconds since the Unix epoch.
    pub now: i64,
    pub sandbox: SandboxKind,
    /// What is always allowed in the session's workspace.
    pub grants: Vec<Grant>,
    /// The name of the device that a command came from. Empty for the JSON API.
    pub sender: String,
    /// The host's default.
    pub amendments: Amendments,
    /// For a command that restores files: how they are now.
    pub checkpoint: String,
    /// For a rewind: all of the session's events.
    pub log: Vec<Event>,
    /// For a message or an edit that is one of the user's slash commands: what it stands for.
    pub expansion: String,
    /// For a new session that works in one.
    pub worktree: Option<SessionWorktree>,
    /// For a new session that has an outside one.
    pub agent: Option<AgentInfo>,
    /// The id of the host's default model.
    pub default_model: String,
    /// The id of the model for a session that has chosen none: the one that last answered it, or else the default.
    pub model: String,
}

/// What the host's list of tools knows about a call.
#[derive(Clone, Debug, Default)]
pub struct CallLabel {
    pub kind: ToolKind,
    pub subject: String,
    /// For an MCP tool: which server it is of.
    pub server: String,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Its context counts all but the text that replaces the history.
    pub compacted: Compacted,
    pub text: String,
    /// The user's earlier messages that go on word for word.
    pub said: Vec<String>,
}

/// How a tool call went.
#[derive(Clone, Debug, Default)]
pub struct ToolReport {
    /// Its `call` is filled in here.
    pub summary: ToolFinished,
    pub detail: Detail,
    /// If it was watched.
    pub sighting: Option<WorkspaceScan>,
}

/// The events that `input` causes. They must be stored together, or not at all.
pub fn decide(state: &State, input: Input, facts: Facts) -> Result<Vec<Event>, Refusal> {
    let mut change = Change::new(state, facts);
    match input {
        Input::Command { command, partial } => change.handle_command(command, &partial)?,
        Input::Replied {
            step,
            reply,
            labels,
        } => change.with_step(step, |change| change.take_reply(step, reply, labels)),
        Input::Acted { step, deed } => change.with_step(step, |change| change.take_deed(deed)),
        Input::Summarised { step, summary } => {
            change.with_step(step, |change| change.take_summary(summary))
        }
        Input::ModelFailed {
            step,
            partial,
            error,
            resets_at,
        } => change.with_step(step, |change| change.fail(&partial, error, resets_at)),
        Input::LimitReset
            if change
                .shared()
                .pause
                .is_some_and(|pause| pause.is_scheduled) =>
        {
            change.resume()
        }
        Input::LimitReset => {}
        Input::ToolReturned { key, report } => {
            change.with_started(&key, |change, call| change.take_report(call, report))
        }
        Input::ToolAsked { key, approval } => {
            change.with_started(&key, |change, call| change.seek_approval(call, approval))
        }
        Input::WorktreeAdded { key, result } => {
            change.with_started(&key, |change, call| change.enter_worktree(call, result))
        }
        Input::WorktreeRemoved { key, note } => {
            change.with_started(&key, |change, call| change.report_back(call, &note))
        }
        Input::JobExited { job_id, report } => change.end_job(&job_id, &report),
        Input::Checkpointed { sequence, sighting } => change.take_checkpoint(sequence, sighting),
        Input::Restored(restored) => change.take_restored(restored),
        Input::ReportCompared {
            reported,
            is_out_of_date,
        } => change.date_report(&reported, is_out_of_date),
        Input::WorktreeGone => change.lose_worktree(),
        Input::HostRestarted => change.recover(),
        Input::Forked { source, title } => change.settle_fork(&source, &title)?,
    }
    change.advance();
    change.look_after_jobs();
    Ok(change.into_events())
}

/// The receipt for `command`, given the state that it met and what [`decide`] made of it.
pub fn receipt(state: &State, command: &Command, outcome: &Result<Vec<Event>, Refusal>) -> Receipt {
    let events = outcome.as_deref().unwrap_or_default();
    let settled_now = events.iter().find_map(|event| match &event.kind {
        Some(Kind::PlanMarked(marked)) if marked.command_id == command.id => marked.marker.clone(),
        Some(Kind::AskSettled(settled)) if settled.command_id == command.id => {
            settled.marker.clone()
        }
        _ => None,
    });
    let settled_before = || match (&command.action, outcome.as_ref().err().map(Refusal::reason)) {
        (Some(Action::DecidePlan(decision)), Some(Reason::AlreadySettled)) => {
            state.marker(&decision.plan_id)
        }
        (Some(Action::DecideAsk(decision)), Some(Reason::AlreadySettled)) => {
            state.ask_marker(&decision.ask_id)
        }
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
        sequence: events
            .last()
            .map_or(state.shared.sequence, |event| event.sequence),
        marker: settled_now.or_else(settled_before),
    }
}

impl Change {
    fn handle_command(&mut self, command: Command, partial: &str) -> Result<(), Refusal> {
        let Command {
            id,
            session_id,
            action,
        } = command;
        let unknown = || {
            Refusal::new(
                Reason::Invalid,
                phrase!("This host does not know that command. Update the host."),
            )
        };
        match (action.ok_or_else(unknown)?, self.state().exists()) {
            (
                Action::Create(CreateSession {
                    workspace,
                    plan_mode,
                    demo,
                    permissions,
                    models,
                    ..
                }),
                false,
            ) => {
                let worktree = self.facts.worktree.take();
                self.emit(Kind::Created(SessionCreated {
                    session_id,
                    workspace,
                    demo,
                    permissions,
                    worktree,
                }));
                self.facts
                    .agent
                    .take()
                    .into_iter()
                    .for_each(|agent| self.emit(Kind::AgentSet(agent)));
                self.set_plan_mode(plan_mode);
                models
                    .into_iter()
                    .for_each(|models| self.emit(Kind::ModelSet(models)));
            }
            (Action::Create(_) | Action::Fork(_), true) => {
                return Err(Refusal::new(
                    Reason::Invalid,
                    phrase!("That session already exists."),
                ));
            }
            (_, false) => return Err(State::missing(&session_id)),
            (Action::Send(message), true) => self.receive(id, message)?,
            (Action::SetPlanMode(mode), true) => self.set_plan_mode(mode.enabled),
            (Action::DecidePlan(decision), true) => self.decide_plan(id, decision)?,
            (Action::DecideAsk(decision), true) => self.decide_ask(id, decision)?,
            (Action::SetPermissions(set), true) => self.set_permissions(set)?,
            (Action::Revoke(grant), true) => self.emit(Kind::Revoked(grant)),
            (Action::SetModel(models), true) => self.set_models(models),
            (Action::ScheduleResume(schedule), true) => self.schedule_resume(schedule)?,
            (Action::ContinuePlan(request), true) => self.continue_plan(request)?,
            (Action::Rewind(rewind), true) => self.rewind(&rewind)?,
            (Action::UseAsPlan(reply), true) => self.use_as_plan(reply.step)?,
            (Action::Stop(stop), true) => self.stop(stop.run, partial),
            (Action::Resume(_), true) => self.resume(),
            (Action::Edit(edit), true) => self.edit_item(edit)?,
            (Action::Move(moved), true) => self.move_item(moved)?,
            (Action::Withdraw(withdrawn), true) => self.withdraw_item(withdrawn)?,
            (Action::Steer(steered), true) => self.steer_items(steered)?,
            (Action::Inject(context), true) => self.inject(id, context)?,
            (Action::Organize(request), true) => self.organize(request)?,
            (Action::ChangeWorktree(request), true) => {
                self.state().check_worktree_change(&request)?;
                self.emit(Kind::WorktreeChanged(request));
            }
            // No log is left to say so.
            (Action::Delete(_), true) => {}
            (Action::EndJob(job), true) => self.end_job(&job.job_id, "was ended by the user."),
        }
        Ok(())
    }
}
