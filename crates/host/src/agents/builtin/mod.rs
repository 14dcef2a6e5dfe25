//! Our own agent. It builds each request from the log, makes room if it has to, and asks the model.

mod briefing;
mod compact;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use futures::future::BoxFuture;
use i18n::Message;
use mcp::Catalog;
use models::{Failure, FailureKind, Model, Progress, Request};
use policy::Role;
use protocol::{Call, Reply, ToolDefinition, ToolKind, Usage};
use session::context::{History, ToolOffer, Window, request_tokens};
use session::{CallLabel, Input, own_subject, own_tools};
use tokio::sync::Mutex;

use self::briefing::Briefing;
use super::demo;
use super::driver::{Assignment, Driver, Reporter};
use super::history::{Attachments, read_history};
use crate::services::Services;
use crate::util::now;

/// How many compactions there may be in a row, with no reply between them.
const MAX_COMPACTIONS: usize = 4;
/// The window that is assumed until there is a model to ask.
pub(crate) const DEFAULT_WINDOW: Window = Window(128_000);
/// The window that is assumed while a request is in flight, and so its model cannot be asked.
const WINDOW_WHILE_BUSY: Window = Window(32_000);
/// The most by which a provider's count of tokens raises our estimates, in percent.
const MAX_SURPLUS_PERCENT: usize = 200;

/// Drives our own agent. It reads the history at its first request, so a session that is only
/// looked at never loads it.
pub(crate) struct BuiltinDriver {
    conversation: Mutex<Conversation>,
}

/// What is kept from one request to the next.
struct Conversation {
    services: Arc<Services>,
    history: History,
    briefing: Briefing,
    /// The events that `history` does not have.
    unread: Range<u64>,
    /// The run that the next three fields were fixed for. They stay the same even if the run edits
    /// `AGENTS.md`.
    run: u64,
    system_prompt: String,
    /// The model to ask, or `None` in a demo.
    model: Option<Model>,
    offered_tools: ToolOffer,
    /// By how many percent the provider's last count was above our estimate.
    surplus_percent: usize,
}

static BUILT_IN_TOOLS: LazyLock<Vec<ToolDefinition>> = LazyLock::new(|| {
    let mut definitions = tools::definitions();
    definitions.extend(own_tools());
    // The tools about MCP come last, just before those of the servers.
    definitions
        .sort_by_key(|tool| matches!(tool.kind(), ToolKind::McpManager | ToolKind::ToolSearch));
    definitions
});

/// Returns the definition of every tool that needs no MCP server.
pub(crate) fn built_in_tools() -> &'static [ToolDefinition] {
    &BUILT_IN_TOOLS
}

/// Returns those of the built-in tools that work in a workspace with or without a code index.
pub(crate) fn usable_tools(has_index: bool) -> Vec<ToolDefinition> {
    let mut definitions = built_in_tools().to_vec();
    definitions.retain(|tool| has_index || tool.name != tools::CODE_SEARCH);
    definitions
}

impl BuiltinDriver {
    pub fn new(services: Arc<Services>) -> Self {
        let conversation = Conversation {
            services,
            history: History::default(),
            briefing: Briefing::default(),
            unread: 0..0,
            run: 0,
            system_prompt: String::new(),
            model: None,
            offered_tools: ToolOffer::default(),
            surplus_percent: 0,
        };
        Self {
            conversation: Mutex::new(conversation),
        }
    }
}

impl Driver for BuiltinDriver {
    fn answer(
        self: Arc<Self>,
        assignment: Assignment,
        reporter: Reporter,
    ) -> BoxFuture<'static, Input> {
        Box::pin(async move {
            let request_id = assignment.request_id();
            let mut conversation = self.conversation.lock().await;

            match conversation.answer(&assignment, &reporter).await {
                Ok(input) => input,
                Err(failure) => Input::ModelFailed {
                    request: request_id,
                    partial: String::new(),
                    error: failure.message.clone(),
                    resets_at: failure
                        .resets_in()
                        .map_or(0, |wait| now() + wait.as_millis() as i64),
                },
            }
        })
    }

    fn window(&self) -> Option<Window> {
        match self.conversation.try_lock() {
            Ok(conversation) => Some(conversation.window()),
            Err(_) => Some(WINDOW_WHILE_BUSY),
        }
    }
}

impl Conversation {
    /// Gets the model's reply, or a summary of the history if the request does not fit.
    async fn answer(
        &mut self,
        assignment: &Assignment,
        reporter: &Reporter,
    ) -> Result<Input, Failure> {
        let mut report = |progress: Progress| reporter.progress(assignment.request_id(), progress);
        let role = Role {
            planning: assignment.request.planning,
            is_subagent: assignment.request.subagent.is_some(),
            has_plan: assignment.request.has_plan,
            sandbox: self.services.environment.sandbox.kind(),
        };
        self.read_new_events(assignment).await?;
        if self.run != assignment.request.run {
            self.start_run(assignment, role).await?;
        }

        let catalog = self.services.mcp.hub.catalog();
        let window = self.window();
        self.briefing
            .catch_up(
                &self.services,
                assignment,
                &mut self.history,
                window,
                reporter,
            )
            .await?;
        let model_name = self.model.as_ref().map_or("", Model::name);
        let mut suitable = usable_tools(self.services.indexes.is_on(&assignment.home));
        suitable.retain(|tool| tools::suits_model(tool, model_name));
        self.offered_tools.extend(
            role,
            window,
            &suitable,
            catalog.definitions(),
            self.history.activated(),
        );
        let request = Request {
            system: self.system_prompt.clone(),
            tools: self.offered_tools.tools.clone(),
            history: self.history.entries(window),
            effort: assignment.models.effort(),
            max_tokens: None,
            patience: assignment.patience,
        };

        let estimate = request_tokens(&request.system, &request.tools, &request.history);
        let size = estimate * (100 + self.surplus_percent) / 100;
        if assignment.compaction_focus.is_some() || self.needs_compaction(size, window) {
            return self.compact(assignment, size, report).await;
        }

        let mut reply = match &self.model {
            None => demo::reply(&request.history, role.planning, report).await,
            Some(model) => match model.complete(&request, &mut report).await {
                Ok(reply) => reply,
                Err(failure) if failure.is_overflow() && self.may_compact_again() => {
                    // Too many bytes say nothing about the window.
                    if failure.kind != FailureKind::TooManyBytes {
                        model.shrink_window(failure.stated_window.unwrap_or(size * 3 / 4));
                    }
                    return self.compact(assignment, size, report).await;
                }
                Err(failure) => return Err(failure),
            },
        };
        self.measure(&mut reply, estimate);

        let tools = intent::Tools {
            built_in: built_in_tools(),
            mcp: catalog.definitions(),
            folder: &assignment.request.folder,
        };
        intent::read_reply(&mut reply, tools);
        let labels = reply
            .calls()
            .map(|call| self.label(&call.as_meant(), &request.tools, &catalog))
            .collect();
        Ok(Input::Replied {
            request: assignment.request_id(),
            labels,
            reply,
        })
    }

    /// Brings the history up to the event that made the request.
    async fn read_new_events(&mut self, assignment: &Assignment) -> Result<(), Message> {
        let request = &assignment.request;
        let is_subagent = request.subagent.is_some();
        if is_subagent && self.unread.start == 0 {
            self.history = History::of(request.subagent.clone());
            self.unread.start = request.run;
        }
        self.unread.end = assignment.request_id();

        let attachments = if is_subagent {
            Attachments::Skip
        } else {
            Attachments::Load
        };
        read_history(
            &self.services.store,
            &assignment.session_id,
            &mut self.unread,
            attachments,
            |event| self.history.apply(event),
        )
        .await
        .map_err(|error| Message::from(&error))
    }

    /// Fixes the model and the system prompt for a whole run, and starts its tools afresh.
    async fn start_run(&mut self, assignment: &Assignment, role: Role) -> Result<(), Message> {
        self.model = if assignment.is_demo {
            None
        } else {
            let model = self
                .services
                .models
                .get(assignment.models.in_use(role.planning));
            Some(model.map_err(|refusal| refusal.to_message())?)
        };
        if let Some(model) = &self.model {
            model.ask_server().await;
        }
        if !role.planning {
            self.services.mcp.hub.warm_up().await;
        }

        let window = self.window();
        self.system_prompt = self
            .briefing
            .system_prompt(&self.services, assignment, role, window)
            .await?;
        self.run = assignment.request.run;
        self.offered_tools = ToolOffer::default();
        Ok(())
    }

    /// Says whether a request of `size` tokens is too large to send. Just after a compaction it may
    /// take more of the window, since another would gain little.
    fn needs_compaction(&self, size: usize, window: Window) -> bool {
        if self.history.compactions() == 0 {
            size > window.request() || self.history.has_too_many_images()
        } else {
            size > nearly_all_of(window)
        }
    }

    fn may_compact_again(&self) -> bool {
        self.history.compactions() < MAX_COMPACTIONS
    }

    /// Says what kind of tool a call is to and what it is about, for the rules and the transcript.
    fn label(&self, call: &Call, offered: &[ToolDefinition], catalog: &Catalog) -> CallLabel {
        let definition = built_in_tools()
            .iter()
            .chain(offered)
            .find(|tool| tool.name == call.name);
        let mcp_tool = catalog.find(&call.name);
        let kind = match definition {
            Some(definition) => definition.kind(),
            None if mcp_tool.is_some() => ToolKind::Mcp,
            None => ToolKind::default(),
        };
        let subject = tools::subject(kind, call).or_else(|| own_subject(kind, call));
        let server = mcp_tool.map(|tool| self.services.mcp.hub.fingerprint(&tool.server));

        CallLabel {
            kind,
            rules: definition.and_then(|definition| definition.rules),
            subject: subject.unwrap_or_default(),
            server: server.unwrap_or_default(),
        }
    }

    fn window(&self) -> Window {
        match &self.model {
            Some(model) => Window(model.window()),
            None => DEFAULT_WINDOW,
        }
    }

    /// Learns from the provider's count of tokens, and completes the reply's usage.
    fn measure(&mut self, reply: &mut Reply, estimate: usize) {
        let reported = reply.usage.unwrap_or_default();
        // A count far below the estimate is not believed: some servers cut a request short and say
        // nothing.
        let counted = reported.input as usize;
        let input = if counted > estimate / 2 {
            counted
        } else {
            estimate
        };

        let surplus = input.saturating_sub(estimate);
        self.surplus_percent = (surplus.saturating_mul(100) / estimate).min(MAX_SURPLUS_PERCENT);

        let context_tokens = input.saturating_add(reported.output as usize);
        reply.usage = Some(self.complete_usage(reported, context_tokens));
    }

    /// Adds how full the window is to what the provider has reported.
    fn complete_usage(&self, reported: Usage, context_tokens: usize) -> Usage {
        Usage {
            context: saturating_u32(context_tokens),
            window: saturating_u32(self.window().0),
            hidden: saturating_u32(self.offered_tools.hidden_tokens),
            ..reported
        }
    }
}

fn nearly_all_of(window: Window) -> usize {
    window.0 * 9 / 10
}

fn saturating_u32(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
