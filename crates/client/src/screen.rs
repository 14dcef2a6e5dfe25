//! What the open session looks like: the host's word, with this client's unanswered commands laid over it.

use std::sync::Arc;

use protocol::command::Action;
use protocol::event::Kind;
use protocol::send_message::Answers;
use protocol::{
    Activity, AgentInfo, Ask, Attachment, CommandOutput, Contract, Event, InboxItem, Job,
    ModelChoice, Organize, Pause, Permissions, Placement, Plan, PlanStatus, Refusal, SessionState,
    SessionStatus, SessionWorktree, Span, TaskList, Terms, Usage,
};

use crate::client::Client;
use crate::outbox::{Entry, Stage};
use crate::overlay::{CardStatus, card_status};
use crate::row::{AskCard, Body, Delivery, Message, PlanCard, ReplyRow, Row};
use crate::transcript::{card, message};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Loading {
    #[default]
    Waiting,
    Done,
    Failed(Refusal),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Screen {
    pub loading: Loading,
    pub title: String,
    pub workspace: String,
    pub worktree: Option<SessionWorktree>,
    /// The folder whose standing grants hold here.
    pub home: String,
    pub pinned: bool,
    pub archived: bool,
    pub unread: bool,
    /// Of the commands that are running.
    pub outputs: Vec<CommandOutput>,
    pub demo: bool,
    pub agent: Option<AgentInfo>,
    /// The agent that was asked for, until the host has created the session.
    pub awaited_agent: Option<String>,
    pub status: SessionStatus,
    pub run: u64,
    pub plan_mode: bool,
    pub permissions: Permissions,
    /// Ends with the streaming reply and pending steers.
    pub rows: Vec<Row>,
    /// The oldest loaded event, if there are older ones.
    pub older_than: Option<u64>,
    pub queue: Vec<Message>,
    /// The plan whose card has buttons.
    pub open_plan: Option<PlanCard>,
    /// The revision before it, if that is loaded.
    pub earlier_terms: Option<Arc<Terms>>,
    /// The plan that a message typed now would answer.
    pub answerable_plan: Option<Arc<str>>,
    /// The approvals and questions whose cards have buttons. They are among `rows` too.
    pub open_asks: Vec<AskCard>,
    /// The question that a message typed now would answer.
    pub answerable_question: Option<Arc<str>>,
    pub tasks: Option<Arc<TaskList>>,
    pub contract: Option<Contract>,
    /// From the session's first checkpoint to its newest.
    pub span: Option<Span>,
    /// A rewind, a Continue or a change to the worktree is on its way to the host.
    pub is_acting: bool,
    pub pause: Option<Pause>,
    pub jobs: Vec<Job>,
    /// While the model is being asked again, and has not answered yet.
    pub retry: Option<Retry>,
    pub activity: Activity,
    pub models: ModelChoice,
    pub usage: Option<Usage>,
    /// A compaction has been asked for, and waits for the next request.
    pub is_compaction_due: bool,
    pub is_stopping: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Retry {
    pub attempt: u32,
    pub cause: String,
    /// From when this client heard of it.
    pub wait_ms: u32,
}

impl Client {
    pub fn screen(&self) -> Screen {
        let mut state = self
            .view
            .as_ref()
            .map(|view| view.state.clone())
            .unwrap_or_default();
        let mut screen = Screen {
            loading: match (&self.unavailable, &self.view) {
                (Some(refusal), _) => Loading::Failed(refusal.clone()),
                (None, Some(_)) => Loading::Done,
                (None, None) => Loading::Waiting,
            },
            rows: self.settled_rows(&state),
            older_than: self.view.as_ref().and_then(|view| view.older_than()),
            outputs: self
                .view
                .as_ref()
                .map(|view| view.outputs.clone())
                .unwrap_or_default(),
            open_plan: state
                .plan
                .as_ref()
                .map(|plan| self.card(plan))
                .filter(|card| card.status.is_open()),
            ..Screen::default()
        };
        let revision = screen.open_plan.as_ref().map_or(0, |card| card.revision);
        screen.earlier_terms = screen
            .rows
            .iter()
            .rev()
            .filter(|_| revision > 1)
            .find_map(|row| match &row.body {
                Body::Plan(card) if card.revision < revision => Some(card.terms.clone()),
                _ => None,
            });
        screen.answerable_plan = screen
            .open_plan
            .as_ref()
            .filter(|card| card.status == CardStatus::Pending)
            .map(|card| card.id.clone());
        let asks: Vec<AskCard> = state.asks.iter().map(|ask| self.ask_card(ask)).collect();
        screen.open_asks = asks
            .iter()
            .filter(|card| card.status.is_open())
            .cloned()
            .collect();
        let question = asks
            .iter()
            .find(|card| card.ask.question().is_some() && card.status == CardStatus::Pending);
        screen.answerable_question = question.map(|card| card.ask.id().into());
        screen.rows.extend(asks.into_iter().map(Row::from));
        if let Some(partial) = self.partial() {
            let retry = Retry {
                attempt: partial.attempt,
                cause: partial.retry_cause.clone(),
                wait_ms: partial.retry_in_ms,
            };
            let is_answering = !partial.text.is_empty() || partial.activity() == Activity::Thinking;
            (screen.retry, screen.activity) = (
                (partial.attempt > 0 && !is_answering).then_some(retry),
                partial.activity(),
            );
            screen.rows.extend((!partial.text.is_empty()).then(|| {
                ReplyRow {
                    step: partial.step,
                    attempt: partial.attempt,
                    ..ReplyRow::default()
                }
                .into()
            }));
        }

        let mut is_free = matches!(state.status(), SessionStatus::Idle | SessionStatus::Paused);
        for entry in self
            .outbox
            .of(&self.session_id)
            .filter(|entry| !self.has_arrived(entry, &state))
            .collect::<Vec<&Entry>>()
        {
            anticipate(entry, &mut state, &mut screen, &mut is_free);
        }
        for item in state.inbox.iter().filter(|item| item.is_from_user()) {
            let entry = self
                .outbox
                .of(&self.session_id)
                .find(|entry| entry.command.id == item.id);
            let waiting = message(item, entry.map_or(Delivery::OnHost, delivery));
            if waiting.is_steer {
                screen.rows.push(waiting.into())
            } else {
                screen.queue.push(waiting)
            }
        }
        (screen.status, screen.permissions) = (state.status(), state.permissions());
        (screen.models, screen.usage) = (state.models.take().unwrap_or_default(), state.usage);
        screen.agent = state.agent.take();
        screen.is_compaction_due = state.compaction_due.is_some();
        (screen.pinned, screen.archived, screen.unread) =
            (state.pinned, state.archived, state.unread);
        (screen.home, screen.worktree) = (state.home().to_owned(), state.worktree.take());
        let SessionState {
            title,
            workspace,
            demo,
            run,
            plan_mode,
            tasks,
            contract,
            span,
            pause,
            jobs,
            ..
        } = state;
        Screen {
            title,
            workspace,
            demo,
            run,
            plan_mode,
            tasks: tasks.map(Arc::new),
            contract,
            span,
            pause,
            jobs,
            ..screen
        }
    }

    /// The transcript, with the overlay merged into the open plan's card. Approvals and questions that wait are left
    /// out: they go last, whatever has happened since they were asked.
    fn settled_rows(&self, state: &SessionState) -> Vec<Row> {
        let mut open_card = state
            .plan
            .as_ref()
            .filter(|plan| !plan.status().is_settled())
            .map(|plan| self.card(plan));
        let mut rows = self
            .view
            .as_ref()
            .map(|view| view.newest.transcript.folded_rows())
            .unwrap_or_default();
        let excerpt = self.view.as_ref().and_then(|view| view.excerpt.as_ref());
        if let Some(mut earlier) = excerpt.map(|excerpt| excerpt.transcript.folded_rows()) {
            earlier.retain(|row| rows.iter().all(|later| later.key != row.key));
            earlier.push(Row {
                key: "gap".into(),
                body: Body::Gap,
            });
            rows.splice(..0, earlier);
        }
        if let Some(index) = rows
            .iter()
            .position(|row| row.body.sequence() >= self.hit)
            .filter(|_| self.hit != 0 && !self.is_seeking)
        {
            rows.insert(
                index,
                Row {
                    key: format!("hit {}", self.hit).into(),
                    body: Body::Hit,
                },
            );
        }
        rows.retain(|row| !matches!(&row.body, Body::Ask(card) if card.settled.is_none()));
        for row in &mut rows {
            match &mut row.body {
                Body::Reply(reply) => reply.can_become_plan = reply.step == state.offered_step,
                Body::Plan(card) => {
                    if let Some(open) = open_card.take_if(|open| open.id == card.id) {
                        *card = open;
                    }
                }
                _ => {}
            }
        }
        // It is older than the loaded pages, and can still be decided.
        if let Some(card) = open_card {
            rows.insert(0, card.into());
        }
        rows
    }

    fn card(&self, plan: &Plan) -> PlanCard {
        let outbox = self.outbox.of(&self.session_id).map(|entry| &entry.command);
        let mut card = PlanCard {
            status: card_status(
                plan.status(),
                self.overlay.settlement(plan.id(), outbox.clone()),
            ),
            ..card(plan)
        };
        // What is on its way is what will run.
        if let Some(terms) = outbox
            .filter_map(|command| command.action.as_ref()?.review()?.edited.clone())
            .last()
        {
            (card.terms, card.is_edited) = (Arc::new(terms), true);
        }
        card
    }

    fn ask_card(&self, ask: &Ask) -> AskCard {
        let outbox = self.outbox.of(&self.session_id).map(|entry| &entry.command);
        let status = card_status(
            PlanStatus::Pending,
            self.overlay.settlement(ask.id(), outbox),
        );
        AskCard {
            ask: Arc::new(ask.clone()),
            status,
            settled: None,
        }
    }

    /// A command's events can come before its receipt.
    fn has_arrived(&self, entry: &Entry, state: &SessionState) -> bool {
        let id = &entry.command.id;
        state.item(id).is_some()
            || self
                .view
                .as_ref()
                .is_some_and(|view| view.newest.transcript.has_arrived(id))
    }
}

/// Shows a command where it will most likely end up. The host's events have the last word.
fn anticipate(entry: &Entry, state: &mut SessionState, screen: &mut Screen, is_free: &mut bool) {
    let id = &entry.command.id;
    let named = |attachment: &Attachment| Attachment {
        data: Default::default(),
        ..attachment.clone()
    };
    let attachments: Vec<Attachment> = entry.command.attachments().iter().map(named).collect();
    let mut echo = |text: &str| {
        screen.rows.push(
            Message {
                attachments: attachments.clone(),
                ..Message::new(id, text, delivery(entry))
            }
            .into(),
        )
    };
    let kind = match &entry.command.action {
        Some(Action::Create(create)) if state.sequence == 0 => {
            (state.workspace, state.demo, state.plan_mode) =
                (create.workspace.clone(), create.demo, create.plan_mode);
            (state.permissions, state.models) = (create.permissions, create.models.clone());
            screen.awaited_agent = (!create.demo).then(|| create.agent.clone());
            return screen.loading = Loading::Done;
        }
        Some(Action::Send(sent)) => {
            state.plan_mode |= sent.plan_mode;
            if std::mem::take(is_free) || matches!(sent.answers, Some(Answers::PlanId(_))) {
                echo(&sent.text);
                // A second message must not answer the plan that the first is about to settle.
                return screen.answerable_plan = None;
            }
            let placement = if sent.steer {
                Placement::Steering
            } else {
                Placement::Queued
            };
            Kind::ItemAdded(InboxItem {
                id: id.clone(),
                text: sent.text.clone(),
                placement: placement.into(),
                attachments,
                ..InboxItem::default()
            })
        }
        // After a reload with no connection the plan's text is not here, but the decision must still show.
        Some(Action::DecidePlan(decision)) if state.sequence == 0 => {
            let (id, status) = (
                decision.plan_id.as_str().into(),
                CardStatus::Sending(decision.decision()),
            );
            return screen.rows.push(
                PlanCard {
                    id,
                    status,
                    ..card(&Plan::default())
                }
                .into(),
            );
        }
        Some(Action::DecidePlan(decision)) if !decision.input.trim().is_empty() => {
            return echo(&decision.input);
        }
        Some(Action::DecideAsk(decision)) if !decision.input.trim().is_empty() => {
            return echo(&decision.input);
        }
        Some(Action::Rewind(_) | Action::ContinuePlan(_) | Action::ChangeWorktree(_)) => {
            return screen.is_acting = true;
        }
        Some(Action::Organize(request)) => {
            request
                .title
                .iter()
                .for_each(|title| state.title.clone_from(title));
            Kind::Organized(Organize {
                title: None,
                ..*request
            })
        }
        Some(Action::SetModel(models)) => Kind::ModelSet(models.clone()),
        Some(Action::ScheduleResume(schedule)) => Kind::ResumeScheduled(*schedule),
        Some(Action::SetPermissions(set)) => Kind::PermissionsSet(*set),
        Some(Action::Stop(stop)) => return screen.is_stopping |= stop.run == state.run,
        Some(Action::SetPlanMode(mode)) => {
            screen.answerable_plan.take_if(|_| !mode.enabled);
            Kind::PlanModeSet(*mode)
        }
        Some(Action::Edit(edit)) => Kind::ItemEdited(edit.clone()),
        Some(Action::Move(moved)) => Kind::ItemMoved(moved.clone()),
        Some(Action::Withdraw(withdrawn)) => Kind::ItemWithdrawn(withdrawn.clone()),
        Some(Action::Steer(steered)) => Kind::ItemsSteered(steered.clone()),
        _ => return,
    };
    state.apply(&Event {
        sequence: state.sequence,
        kind: Some(kind),
        ..Event::default()
    });
}

fn delivery(entry: &Entry) -> Delivery {
    match entry.stage {
        Stage::Saving => Delivery::Saving,
        Stage::Saved | Stage::Sent => Delivery::OnDevice,
        Stage::Accepted(_) => Delivery::OnHost,
    }
}
