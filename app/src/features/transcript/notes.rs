//! The small rows of a transcript: folded text, warnings, and the end of a run that was cut off.

use std::sync::Arc;

use client::{Aside, Client, Screen};
use icondata_lu::{LuCircleStop, LuSearch, LuTriangleAlert};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{Amendment, Rights, RunOutcome, SendMessage, Uncovered, Warned};

use crate::state::use_app;
use crate::text::format::{path_list, thousands};
use crate::text::{from_host, t};
use crate::ui::{Button, Fold, Icon, LabelledIcon};

/// Text that a script, and not the user, gave to the model.
#[component]
pub fn ContextFold(source: Arc<str>, text: Arc<str>) -> impl IntoView {
    let summary =
        move || view! { <span class="clip">{t!("context-from", source = &*source)}</span> };

    view! {
        <Fold summary>
            <pre class="output">{text.to_string()}</pre>
        </Fold>
    }
}

/// The model's reasoning, or the summary of a compaction.
#[component]
pub fn AsideFold(aside: Memo<Aside>) -> impl IntoView {
    let compacted = aside.read_untracked().compacted;
    let title = move || match compacted {
        Some((before, after)) => t!(
            "compacted",
            before = thousands(before.into()),
            after = thousands(after.into())
        ),
        None => t!("reasoning"),
    };

    view! {
        <Fold summary=move || view! { <span class="clip">{title()}</span> }>
            <AsideText aside />
        </Fold>
    }
}

/// Fetches the text of an aside, which the host sends only when it is asked for.
#[component]
fn AsideText(aside: Memo<Aside>) -> impl IntoView {
    let app = use_app();
    Effect::new(move || {
        let Aside { sequence, text, .. } = aside.get();
        if text.is_none() && app.is_online() {
            app.update_client(|client| client.load_detail(sequence));
        }
    });
    let text = move || match aside.get().text {
        Some(text) => text.to_string(),
        None => t!("loading"),
    };

    view! { <p class="aside old-plan">{text}</p> }
}

/// Says why a run ended before it was finished.
#[component]
pub fn CutOffNote(outcome: RunOutcome, #[prop(into)] error: Signal<String>) -> impl IntoView {
    let has_outside_agent = use_app().screen.read_untracked().abilities().runs_tools;
    let icon = match outcome {
        RunOutcome::Stopped | RunOutcome::Finished => LuCircleStop,
        _ => LuTriangleAlert,
    };
    let text = move || match outcome {
        // An outside agent's error names the agent, and says all that there is to say.
        RunOutcome::Failed if has_outside_agent => String::new(),
        RunOutcome::Failed => t!("run-failed"),
        RunOutcome::Interrupted => t!("run-interrupted"),
        RunOutcome::Looping => t!("run-looping"),
        RunOutcome::Stopped | RunOutcome::Finished => t!("run-stopped"),
    };

    view! {
        <p class="note" class:bad=outcome == RunOutcome::Failed>
            <Icon icon />
            <span class="wrap">{text} " " {error}</span>
        </p>
    }
}

/// After Stop, offers to send the message that most often follows it.
#[component]
pub fn ContinueButton() -> impl IntoView {
    let app = use_app();
    let can_continue = app.select(Screen::can_continue_stopped_turn);
    let send = move || {
        app.submit(Action::Send(SendMessage {
            text: t!("continue-message"),
            ..SendMessage::default()
        }));
    };

    view! {
        <Show when=move || can_continue.get() && app.has_rights(Rights::Approve)>
            <div class="row">
                <Button class="plain" label=move || t!("continue-turn") on_click=send />
            </div>
        </Show>
    }
}

/// Names files that changed outside the plan, where that only had to be noted.
#[component]
pub fn StrayedNote(amendment: Arc<Amendment>) -> impl IntoView {
    let text = move || {
        let paths = path_list(
            &amendment.paths,
            amendment.paths.len() + amendment.omitted as usize,
        );
        if amendment.while_planning {
            t!("job-wrote", paths = paths)
        } else {
            t!("changed-outside-plan", paths = paths)
        }
    };

    view! { <Notice text /> }
}

/// Names files that checkpoints leave out, or says why there are no checkpoints at all.
#[component]
pub fn UncoveredNote(uncovered: Arc<Uncovered>) -> impl IntoView {
    let text = move || {
        if uncovered.error.is_empty() {
            t!(
                "not-in-checkpoints",
                paths = path_list(&uncovered.files, uncovered.count as usize)
            )
        } else {
            t!(
                "no-checkpoints",
                cause = from_host(&uncovered.error, &uncovered.error_translation)
            )
        }
    };

    view! { <Notice text /> }
}

/// Something about an outside agent or a model that the host tells only the user.
#[component]
pub fn WarningNote(warned: Arc<Warned>) -> impl IntoView {
    let text = move || from_host(&warned.text, &warned.text_translation);

    view! { <Notice text /> }
}

#[component]
fn Notice(#[prop(into)] text: Signal<String>) -> impl IntoView {
    view! {
        <p class="note">
            <LabelledIcon class="row wait" label=move || t!("notice")>
                <Icon icon=LuTriangleAlert />
            </LabelledIcon>
            <span class="wrap">{text}</span>
        </p>
    }
}

/// Marks the next row as the one that a search led to.
#[component]
pub fn SearchHit() -> impl IntoView {
    view! {
        <p id="hit" class="row caption accent">
            <Icon icon=LuSearch />
            {move || t!("search-hit")}
        </p>
    }
}

/// The button in the gap between the rows around a search's hit and the newest ones.
#[component]
pub fn LoadLater() -> impl IntoView {
    let app = use_app();

    view! {
        <Button
            class="plain older"
            label=move || t!("load-later")
            on_click=move || app.update_client(Client::load_later)
        />
    }
}
