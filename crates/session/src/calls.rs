//! Tool calls: the order in which they run, and the result that each must get.

use std::hash::{DefaultHasher, Hash, Hasher};

use protocol::event::Kind;
use protocol::{
    Ask, Call, Detail, Job, Reply, RunOutcome, ToolCall, ToolDefinition, ToolFinished, ToolKind,
    ToolOutcome,
};

use crate::change::Change;
use crate::input::{CallLabel, ToolReport};
use crate::permission::Clearance;
use crate::state::{OpenCall, Stage, State};
use crate::{plan, question, subagent, tasks};

/// The tools that concern only the session.
pub fn own_tools() -> Vec<ToolDefinition> {
    let mut tools = vec![
        crate::context::recall_tool(),
        question::tool(),
        subagent::tool(),
        plan::tool(),
    ];
    tools.extend(tasks::tools());
    tools
}

/// What the row of a call to one of those shows.
pub fn own_subject(kind: ToolKind, call: &Call) -> Option<String> {
    subagent::subject(call).filter(|_| kind == ToolKind::Agent)
}

/// Gives each of a reply's calls a key of our own.
pub(crate) fn identify(step: u64, reply: &Reply, labels: Vec<CallLabel>) -> Vec<ToolCall> {
    let mut labels = labels.into_iter();
    let identified = reply.calls().enumerate().map(|(index, call)| {
        let CallLabel {
            kind,
            subject,
            server,
        } = labels.next().unwrap_or_default();
        let mut hasher = DefaultHasher::new();
        (&call.name, &call.arguments).hash(&mut hasher);
        let (key, name) = (
            format!("{step}.{index}"),
            protocol::shorten(&call.name, 128),
        );
        ToolCall {
            key,
            name,
            kind: kind.into(),
            subject,
            fingerprint: hasher.finish(),
            server,
            ..ToolCall::default()
        }
    });
    identified.collect()
}

impl Change {
    /// Starts the next call, asks about it, or answers it on the spot. False if it has to wait.
    pub(crate) fn dispatch_call(&mut self) -> bool {
        let Some(open) = next_call(self.state()).cloned() else {
            return false;
        };
        let OpenCall { call, request, .. } = &open;
        let outcome = match call.kind() {
            ToolKind::Unknown => Err(format!("There is no tool named {}. Use only the tools on offer.", call.name)),
            kind if self.is_barred(kind) => {
                self.refuse_in_plan_mode(call.clone());
                Ok(())
            }
            _ if request.malformed => {
                Err("The arguments were cut off or are not a JSON object, so nothing ran. Call it again.".to_owned())
            }
            kind if self.subagent().is_some() && !subagent::may_use(kind) => {
                Err(format!("A subagent cannot use {}. Say in your report what is needed.", call.name))
            }
            ToolKind::Plan => self.submit_plan(call, request),
            ToolKind::Task => {
                self.change_tasks(request).map(|text| self.answer(call.clone(), ToolOutcome::Succeeded, text))
            }
            ToolKind::Question => self.put_question(call, request),
            ToolKind::Agent => self.delegate(&open),
            _ => self.clear(&open).map(|clearance| self.proceed(&open, clearance)),
        };
        if let Err(error) = outcome {
            self.answer(open.call, ToolOutcome::Failed, error);
        }
        true
    }

    pub(crate) fn proceed(&mut self, open: &OpenCall, clearance: Clearance) {
        match clearance {
            Clearance::Run(access) => self.emit(Kind::ToolStarted(ToolCall {
                access: access.into(),
                ..open.call.clone()
            })),
            Clearance::Ask(approval) => self.seek_approval(open.call.clone(), approval),
            Clearance::NotWhilePlanning => self.refuse_in_plan_mode(open.call.clone()),
        }
    }

    /// Applies a rule to the call with this key, if the host is still working on it.
    pub(crate) fn with_started(&mut self, key: &str, rule: impl FnOnce(&mut Self, ToolCall)) {
        let started = |agent: &State| {
            agent
                .open_call(key)
                .filter(|open| agent.is_in_hand(open))
                .cloned()
        };
        self.acting_for_owner(
            |agent| started(agent).is_some(),
            |change| {
                if let Some(open) = started(change.state()) {
                    rule(change, open.call);
                }
            },
        );
    }

    pub(crate) fn take_report(&mut self, call: ToolCall, report: ToolReport) {
        if report.summary.outcome() == ToolOutcome::Backgrounded {
            self.emit(Kind::JobStarted(Job {
                id: call.key.clone(),
                command: call.subject.clone(),
                run: self.shared().run,
            }));
        }
        let summary = ToolFinished {
            call: Some(call.clone()),
            ..report.summary
        };
        let Some(sighting) = report.sighting else {
            return self.finish_call(summary, report.detail);
        };
        let has_job_run_in_plan_mode = self.session().has_job_run_in_plan_mode;
        let span = Some(sighting.span.clone()).filter(|span| !span.after.is_empty());
        let (overlaps, is_trivial) = (sighting.overlaps.clone(), sighting.is_trivial);
        self.finish_call(
            ToolFinished {
                span,
                overlaps,
                is_trivial,
                ..summary
            },
            report.detail,
        );
        self.note_sighting(&sighting);
        if has_job_run_in_plan_mode && self.session().contract_in_force().is_none() {
            self.show_jobs_writes(&sighting);
        } else {
            self.raise_strays(call, &sighting);
        }
    }

    /// Every open call gets its result, and every card that the run waits for is closed.
    pub(crate) fn cancel_all(&mut self, cause: RunOutcome) {
        self.cancel_calls(cause, |_, _| true);
        for ask in self
            .state()
            .past_amendments()
            .cloned()
            .collect::<Vec<Ask>>()
        {
            self.withdraw(&ask);
        }
    }

    pub(crate) fn cancel_calls(
        &mut self,
        cause: RunOutcome,
        is_cancelled: impl Fn(&State, &OpenCall) -> bool,
    ) {
        let calls = self
            .state()
            .calls
            .iter()
            .filter(|open| is_cancelled(self.state(), open));
        for open in calls.cloned().collect::<Vec<OpenCall>>() {
            let (outcome, output) = match (open.stage, cause) {
                (Stage::Due | Stage::Asking, _) => {
                    (ToolOutcome::Cancelled, "Not run: the turn ended first.")
                }
                (Stage::Started, RunOutcome::Interrupted) => (
                    ToolOutcome::Unknown,
                    "Outcome unknown: the host stopped while this ran. Check what it did before you repeat it.",
                ),
                (Stage::Started, RunOutcome::Finished | RunOutcome::Failed)
                    if self.shared().abilities().runs_tools =>
                {
                    (
                        ToolOutcome::Unknown,
                        "Outcome unknown: the agent never said how this ended.",
                    )
                }
                (Stage::Started, _) => (
                    ToolOutcome::Cancelled,
                    "The user pressed Stop while this ran. It may be partly done.",
                ),
            };
            self.withdraw_ask(&open.call.key);
            let left_behind = self.cut_off_subagent(&open.call.key, cause);
            self.answer(open.call, outcome, format!("{output}{left_behind}"));
        }
    }

    pub(crate) fn answer(
        &mut self,
        call: ToolCall,
        outcome: ToolOutcome,
        output: impl Into<String>,
    ) {
        let finished = ToolFinished {
            call: Some(call),
            outcome: outcome.into(),
            ..ToolFinished::default()
        };
        self.finish_call(
            finished,
            Detail {
                output: output.into(),
                ..Detail::default()
            },
        );
    }

    fn finish_call(&mut self, finished: ToolFinished, detail: Detail) {
        self.emit_with(Kind::ToolFinished(finished.clone()), Some(detail));
        self.record(&finished);
    }
}

/// Calls run one at a time and in order, but for subagents, which run side by side. `ExitPlanMode` goes last, since it
/// ends the run.
fn next_call(agent: &State) -> Option<&OpenCall> {
    let (due, begun): (Vec<&OpenCall>, Vec<&OpenCall>) = agent
        .calls
        .iter()
        .partition(|open| open.stage == Stage::Due);
    let next = *due
        .iter()
        .find(|open| open.call.kind() != ToolKind::Plan)
        .or(due.first())?;
    let are_all_agents = begun
        .iter()
        .chain([&next])
        .all(|open| open.call.kind() == ToolKind::Agent);
    (begun.is_empty() || (are_all_agents && begun.len() < subagent::AT_ONCE)).then_some(next)
}
