//! Tool calls: which are offered, which may run, and the result that each must get.

use std::hash::{DefaultHasher, Hash, Hasher};

use protocol::event::Kind;
use protocol::{Detail, Job, Reply, RunOutcome, ToolCall, ToolDefinition, ToolFinished, ToolKind, ToolOutcome};

use crate::change::Change;
use crate::input::{CallLabel, ToolReport};
use crate::state::OpenCall;
use crate::{plan, tasks};

const PLAN_MODE_REFUSAL: &str = "Refused: plan mode is on, so nothing may be changed or run. Use Read, Glob and Grep \
    to research, and put this action in a plan for the user to approve.";

/// The tools that change only the session. The rules carry them out themselves.
pub fn own_tools() -> Vec<ToolDefinition> {
    let mut tools = vec![plan::tool()];
    tools.extend(tasks::tools());
    tools
}

/// Whether a run is offered tools of this kind.
pub fn is_offered(kind: ToolKind, planning: bool) -> bool {
    if planning { is_harmless(kind) } else { kind != ToolKind::Plan }
}

/// Lists what plan mode allows, so that a kind added later is refused until someone decides otherwise.
fn is_harmless(kind: ToolKind) -> bool {
    matches!(kind, ToolKind::Read | ToolKind::Search | ToolKind::Plan)
}

/// Gives each of a reply's calls a key of our own.
pub(crate) fn identify(step: u64, reply: &Reply, labels: Vec<CallLabel>) -> Vec<ToolCall> {
    let mut labels = labels.into_iter();
    let identified = reply.calls().enumerate().map(|(index, call)| {
        let CallLabel { kind, subject } = labels.next().unwrap_or_default();
        let mut hasher = DefaultHasher::new();
        (&call.name, &call.arguments).hash(&mut hasher);
        let (key, name) = (format!("{step}.{index}"), protocol::shorten(&call.name, 128));
        ToolCall { key, name, kind: kind.into(), subject, fingerprint: hasher.finish() }
    });
    identified.collect()
}

impl Change {
    /// Starts the next call, or answers it on the spot. `ExitPlanMode` goes last, since it ends the run.
    pub(crate) fn dispatch_call(&mut self) {
        let calls = &self.state().calls;
        let next = calls.iter().find(|open| open.call.kind() != ToolKind::Plan).or(calls.first());
        let Some(OpenCall { call, request, .. }) = next.cloned() else { return };
        // The run's mode is fixed, but turning plan mode on closes the gate at once.
        let is_gated = self.state().planning || self.shared().plan_mode;
        let result = match call.kind() {
            ToolKind::Unknown => Err(format!("There is no tool named {}. Use only the tools on offer.", call.name)),
            kind if is_gated && !is_harmless(kind) => {
                return self.answer(call, ToolOutcome::Refused, PLAN_MODE_REFUSAL);
            }
            _ if request.malformed => {
                Err("The arguments were cut off or are not a JSON object, so nothing ran. Call it again.".to_owned())
            }
            ToolKind::Plan => match self.submit_plan(&call, &request) {
                Ok(()) => return,
                Err(error) => Err(error),
            },
            ToolKind::Task => self.change_tasks(&request),
            _ => return self.emit(Kind::ToolStarted(call)),
        };
        match result {
            Ok(output) => self.answer(call, ToolOutcome::Succeeded, output),
            Err(error) => self.answer(call, ToolOutcome::Failed, error),
        }
    }

    pub(crate) fn take_report(&mut self, key: &str, report: ToolReport) {
        let running = self.state().calls.iter().find(|open| open.started && open.call.key == key);
        let Some(call) = running.map(|open| open.call.clone()) else { return };
        if report.summary.outcome() == ToolOutcome::Backgrounded {
            self.emit(Kind::JobStarted(Job {
                id: call.key.clone(),
                command: call.subject.clone(),
                run: self.shared().run,
            }));
        }
        self.emit_with(Kind::ToolFinished(ToolFinished { call: Some(call), ..report.summary }), Some(report.detail));
    }

    pub(crate) fn cancel_calls(&mut self, cause: RunOutcome) {
        for open in self.state().calls.clone() {
            let (outcome, output) = match (open.started, cause) {
                (false, _) => (ToolOutcome::Cancelled, "Not run: the turn ended first."),
                (true, RunOutcome::Interrupted) => (
                    ToolOutcome::Unknown,
                    "Outcome unknown: the host stopped while this ran. Check what it did before you repeat it.",
                ),
                (true, _) => (ToolOutcome::Cancelled, "The user pressed Stop while this ran. It may be partly done."),
            };
            self.answer(open.call, outcome, output);
        }
    }

    pub(crate) fn answer(&mut self, call: ToolCall, outcome: ToolOutcome, output: impl Into<String>) {
        let finished = ToolFinished { call: Some(call), outcome: outcome.into(), ..ToolFinished::default() };
        self.emit_with(Kind::ToolFinished(finished), Some(Detail { output: output.into(), ..Detail::default() }));
    }
}
