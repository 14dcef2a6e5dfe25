//! Our own agent: builds each step's request from the log, and asks the model.

use std::path::Path;
use std::sync::Arc;

use models::{Progress, Request};
use protocol::{Call, Permissions, Reply, SessionId, ToolDefinition};
use session::{
    CallLabel, History, Input, ModelStep, Role, Surroundings, is_offered, own_subject, own_tools, system_prompt,
};
use tokio::sync::Mutex;
use tools::Workspace;

use crate::demo;
use crate::host::Host;
use crate::store::Details;

pub(crate) struct Assignment {
    pub session_id: SessionId,
    pub demo: bool,
    pub permissions: Permissions,
    pub is_worktree: bool,
    pub step: ModelStep,
}

/// A session that is only looked at never loads its history.
#[derive(Clone, Default)]
pub(crate) struct Agent(Arc<Mutex<Memory>>);

#[derive(Default)]
struct Memory {
    history: History,
    /// The first event that `history` does not have.
    next_event: u64,
    /// The run that `system` was built for. It stays the same even if the run edits `AGENTS.md`.
    run: u64,
    system: String,
}

impl Agent {
    pub async fn take_step(self, host: Arc<Host>, assignment: Assignment, report: impl FnMut(Progress)) -> Input {
        let (known, step) = ([tools::definitions(), own_tools()].concat(), assignment.step.step);
        let label = |call: &Call| {
            let kind = known.iter().find(|tool| tool.name == call.name).map(ToolDefinition::kind).unwrap_or_default();
            CallLabel { kind, subject: tools::subject(call).or_else(|| own_subject(kind, call)).unwrap_or_default() }
        };
        match self.ask(&host, assignment, &known, report).await {
            Ok(reply) => Input::Replied { step, labels: reply.calls().map(label).collect(), reply },
            Err(error) => Input::ModelFailed { step, partial: String::new(), error },
        }
    }

    async fn ask(
        &self,
        host: &Host,
        Assignment { session_id, demo, permissions, is_worktree, step }: Assignment,
        known: &[ToolDefinition],
        report: impl FnMut(Progress),
    ) -> Result<Reply, String> {
        let (sandbox, is_subagent) = (&host.outfit.sandbox, step.subagent.is_some());
        let role = Role { planning: step.planning, is_subagent, sandbox: sandbox.info().kind() };
        let mut memory = self.0.lock().await;
        if memory.next_event == 0 && is_subagent {
            (memory.history, memory.next_event) = (History::of(step.subagent), step.run);
        }
        let events = host.store.events(&session_id, memory.next_event..step.step, Details::With).await;
        events
            .map_err(|error| format!("The session's history cannot be read: {error}."))?
            .iter()
            .for_each(|event| memory.history.apply(event));
        memory.next_event = step.step;
        if memory.run != step.run {
            let instructions = Workspace::open(Path::new(&step.folder), sandbox)?.instructions();
            let system = std::env::consts::OS.to_owned();
            let surroundings = Surroundings { workspace: step.folder, system, permissions, is_worktree, instructions };
            (memory.run, memory.system) = (step.run, system_prompt(role, &surroundings));
        }
        let tools = known.iter().filter(|tool| is_offered(tool.kind(), role)).cloned().collect();
        let request = Request { system: memory.system.clone(), tools, history: memory.history.entries().to_vec() };
        drop(memory);

        if demo {
            return Ok(demo::reply(&request.history, step.planning, report).await);
        }
        let model = host.model.borrow().clone();
        model.ok_or("No model is connected. Connect one in the app, then press Resume.")?.step(&request, report).await
    }
}
