//! The Changes panel, which shows the diff of a step, a turn or the whole session.

use client::markdown::to_text;
use icondata_lu::{LuFileDiff, LuHistory, LuX};
use leptos::prelude::*;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::rewind::Target;
use protocol::{FileChange, Rewind, Rights, Span, Turn};

use super::comment::{Commenting, UnsentComments};
use super::review_list::{ReviewList, SeenCount};
use crate::browser;
use crate::features::place::PlaceLabel;
use crate::state::{App, ChangesScope, RewindRequest, use_app, use_page};
use crate::text::t;
use crate::ui::{Button, Icon, IconButton, LineCounts, Select, SelectOption, track_layer};

/// The value of the option for [`ChangesScope::Span`]. No turn or step has this sequence number.
const SPAN_OPTION: &str = "0";

/// A turn or a step, whose changes can be shown and rewound.
#[derive(Clone, PartialEq)]
struct Point {
    sequence: u64,
    name: String,
    span: Option<Span>,
    is_turn: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct LineTotals {
    added: u32,
    removed: u32,
}

/// The header's button that toggles the panel. It shows once the session has changed a file.
#[component]
pub fn ChangesButton() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let span = app.select(|screen| screen.span.clone().filter(|span| !span.is_empty()));
    let inspection = app.inspect(move || span.get().map(Query::Changes));
    let totals = Memo::new(move |_| {
        let files = inspection.changes()?.files;
        if files.is_empty() {
            return None;
        }
        Some(LineTotals {
            added: files.iter().map(|file| file.lines_added).sum(),
            removed: files.iter().map(|file| file.lines_removed).sum(),
        })
    });

    view! {
        <Show when=move || totals.read().is_some()>
            <button
                type="button"
                class="plain changes-button"
                aria-label=move || t!("changes")
                on:click=move |_| page.toggle_changes()
            >
                <span class="row phone"><Icon icon=LuFileDiff /></span>
                <span class="desktop">{move || t!("changes")}</span>
                <span class="row desktop">
                    <ShowLet some=totals let:totals>
                        <LineCounts added=totals.added removed=totals.removed />
                    </ShowLet>
                </span>
            </button>
        </Show>
    }
}

/// Shows the panel while `Page::changes` is set.
#[component]
pub fn ChangesPanel() -> impl IntoView {
    let page = use_page();

    view! {
        <Show when=move || page.changes.read().is_some()>
            <OpenPanel />
        </Show>
    }
}

#[component]
fn OpenPanel() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let scope = Memo::new(move |_| page.changes.get().unwrap_or(ChangesScope::Session));
    let session_span = app.select(|screen| screen.span.clone());
    let points = load_points(app);
    let point = Memo::new(move |_| start_of(&scope.read(), &points.read()).cloned());
    let is_writing = RwSignal::new(false);
    let span = Memo::new(move |shown: Option<&Option<Span>>| {
        // The agent's next edit must not take a line away from under the comment being typed.
        if is_writing.get()
            && let Some(shown) = shown
        {
            return shown.clone();
        }
        match scope.get() {
            ChangesScope::Session => session_span.get(),
            ChangesScope::Point(_) => point.get()?.span,
            ChangesScope::Span { span, .. } => Some(span),
        }
    });
    let follow_focus = move || {
        // The focus has arrived only after both of its events.
        request_animation_frame(move || {
            is_writing.try_set(browser::find(".changes .comment textarea:focus").is_some());
        });
    };
    let files = RwSignal::new(Vec::new());
    let commenting = Commenting::new(app);

    let close = move || page.changes.set(None);
    track_layer(|| true, close);
    // Each scope gets a list of its own, so that its files start open or closed afresh.
    let list = move || {
        let chosen = match scope.get() {
            ChangesScope::Span { path, .. } => path,
            _ => None,
        };
        view! { <ScopeFiles span chosen commenting files /> }
    };

    view! {
        <aside
            class="changes"
            aria-label=move || t!("changes")
            on:focusin=move |_| follow_focus()
            on:focusout=move |_| follow_focus()
            on:click=move |_| follow_focus()
        >
            <header class="top row">
                <div class="grow heading">
                    <h2>{move || t!("changes")}</h2>
                    <PlaceLabel class="phone" />
                </div>
                <SeenCount files />
                <IconButton icon=LuX label=move || t!("close") on_click=close />
            </header>
            <div class="row scope">
                <ScopeSelect scope points />
                <Show when=move || point.read().is_some() && app.has_rights(Rights::Approve)>
                    <Button
                        class="plain"
                        icon=LuHistory
                        label=move || t!("rewind-more")
                        on_click=move || page.rewind.set(point.get().map(rewind_to))
                    />
                </Show>
            </div>
            <div class="files" tabindex="-1">{list}</div>
            <Show when=move || app.has_rights(Rights::Approve)>
                <UnsentComments commenting />
            </Show>
        </aside>
    }
}

#[component]
fn ScopeSelect(scope: Memo<ChangesScope>, points: Memo<Vec<Point>>) -> impl IntoView {
    let page = use_page();
    let options = move || {
        let mut options = Vec::new();
        if matches!(scope.get(), ChangesScope::Span { .. }) {
            options.push(SelectOption::new(SPAN_OPTION, t!("these-changes")));
        }
        options.push(SelectOption::new("", t!("whole-session")));
        for point in points.get() {
            options.push(SelectOption::new(point.sequence.to_string(), point.name));
        }
        options
    };
    let value = move || match scope.get() {
        ChangesScope::Session => String::new(),
        ChangesScope::Point(sequence) => sequence.to_string(),
        ChangesScope::Span { .. } => SPAN_OPTION.to_owned(),
    };
    let choose = move |value: String| {
        let scope = value
            .parse()
            .map_or(ChangesScope::Session, ChangesScope::Point);
        page.changes.set(Some(scope));
    };

    view! { <Select label=move || t!("changes-of") options value on_change=choose /> }
}

#[component]
fn ScopeFiles(
    span: Memo<Option<Span>>,
    chosen: Option<String>,
    commenting: Commenting,
    /// This is set to the files that are listed.
    files: RwSignal<Vec<FileChange>>,
) -> impl IntoView {
    let app = use_app();
    let inspection = app.inspect(move || span.get().map(Query::Changes));
    Effect::new(move || files.set(inspection.changes().unwrap_or_default().files));
    let commenting = app.has_rights(Rights::Approve).then_some(commenting);

    view! {
        <Show when=move || span.read().is_none()>
            <p class="note">{move || t!("no-change")}</p>
        </Show>
        <div hidden=move || span.read().is_none()>
            <ReviewList inspection chosen commenting />
        </div>
    }
}

/// Lists every turn, each followed by its steps. The list is fetched again as the session goes on.
fn load_points(app: App) -> Memo<Vec<Point>> {
    let progress = app.select(|screen| (screen.span.clone(), screen.status, screen.tasks.clone()));
    let inspection = app.inspect(move || progress.with(|_| Some(Query::Timeline(true))));

    Memo::new(move |_| {
        let Some(Answer::Timeline(timeline)) = inspection.answer.get() else {
            return Vec::new();
        };
        let numbered_turns = (1..).zip(timeline.turns);
        numbered_turns
            .flat_map(|(number, turn)| points_of(number, turn))
            .collect()
    })
}

fn points_of(number: u32, turn: Turn) -> Vec<Point> {
    let name = if turn.is_execution {
        t!("execution-named", number = number, title = turn.title)
    } else {
        t!("turn-named", number = number, title = turn.title)
    };
    let mut points = vec![Point {
        sequence: turn.sequence,
        name,
        span: turn.span,
        is_turn: true,
    }];

    for step in turn.steps {
        let name = t!(
            "step-named",
            number = step.number,
            title = to_text(&step.title)
        );
        points.push(Point {
            sequence: step.sequence,
            // An em space indents the step, since an option cannot be styled.
            name: format!("\u{2003}{name}"),
            span: step.span,
            is_turn: false,
        });
    }
    points
}

/// Returns the turn or step with which the changes of a scope start.
fn start_of<'a>(scope: &ChangesScope, points: &'a [Point]) -> Option<&'a Point> {
    match scope {
        ChangesScope::Session => points.first(),
        ChangesScope::Point(sequence) => points.iter().find(|point| point.sequence == *sequence),
        ChangesScope::Span { span, .. } => points.iter().rfind(|point| {
            point.is_turn
                && point
                    .span
                    .as_ref()
                    .is_some_and(|own| own.before == span.before)
        }),
    }
}

/// Makes the rewind to just before a point. The conversation can go back only to a turn.
fn rewind_to(point: Point) -> RewindRequest {
    RewindRequest {
        rewind: Rewind {
            target: Some(Target::Turn(point.sequence)),
            files: true,
            conversation: point.is_turn,
            ..Rewind::default()
        },
        target_name: point.name.trim().to_owned(),
    }
}
