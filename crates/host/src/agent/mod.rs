//! Our own agent: builds each step's request from the log, makes room if it has to, and asks the model.

mod calls;
mod compact;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use futures::future::BoxFuture;
use models::{Failure, Model, Progress, Request};
use protocol::{
    Call, Permissions, Reply, SessionId, SessionState, ToolDefinition, ToolKind, Usage,
};
use session::context::{History, Offer, Window, request_tokens};
use session::{
    CallLabel, Input, ModelStep, Role, Surroundings, own_subject, own_tools, system_prompt,
};
use tokio::sync::Mutex;
use tools::Workspace;

use crate::driver::{Driver, Report, Reporter};
use crate::host::Host;
use crate::{demo, now};

/// In a row, with no reply between them.
const COMPACTIONS: usize = 4;
/// Until there is a model to ask.
const USUAL_WINDOW: Window = Window(128_000);

pub(crate) struct Assignment {
    pub session_id: SessionId,
    pub demo: bool,
    pub permissions: Permissions,
    pub is_worktree: bool,
    pub models: protocol::ModelChoice,
    /// The user has asked for a compaction, with these words.
    pub focus: Option<String>,
    pub step: ModelStep,
}

/// A session that is only looked at never loads its history.
#[derive(Default)]
pub(crate) struct Agent(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    history: History,
    /// The events that `history` does not have.
    unread: Range<u64>,
    /// The run that the next three were fixed for. They stay the same even if the run edits `AGENTS.md`.
    run: u64,
    system: String,
    model: Option<Model>,
    offer: Offer,
    /// By how many percent the provider's last count was above our estimate.
    surplus: usize,
}

pub(crate) fn built_in_tools() -> Vec<ToolDefinition> {
    [
        tools::definitions(),
        own_tools(),
        mcp::definitions().to_vec(),
    ]
    .concat()
}

impl Assignment {
    pub fn new(session_id: &SessionId, session: &SessionState, step: ModelStep) -> Self {
        Self {
            session_id: session_id.clone(),
            demo: session.demo,
            permissions: session.permissions(),
            is_worktree: step.folder != session.workspace,
            models: session.models.clone().unwrap_or_default(),
            focus: session
                .compaction_due
                .clone()
                .filter(|_| step.subagent.is_none())
                .map(|asked| asked.focus),
            step,
        }
    }
}

impl Driver for Agent {
    fn answer(
        self: Arc<Self>,
        host: Arc<Host>,
        assignment: Assignment,
        reporter: Reporter,
    ) -> BoxFuture<'static, Input> {
        Box::pin(async move {
            let (step, mut memory) = (assignment.step.step, self.0.lock().await);
            let report = |progress: Progress| reporter.send(Report::Progress(step, progress));
            memory
                .take_step(&host, &assignment, report)
                .await
                .unwrap_or_else(|failure| {
                    let resets_at = failure
                        .resets_in()
                        .map_or(0, |wait| now() + wait.as_millis() as i64);
                    Input::ModelFailed {
                        step,
                        partial: String::new(),
                        error: failure.message,
                        resets_at,
                    }
                })
        })
    }

    fn window(&self) -> Option<Window> {
        Some(
            self.0
                .try_lock()
                .map_or(Window(32_000), |memory| memory.window()),
        )
    }
}

impl Memory {
    async fn take_step(
        &mut self,
        host: &Host,
        assignment: &Assignment,
        mut report: impl FnMut(Progress),
    ) -> Result<Input, Failure> {
        let (step, built_in) = (&assignment.step, built_in_tools());
        let role = Role {
            planning: step.planning,
            is_subagent: step.subagent.is_some(),
            sandbox: host.outfit.sandbox.info().kind(),
        };
        self.catch_up(host, assignment, role).await?;
        let (catalog, window) = (host.hub.catalog(), self.window());
        self.offer.extend(
            role,
            window,
            &built_in,
            catalog.definitions(),
            self.history.activated(),
        );
        let (system, tools, history) = (
            self.system.clone(),
            self.offer.tools.clone(),
            self.history.entries(window),
        );
        let (estimate, compactions) = (
            request_tokens(&system, &tools, &history),
            self.history.compactions(),
        );
        let request = Request {
            system,
            tools,
            history,
            effort: assignment.models.effort(),
            max_tokens: None,
        };
        let size = estimate * (100 + self.surplus) / 100;

        let is_tight = if compactions == 0 {
            size > window.request() || self.history.has_too_many_images()
        } else {
            size > window.0 * 9 / 10
        };
        if assignment.focus.is_some() || is_tight {
            return self.compact(assignment, size, report).await;
        }
        let mut reply = match &self.model {
            None => demo::reply(&request.history, step.planning, report).await,
            Some(model) => match model.step(&request, &mut report).await {
                Err(failure) if failure.is_overflow && compactions < COMPACTIONS => {
                    if !failure.is_bulky {
                        model.narrow(size * 3 / 4);
                    }
                    return self.compact(assignment, size, report).await;
                }
                outcome => outcome?,
            },
        };
        self.measure(&mut reply, estimate);
        let label = |call: &Call| {
            let known = built_in
                .iter()
                .chain(&request.tools)
                .find(|tool| tool.name == call.name)
                .map(ToolDefinition::kind);
            let kind = known
                .or(catalog.find(&call.name).map(|_| ToolKind::Mcp))
                .unwrap_or_default();
            let subject = tools::subject(call)
                .or_else(|| own_subject(kind, call))
                .or_else(|| mcp::subject(kind, call));
            let server = catalog
                .find(&call.name)
                .map(|tool| host.hub.fingerprint(&tool.server));
            CallLabel {
                kind,
                subject: subject.unwrap_or_default(),
                server: server.unwrap_or_default(),
            }
        };
        Ok(Input::Replied {
            step: step.step,
            labels: reply.calls().map(label).collect(),
            reply,
        })
    }

    async fn catch_up(
        &mut self,
        host: &Host,
        assignment: &Assignment,
        role: Role,
    ) -> Result<(), String> {
        let Assignment {
            session_id,
            demo,
            permissions,
            is_worktree,
            models,
            step,
            ..
        } = assignment;
        if self.unread.start == 0 && role.is_subagent {
            (self.history, self.unread.start) = (History::of(step.subagent.clone()), step.run);
        }
        self.unread.end = step.step;
        host.read_history(session_id, &mut self.unread, !role.is_subagent, |event| {
            self.history.apply(event)
        })
        .await?;
        if self.run != step.run {
            let instructions =
                Workspace::open(Path::new(&step.folder), &host.outfit.sandbox)?.instructions();
            let (workspace, system) = (step.folder.clone(), std::env::consts::OS.to_owned());
            let surroundings = Surroundings {
                workspace,
                system,
                permissions: *permissions,
                is_worktree: *is_worktree,
                instructions,
            };
            self.model = (!demo)
                .then(|| host.model(models.in_use(role.planning)))
                .transpose()?;
            if !role.planning {
                host.hub.warm_up().await;
            }
            (self.run, self.system, self.offer) = (
                step.run,
                system_prompt(role, &surroundings),
                Offer::default(),
            );
        }
        Ok(())
    }

    fn window(&self) -> Window {
        self.model
            .as_ref()
            .map_or(USUAL_WINDOW, |model| Window(model.window()))
    }

    /// A count far below the estimate is not believed: some servers cut a request short and say nothing.
    fn measure(&mut self, reply: &mut Reply, estimate: usize) {
        let usage = reply.usage.get_or_insert_default();
        let input = Some(usage.input as usize)
            .filter(|input| *input > estimate / 2)
            .unwrap_or(estimate);
        self.surplus = (input.saturating_sub(estimate).saturating_mul(100) / estimate).min(200);
        *usage = self.usage(*usage, input.saturating_add(usage.output as usize));
    }

    fn usage(&self, reported: Usage, context: usize) -> Usage {
        let [context, window, hidden] = [context, self.window().0, self.offer.hidden_tokens]
            .map(|count| count.try_into().unwrap_or(u32::MAX));
        Usage {
            context,
            window,
            hidden,
            ..reported
        }
    }
}
