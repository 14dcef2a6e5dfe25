//! Our own agent: builds each step's request from the log, and asks the model.

use std::path::Path;
use std::sync::Arc;

use models::{Progress, Request};
use protocol::{Reply, SessionId, ToolDefinition};
use session::{CallLabel, History, Input, Surroundings, is_offered, own_tools, system_prompt};
use tokio::sync::Mutex;
use tools::Workspace;

use crate::demo;
use crate::host::Host;
use crate::store::Details;

pub(crate) struct Step {
    pub session_id: SessionId,
    pub workspace: String,
    pub demo: bool,
    pub run: u64,
    pub step: u64,
    pub planning: bool,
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
    pub async fn take_step(self, host: Arc<Host>, step: Step, report: impl FnMut(Progress)) -> Input {
        let known: Vec<ToolDefinition> = [tools::definitions(), own_tools()].concat();
        match self.ask(&host, &step, &known, report).await {
            Ok(reply) => {
                let labels = reply.calls().map(|call| CallLabel {
                    kind: known
                        .iter()
                        .find(|tool| tool.name == call.name)
                        .map(ToolDefinition::kind)
                        .unwrap_or_default(),
                    subject: tools::subject(call).unwrap_or_default(),
                });
                Input::Replied { step: step.step, labels: labels.collect(), reply }
            }
            Err(error) => Input::ModelFailed { step: step.step, partial: String::new(), error },
        }
    }

    async fn ask(
        &self,
        host: &Host,
        step: &Step,
        known: &[ToolDefinition],
        report: impl FnMut(Progress),
    ) -> Result<Reply, String> {
        let mut memory = self.0.lock().await;
        let events = host.store.events(&step.session_id, memory.next_event..step.step, Details::With).await;
        events
            .map_err(|error| format!("The session's history cannot be read: {error}."))?
            .iter()
            .for_each(|event| memory.history.apply(event));
        memory.next_event = step.step;
        if memory.run != step.run {
            let instructions = Workspace::open(Path::new(&step.workspace))?.instructions();
            let surroundings = Surroundings {
                workspace: step.workspace.clone(),
                system: std::env::consts::OS.to_owned(),
                instructions,
            };
            (memory.run, memory.system) = (step.run, system_prompt(step.planning, &surroundings));
        }
        let tools = known.iter().filter(|tool| is_offered(tool.kind(), step.planning)).cloned().collect();
        let request = Request { system: memory.system.clone(), tools, history: memory.history.entries().to_vec() };
        drop(memory);

        if step.demo {
            return Ok(demo::reply(&request.history, step.planning, report).await);
        }
        let model = host.model.borrow().clone();
        model.ok_or("No model is connected. Connect one in the app, then press Resume.")?.step(&request, report).await
    }
}
