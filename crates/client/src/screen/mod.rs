//! Builds what the open session looks like: the host's word, with this client's unanswered
//! commands laid over it.

mod optimistic;
mod rows;

use std::sync::Arc;

use protocol::{
    Activity, AgentInfo, Command, CommandOutput, Contract, Instructions, Job, LandingState,
    ModelChoice, Pause, Permissions, Plan, PlanStatus, Refusal, SessionState, SessionStatus,
    SessionWorktree, Span, TaskList, Terms, Translation, Usage,
};

use crate::client::Client;
use crate::overlay::{CardStatus, card_status};
use crate::row::{AskCard, Body, Message, PlanCard, ReplyRow, Row};

/// Whether there is a session to show.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Loading {
    #[default]
    Waiting,
    Done,
    /// The host cannot read the session.
    Failed(Refusal),
}

/// All that is drawn of the open session. The fields that have no comment are those of
/// [`SessionState`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Screen {
    pub loading: Loading,
    pub title: String,
    pub workspace: String,
    pub worktree: Option<SessionWorktree>,
    /// The folder whose stored grants hold here.
    pub home: String,
    pub pinned: bool,
    pub archived: bool,
    pub unread: bool,
    /// The last lines of each shell command that is running.
    pub outputs: Vec<CommandOutput>,
    pub demo: bool,
    pub agent: Option<AgentInfo>,
    /// The agent that was asked for, until the host has created the session.
    pub awaited_agent: Option<String>,
    pub status: SessionStatus,
    pub run: u64,
    pub plan_mode: bool,
    pub permissions: Permissions,
    /// The transcript, which ends with the streaming reply and the pending steers.
    pub rows: Vec<Row>,
    /// The oldest loaded event, if there are older ones.
    pub older_than: Option<u64>,
    /// The messages that wait for a turn of their own.
    pub queue: Vec<Message>,
    /// The plan whose card has buttons.
    pub open_plan: Option<PlanCard>,
    /// The revision before `open_plan`, if that is loaded.
    pub earlier_terms: Option<Arc<Terms>>,
    /// The plan that a message typed now would answer.
    pub answerable_plan: Option<Arc<str>>,
    /// The approvals and questions whose cards have buttons. They are among `rows` too.
    pub open_asks: Vec<AskCard>,
    /// The question that a message typed now would answer.
    pub answerable_question: Option<Arc<str>>,
    pub tasks: Option<Arc<TaskList>>,
    pub contract: Option<Contract>,
    pub landing: LandingState,
    /// The span from the session's first checkpoint to its newest.
    pub span: Option<Span>,
    /// Whether a rewind, a Continue, a landing or a change to the worktree is on its way to the host.
    pub is_acting: bool,
    /// The checks whose waivers are on their way to the host.
    pub waiving: Vec<String>,
    pub pause: Option<Pause>,
    pub jobs: Vec<Job>,
    /// This is set while the model is being asked again, and has not answered yet.
    pub retry: Option<Retry>,
    /// What the model is doing in the request that is in flight.
    pub activity: Activity,
    pub models: ModelChoice,
    pub usage: Option<Usage>,
    pub instructions: Option<Instructions>,
    /// Whether a compaction has been asked for, and waits for the next request.
    pub is_compaction_due: bool,
    /// Whether a Stop for the active run is on its way to the host.
    pub is_stopping: bool,
}

/// A rewind can take back the event that ended a set-up command, and leave the one that began it.
fn end_set_up_row(state: &SessionState, rows: &mut [Row]) {
    let set_up = state.worktree.as_ref().and_then(|it| it.set_up.as_ref());
    let Some(ended) = set_up.filter(|set_up| !set_up.is_running()) else {
        return;
    };
    for row in rows {
        if matches!(&row.body, Body::SetUp(shown) if shown.is_running()) {
            row.body = Body::SetUp(Arc::new(ended.clone()));
        }
    }
}

/// Another attempt at a request to the model.
#[derive(Clone, Debug, PartialEq)]
pub struct Retry {
    pub attempt: u32,
    /// Why the attempt before it failed, in English.
    pub cause: String,
    pub cause_translation: Option<Translation>,
    /// How long until it starts, counted from when this client heard of it.
    pub wait_ms: u32,
}

impl Client {
    /// Builds the screen of the open session. Each stage appends its rows below the last one's.
    pub fn screen(&self) -> Screen {
        let mut state = SessionState::default();
        let mut screen = Screen::default();
        if let Some(view) = &self.view {
            state = view.state.clone();
            screen.loading = Loading::Done;
            screen.rows = self.transcript_rows(view);
            screen.older_than = view.older_than();
            screen.outputs = view.outputs.clone();
        }
        if let Some(refusal) = &self.unavailable {
            screen.loading = Loading::Failed(refusal.clone());
        }

        end_set_up_row(&state, &mut screen.rows);
        self.show_open_plan(&state, &mut screen);
        self.show_waiting_asks(&state, &mut screen);
        self.show_streaming_reply(&mut screen);
        self.show_outbox(&mut state, &mut screen);
        self.show_inbox(&state, &mut screen);
        screen.with_state(state)
    }

    fn show_open_plan(&self, state: &SessionState, screen: &mut Screen) {
        let Some(plan) = &state.plan else { return };
        let card = self.plan_card(plan);
        if !card.status.is_open() {
            return;
        }

        if card.revision > 1 {
            screen.earlier_terms = terms_before(card.revision, &screen.rows);
        }
        if card.status == CardStatus::Pending {
            screen.answerable_plan = Some(card.id.clone());
        }
        screen.open_plan = Some(card);
    }

    fn show_waiting_asks(&self, state: &SessionState, screen: &mut Screen) {
        for ask in &state.asks {
            let settlement = self.overlay.settlement(ask.id(), self.own_commands());
            let card = AskCard::new(ask, card_status(PlanStatus::Pending, settlement));

            // What is typed for the model must never go to an MCP server.
            let is_from_model = ask.question().is_some() && ask.form().is_none();
            let is_answerable = is_from_model && card.status == CardStatus::Pending;
            if is_answerable && screen.answerable_question.is_none() {
                screen.answerable_question = Some(ask.id().into());
            }
            if card.status.is_open() {
                screen.open_asks.push(card.clone());
            }
            screen.rows.push(card.into());
        }
    }

    fn show_streaming_reply(&self, screen: &mut Screen) {
        let Some(partial) = self.partial() else {
            return;
        };
        screen.activity = partial.activity();

        let has_text = !partial.text.is_empty();
        if has_text {
            let reply = ReplyRow {
                step: partial.step,
                attempt: partial.attempt,
                ..ReplyRow::default()
            };
            screen.rows.push(reply.into());
        }

        let is_answering = has_text || partial.activity() == Activity::Thinking;
        if partial.attempt > 0 && !is_answering {
            screen.retry = Some(Retry {
                attempt: partial.attempt,
                cause: partial.retry_cause.clone(),
                cause_translation: partial.retry_cause_translation.clone(),
                wait_ms: partial.retry_in_ms,
            });
        }
    }

    /// Makes a plan's card, with the overlay merged into it.
    fn plan_card(&self, plan: &Plan) -> PlanCard {
        let mut card = PlanCard::of(plan);
        let settlement = self.overlay.settlement(plan.id(), self.own_commands());
        card.status = card_status(plan.status(), settlement);

        // The edits that are on their way are what will run.
        if let Some(terms) = self.own_commands().filter_map(edited_terms).last() {
            card.show_edited(terms);
        }
        card
    }

    /// Returns the open session's commands that are still in the outbox.
    fn own_commands(&self) -> impl Iterator<Item = &Command> {
        self.outbox.of(&self.session_id).map(|entry| &entry.command)
    }
}

impl Screen {
    /// Says whether `shown` shows the newest run of a live worktree's set-up command.
    pub fn is_newest_set_up(&self, shown: &Arc<protocol::SetUp>) -> bool {
        let newest = self.rows.iter().rev().find_map(|row| match &row.body {
            Body::SetUp(set_up) => Some(set_up),
            _ => None,
        });
        let is_live = self.worktree.as_ref().is_some_and(|tree| !tree.is_removed);
        is_live && newest == Some(shown)
    }

    /// Fills in the fields that come straight from the session's state.
    fn with_state(self, state: SessionState) -> Self {
        Self {
            status: state.status(),
            permissions: state.permissions(),
            home: state.home().to_owned(),
            is_compaction_due: state.compaction_due.is_some(),
            title: state.title,
            workspace: state.workspace,
            worktree: state.worktree,
            pinned: state.pinned,
            archived: state.archived,
            unread: state.unread,
            demo: state.demo,
            agent: state.agent,
            run: state.run,
            plan_mode: state.plan_mode,
            tasks: state.tasks.map(Arc::new),
            contract: state.contract,
            landing: state.landing.unwrap_or_default(),
            span: state.span,
            pause: state.pause,
            jobs: state.jobs,
            models: state.models.unwrap_or_default(),
            usage: state.usage,
            instructions: state.instructions.clone(),
            ..self
        }
    }
}

/// Returns the terms of the newest loaded plan whose revision is below this one.
fn terms_before(revision: u32, rows: &[Row]) -> Option<Arc<Terms>> {
    rows.iter().rev().find_map(|row| match &row.body {
        Body::Plan(card) if card.revision < revision => Some(card.terms.clone()),
        _ => None,
    })
}

fn edited_terms(command: &Command) -> Option<&Terms> {
    command.action.as_ref()?.review()?.edited.as_ref()
}
