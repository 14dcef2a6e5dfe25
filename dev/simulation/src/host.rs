//! A host with a disk that survives crashes and a memory that does not. The rules are the real ones; what stands in
//! for the real host here is only its order of work: look up, decide, commit, publish, acknowledge.

use std::collections::HashMap;

use protocol::block::Content;
use protocol::command::Action;
use protocol::host_message::Body;
use protocol::{
    Access, Approval, Block, Call, Command, Cursor, Delta, Event, Receipt, Reply, Restored,
    SandboxKind, Snapshot, Span, ToolKind, ToolOutcome, Update,
};
use session::{
    CallLabel, CheckpointJob, Effect, Facts, Input, ModelStep, State, ToolReport, ToolRun,
    WorkspaceScan, decide, effects, receipt,
};

use crate::step::{Moment, Move};

pub(crate) const SESSION: &str = "s";

/// Faults that the simulation must be able to find.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    NoDeduplication,
    AcknowledgesBeforeCommit,
    RerunsToolAfterCrash,
    ResumesOneEventLate,
}

/// The host died. What it had not written is gone, and so are its connections.
pub(crate) struct Crash;

#[derive(Default)]
pub(crate) struct Host {
    pub log: Vec<Event>,
    /// Each tool call that began to run, with the length of the log at that time.
    pub tool_runs: Vec<(String, usize)>,
    pub state: State,
    pub crash_at: Option<Moment>,
    /// For every subscriber.
    pub published: Vec<Body>,
    pub bug: Option<Bug>,
    receipts: HashMap<String, Receipt>,
    partial: Delta,
    effects: Vec<Effect>,
}

impl Host {
    pub fn handle_command(
        &mut self,
        command: Command,
        mut acknowledge: impl FnMut(Receipt),
    ) -> Result<(), Crash> {
        if let Some(first) = self
            .receipts
            .get(&command.id)
            .filter(|_| self.bug != Some(Bug::NoDeduplication))
        {
            acknowledge(first.clone());
            return Ok(());
        }
        let log = if let Some(Action::Rewind(_)) = command.action {
            light(&self.log)
        } else {
            Vec::new()
        };
        let outcome = decide(
            &self.state,
            Input::Command {
                command: command.clone(),
                partial: self.partial.text.clone(),
            },
            Facts { log, ..facts() },
        );
        let receipt = receipt(&self.state, &command, &outcome);
        if self.bug == Some(Bug::AcknowledgesBeforeCommit) {
            acknowledge(receipt.clone());
        }
        self.commit(outcome.unwrap_or_default(), Some(receipt.clone()))?;
        acknowledge(receipt);
        Ok(())
    }

    pub fn subscribe(&self, cursor: Option<Cursor>) -> Body {
        let partial = Some(self.partial.clone()).filter(|partial| partial.step != 0);
        let Some(cursor) = cursor else {
            let state = Some(self.state.shared.clone());
            return Body::Snapshot(Snapshot {
                epoch: String::new(),
                state,
                events: light(&self.log),
                partial,
            });
        };
        let start =
            cursor.sequence as usize + usize::from(self.bug == Some(Bug::ResumesOneEventLate));
        Body::Update(Update {
            session_id: SESSION.to_owned(),
            events: light(self.log.get(start..).unwrap_or_default()),
            partial,
        })
    }

    pub fn work(&mut self, which: usize, next: Move) -> Result<(), Crash> {
        let reply = |step: u64, contents: Vec<Content>| {
            let reply = Reply {
                blocks: contents.into_iter().map(Block::from).collect(),
                ..Reply::default()
            };
            Input::Replied {
                step,
                labels: reply.calls().map(label).collect(),
                reply,
            }
        };
        let input = match (
            self.effects.get(which % self.effects.len().max(1)).cloned(),
            next,
        ) {
            (
                None
                | Some(
                    Effect::AwaitReset(_)
                    | Effect::AddWorktree { .. }
                    | Effect::RemoveWorktree { .. },
                ),
                _,
            ) => {
                return Ok(());
            }
            (Some(Effect::DoChore(CheckpointJob::Checkpoint(sequence, _))), _) => {
                Input::Checkpointed {
                    sequence,
                    sighting: sighting(&[]),
                }
            }
            (Some(Effect::DoChore(CheckpointJob::Restore(sequence, _))), _) => {
                Input::Restored(Restored {
                    sequence,
                    ..Restored::default()
                })
            }
            (
                Some(Effect::RunTool(ToolRun {
                    key,
                    kind: ToolKind::Check,
                    ..
                })),
                next,
            ) => {
                let mut report = ToolReport {
                    sighting: Some(sighting(&["stray"])),
                    ..ToolReport::default()
                };
                report
                    .summary
                    .set_outcome(if matches!(next, Move::Call(_)) {
                        ToolOutcome::Failed
                    } else {
                        ToolOutcome::Succeeded
                    });
                Input::ToolReturned { key, report }
            }
            (Some(Effect::RunTool(run)), _) if only_asks(&run) => Input::ToolAsked {
                key: run.key,
                approval: Approval::default(),
            },
            (
                Some(Effect::CallModel(ModelStep {
                    subagent: Some(_), ..
                })),
                Move::Stream,
            ) => return Ok(()),
            (
                Some(Effect::RunTool(ToolRun {
                    key, call, access, ..
                })),
                _,
            ) => {
                let sighting = (call.name == "Bash" && access != Access::ReadOnly)
                    .then(|| sighting(&["a", &key]));
                let mut report = ToolReport {
                    sighting,
                    ..ToolReport::default()
                };
                report
                    .summary
                    .set_outcome(if call.name == "Bash" && access != Access::ReadOnly {
                        ToolOutcome::Backgrounded
                    } else {
                        ToolOutcome::Succeeded
                    });
                Input::ToolReturned { key, report }
            }
            (Some(Effect::CallModel(ModelStep { step, .. })), Move::Stream) => {
                let (offset, text) = (self.partial.text.len() as u32, "word ".to_owned());
                self.partial.text.push_str(&text);
                self.published.push(Body::Delta(Delta {
                    step,
                    offset,
                    text,
                    ..Delta::default()
                }));
                return Ok(());
            }
            (Some(Effect::CallModel(ModelStep { step, .. })), Move::Answer) => {
                reply(step, vec![Content::Text("Done.".to_owned())])
            }
            (Some(Effect::CallModel(ModelStep { step, .. })), Move::PlanInText) => {
                reply(step, vec![Content::Text("Plan:\n1. a\n2. b".to_owned())])
            }
            (Some(Effect::CallModel(ModelStep { step, .. })), Move::Call(names)) => {
                let call = |name: &&str| {
                    Call {
                    name: name.to_string(),
                    arguments: r#"{"plan": "1. a", "files": ["a"], "checks": ["c"], "command": "c", "question": "q", "prompt": "p"}"#.to_owned(),
                    ..Call::default()
                }
                };
                reply(step, names.iter().map(call).map(Content::Call).collect())
            }
            (Some(Effect::CallModel(ModelStep { step, .. })), Move::Fail) => Input::ModelFailed {
                step,
                partial: self.partial.text.clone(),
                error: "429".to_owned(),
                resets_at: 0,
            },
        };
        self.happen(input)
    }

    pub fn happen(&mut self, input: Input) -> Result<(), Crash> {
        self.commit(
            decide(&self.state, input, facts()).unwrap_or_default(),
            None,
        )
    }

    pub fn restart(&mut self) {
        (self.state, self.partial, self.effects) = (State::default(), Delta::default(), Vec::new());
        // As the real host does, it goes on from a state that was saved part of the way through the log.
        let events = light(&self.log);
        let (early, late) = events.split_at(events.len() * 3 / 4);
        early.iter().for_each(|event| self.state.apply(event));
        self.state = State::from_saved(&self.state.saved()).expect("a saved state can be read");
        late.iter().for_each(|event| self.state.apply(event));
        for sequence in self.state.details_needed() {
            self.state.restore(&self.log[sequence as usize - 1]);
        }
        if self.bug == Some(Bug::RerunsToolAfterCrash) {
            self.act();
        } else {
            let _ = self.happen(Input::HostRestarted);
        }
        self.published.clear();
    }

    fn commit(&mut self, events: Vec<Event>, receipt: Option<Receipt>) -> Result<(), Crash> {
        let crash = self.crash_at.take();
        if crash != Some(Moment::BeforeWriting) {
            self.log.extend(events.iter().cloned());
            self.receipts
                .extend(receipt.map(|receipt| (receipt.command_id.clone(), receipt)));
        }
        if crash.is_some() {
            return Err(Crash);
        }
        events.iter().for_each(|event| self.state.apply(event));
        self.published.push(Body::Update(Update {
            session_id: SESSION.to_owned(),
            events: light(&events),
            partial: None,
        }));
        self.act();
        Ok(())
    }

    fn act(&mut self) {
        if self.partial.step != self.state.shared.step {
            self.partial = Delta {
                step: self.state.shared.step,
                ..Delta::default()
            };
        }
        let before = std::mem::replace(&mut self.effects, effects(&self.state));
        for effect in self
            .effects
            .iter()
            .filter(|effect| !before.contains(effect))
        {
            match effect {
                Effect::RunTool(run) if !only_asks(run) => {
                    self.tool_runs.push((run.key.clone(), self.log.len()))
                }
                _ => {}
            }
        }
    }
}

fn facts() -> Facts {
    Facts {
        sandbox: SandboxKind::Bubblewrap,
        ..Facts::default()
    }
}

fn sighting(changed: &[&str]) -> WorkspaceScan {
    WorkspaceScan {
        span: Span::new("a", "b"),
        watched: Span::new("a", "b"),
        changed: changed.iter().map(ToString::to_string).collect(),
        ..WorkspaceScan::default()
    }
}

/// As a file tool does when it shows its diff.
fn only_asks(run: &ToolRun) -> bool {
    run.access == Access::GrantedOnly && run.approved.is_none()
}

fn light(events: &[Event]) -> Vec<Event> {
    events
        .iter()
        .map(|event| Event {
            detail: None,
            ..event.clone()
        })
        .collect()
}

fn label(call: &Call) -> CallLabel {
    let kind = match call.name.as_str() {
        "Read" => ToolKind::Read,
        "Write" => ToolKind::Write,
        "Bash" => ToolKind::Shell,
        "Agent" => ToolKind::Agent,
        "AskUserQuestion" => ToolKind::Question,
        "ExitPlanMode" => ToolKind::Plan,
        _ => ToolKind::Unknown,
    };
    CallLabel {
        kind,
        ..CallLabel::default()
    }
}
