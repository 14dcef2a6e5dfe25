//! The cards of approvals and questions: open for a decision, or folded to one line once settled.
//!
//! Each kind of card has a file, with a component for its text and one for its buttons.
//! [`AskKind`] chooses between them.

mod amendment;
mod approval;
mod connection;
mod form;
mod job;
mod question;
mod request;
mod settled;

use std::sync::Arc;

use client::ask::amends_plan;
use client::{AskCard, CardStatus};
use icondata_lu::LuClock;
use leptos::html::Div;
use leptos::prelude::*;
use protocol::{Ask, Rights};

use self::amendment::{AmendmentActions, AmendmentText};
use self::approval::{ApprovalActions, ApprovalText};
use self::connection::ConnectionText;
use self::form::{FormActions, FormText};
use self::job::{JobActions, JobText};
use self::question::{QuestionActions, QuestionText};
use self::request::RequestText;
use self::settled::SettledAsk;
use crate::browser;
use crate::state::{use_app, use_page};
use crate::text::t;
use crate::ui::{Button, Icon, track_out_of_sight};

/// What a card asks for.
#[derive(Clone, Copy, PartialEq)]
enum AskKind {
    Question,
    /// Whether to end a job that has more access than its session now gives.
    Job,
    /// Whether to keep changes that have already been made.
    Amendment,
    /// Whether to allow something that has not happened yet.
    Approval,
}

impl AskKind {
    fn of(ask: &Ask) -> Self {
        let has_happened = ask
            .amendment()
            .is_some_and(|amendment| amendment.span.is_some());
        if ask.question().is_some() {
            Self::Question
        } else if ask.job_id().is_some() {
            Self::Job
        } else if has_happened || ask.is_plan_mode_violation() {
            Self::Amendment
        } else {
            Self::Approval
        }
    }

    /// Says what a card of this kind waits for.
    fn need(self) -> String {
        match self {
            Self::Question => t!("needs-answer"),
            _ => t!("needs-approval"),
        }
    }
}

/// The transcript's row for an approval or a question.
#[component]
pub fn AskRow(card: Memo<AskCard>) -> impl IntoView {
    let settled = Memo::new(move |_| Some(card.get()).filter(|card| !card.status.is_open()));

    view! {
        <ShowLet some=settled fallback=move || view! { <OpenAsk card /> } let:card>
            <SettledAsk card />
        </ShowLet>
    }
}

#[component]
fn OpenAsk(card: Memo<AskCard>) -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let ask = card.get_untracked().ask;
    let kind = AskKind::of(&ask);
    let is_sending = Memo::new(move |_| card.read().status != CardStatus::Pending);

    // The bar leads to the oldest card, so only that one says whether its buttons are in sight.
    let actions = NodeRef::<Div>::new();
    let are_actions_out_of_sight = RwSignal::new(false);
    track_out_of_sight(actions, are_actions_out_of_sight);
    let id = ask.id().to_owned();
    Effect::new(move || {
        let is_oldest = app
            .screen
            .read()
            .open_asks
            .first()
            .is_some_and(|oldest| oldest.ask.id() == id);
        if is_oldest {
            page.out_of_sight
                .ask_actions
                .set(are_actions_out_of_sight.get() && !is_sending.get());
        }
    });

    let subagent = StoredValue::new(ask.subagent.clone());
    let ask = StoredValue::new(ask);
    let waiting_pill = move || {
        view! { <span class="pill wait"><span class="dot"></span> {move || kind.need()}</span> }
    };

    view! {
        // A card may be long, and its top says what is asked and by whom.
        <article
            class="card ask opens-at-top"
            tabindex="-1"
            aria-label=move || card_name(&ask.read_value())
        >
            <div class="row">
                <Show when=move || is_sending.get() fallback=waiting_pill>
                    <span class="pill accent"><Icon icon=LuClock /> {move || t!("sending")}</span>
                </Show>
                <Show when=move || !subagent.read_value().is_empty()>
                    <small class="clip">
                        {move || t!("from-subagent", name = subagent.get_value())}
                    </small>
                </Show>
            </div>
            <fieldset role="none" disabled=is_sending>
                <AskText ask=ask.get_value() is_open=true />
                <div node_ref=actions>
                    <AskActions ask=ask.get_value() />
                </div>
            </fieldset>
        </article>
    }
}

fn card_name(ask: &Ask) -> String {
    match AskKind::of(ask) {
        AskKind::Question => t!("question"),
        AskKind::Job => t!("approval"),
        _ if ask.is_plan_mode_violation() => t!("ask-plan-mode-violation"),
        _ if amends_plan(ask) => t!("amendment"),
        _ if ask.connection().is_some() => t!("connection"),
        _ => t!("approval"),
    }
}

/// What a card says, whether it is open or settled.
#[component]
fn AskText(ask: Arc<Ask>, is_open: bool) -> impl IntoView {
    if let Some(form) = ask.form().cloned() {
        return view! { <FormText form /> }.into_any();
    }
    if let Some(question) = ask.question().cloned() {
        return view! { <QuestionText question /> }.into_any();
    }
    let Some(approval) = ask.approval().cloned() else {
        return view! { <p>{move || t!("unknown-event")}</p> }.into_any();
    };

    if let Some(connection) = approval.connection {
        let name = ask.call.clone().unwrap_or_default().name;
        return view! { <ConnectionText connection name lasts=approval.lasts is_open /> }
            .into_any();
    }
    if let Some(request) = approval.request {
        let ask_id = ask.id().to_owned();
        return view! { <RequestText ask_id request reason=approval.reason is_open /> }.into_any();
    }

    match approval.amendment {
        Some(amendment) if amendment.span.is_some() => {
            view! { <AmendmentText amendment /> }.into_any()
        }
        _ if ask.job_id().is_some() => view! { <JobText approval /> }.into_any(),
        _ => {
            let tool = ask.call.clone().unwrap_or_default().kind();
            view! { <ApprovalText approval tool /> }.into_any()
        }
    }
}

#[component]
fn AskActions(ask: Arc<Ask>) -> impl IntoView {
    match AskKind::of(&ask) {
        AskKind::Question if ask.form().is_some() => view! { <FormActions ask /> }.into_any(),
        AskKind::Question => view! { <QuestionActions ask /> }.into_any(),
        AskKind::Job => view! { <JobActions ask /> }.into_any(),
        AskKind::Amendment => view! { <AmendmentActions ask /> }.into_any(),
        AskKind::Approval => view! { <ApprovalActions ask /> }.into_any(),
    }
}

/// Leads to a card whose buttons have scrolled away. Nothing can be allowed without its card in
/// sight.
#[component]
pub fn AskBar() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let oldest = app.select(|screen| screen.open_asks.first().map(|card| AskKind::of(&card.ask)));
    let is_shown = move || {
        page.out_of_sight.ask_actions.get()
            && oldest.get().is_some()
            && app.has_rights(Rights::Approve)
    };

    view! {
        <Show when=is_shown>
            <div class="row plan-bar ask-bar">
                <span class="row wait">
                    <span class="dot"></span>
                    {move || oldest.get().map(AskKind::need)}
                </span>
                <Button
                    class="plain"
                    label=move || t!("show")
                    on_click=|| browser::scroll_to_end_of(".card.ask")
                />
            </div>
        </Show>
    }
}
