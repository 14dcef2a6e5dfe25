//! The Changes panel: the diff of a step, a turn or the session, with comments on its lines.

mod files;
mod rewind;

use client::ask::reveal;
use client::composer::comment_on_line;
use icondata_lu::{LuFileDiff, LuHistory, LuX};
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::rewind::Target;
use protocol::{DiffLine, Rewind, Rights, Span, Turn};

pub use self::files::{FileDialog, counts, file_line, file_list};
pub use self::rewind::{RewindDialog, preview_notes, rewind_row};
use crate::keyboard::Act;
use crate::reactive::memo;
use crate::shell::use_page;
use crate::state::{Beside, use_app};
use crate::text::{explain, label, tr};
use crate::widgets::{Field, Select, button, icon, icon_button, live, when};

#[derive(Clone, PartialEq)]
pub enum Scope {
    Session,
    /// A turn or a step, by its sequence number.
    Point(u64),
    /// With the file to open.
    Span(Span, Option<String>),
}

/// A turn or a step.
#[derive(Clone, PartialEq)]
struct Point {
    sequence: u64,
    name: String,
    span: Option<Span>,
    is_turn: bool,
}

#[component]
pub fn ChangesButton() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let span = app.watch(|screen| screen.span.clone().filter(|span| !span.is_empty()));
    let changes = app.inspect(move || span.get().map(Query::Changes));
    let totals = memo(move || {
        let files = changes
            .changes()
            .map(|changes| changes.files)
            .filter(|files| !files.is_empty())?;
        Some(files.iter().fold((0, 0), |(added, removed), file| {
            (added + file.lines_added, removed + file.lines_removed)
        }))
    });
    let toggle = move |_| Act::Changes.run(app, page);
    when(
        move || totals.read().is_some(),
        move || {
            html! {
                <button type="button" class="plain changes-button" aria-label=label!(changes) on:click=toggle>
                    <span class="row phone">{icon(LuFileDiff)}</span> <span class="desktop">{label!(changes)}</span>
                    <span class="row desktop">{live(move || totals.get().map(|(added, removed)| counts(added, removed)))}</span>
                </button>
            }
            .into_any()
        },
    )
}

#[component]
pub fn ChangesPanel() -> impl IntoView {
    let page = use_page();
    when(move || page.changes.read().is_some(), panel)
}

fn panel() -> AnyView {
    let (app, page) = (use_app(), use_page());
    let (scope, whole) = (
        memo(move || page.changes.get().unwrap_or(Scope::Session)),
        app.watch(|screen| screen.span.clone()),
    );
    let progress = app.watch(|screen| (screen.span.clone(), screen.status, screen.tasks.clone()));
    let timeline = app.inspect(move || progress.with(|_| Some(Query::Timeline(true))));
    let points = memo(move || match timeline.answer.get() {
        Some(Answer::Timeline(timeline)) => (1..)
            .zip(timeline.turns)
            .flat_map(|(number, turn)| points_of(number, turn))
            .collect(),
        _ => Vec::new(),
    });
    let point = memo(move || match scope.get() {
        Scope::Point(sequence) => points
            .get()
            .into_iter()
            .find(|point| point.sequence == sequence),
        Scope::Session => points.get().into_iter().next(),
        Scope::Span(span, _) => points.get().into_iter().rfind(|point| {
            point
                .span
                .as_ref()
                .is_some_and(|own| own.before == span.before && point.is_turn)
        }),
    });
    let span = memo(move || match scope.get() {
        Scope::Session => whole.get(),
        Scope::Point(_) => point.get().and_then(|point| point.span),
        Scope::Span(span, _) => Some(span),
    });
    let options = Signal::derive(move || {
        let picked = matches!(scope.get(), Scope::Span(..))
            .then(|| ("0".to_owned(), tr!(these_changes).to_owned()));
        let points = points
            .get()
            .into_iter()
            .map(|point| (point.sequence.to_string(), point.name));
        picked
            .into_iter()
            .chain([(String::new(), tr!(whole_session).to_owned())])
            .chain(points)
            .collect()
    });
    let value = Signal::derive(move || match scope.get() {
        Scope::Session => String::new(),
        Scope::Point(sequence) => sequence.to_string(),
        Scope::Span(..) => "0".to_owned(),
    });
    let choose = Callback::new(move |value: String| {
        page.changes
            .set(Some(value.parse().map_or(Scope::Session, Scope::Point)))
    });
    let rewind = move || {
        let aim = |point: Point| {
            (
                Rewind {
                    target: Some(Target::Turn(point.sequence)),
                    files: true,
                    conversation: point.is_turn,
                    ..Rewind::default()
                },
                point.name.trim().to_owned(),
            )
        };
        page.rewind.set(point.get_untracked().map(aim));
    };
    let picked = RwSignal::new(None::<(String, DiffLine)>);
    let list = move || {
        let opened = if let Scope::Span(_, path) = scope.get() {
            path
        } else {
            None
        };
        untrack(|| {
            let changes = app.inspect(move || span.get().map(Query::Changes));
            let list = file_list(
                changes,
                Callback::new(|_| true),
                opened,
                app.may(Rights::Approve).then_some(picked),
            );
            (
                when(
                    move || span.read().is_none(),
                    || html! { <p class="note">{label!(no_change)}</p> }.into_any(),
                ),
                html! { <div hidden=move || span.read().is_none()>{list}</div> },
            )
        })
    };
    let close = move || page.changes.set(None);
    html! {
        <aside class="changes" aria-label=label!(changes) on:keydown=move |event: KeyboardEvent| if event.key() == "Escape" { close() }>
            <header class="top row"><h2 class="grow">{label!(changes)}</h2> {icon_button(LuX, label!(close), close)}</header>
            <div class="row scope">
                <Select label=label!(changes_of) options value on_change=choose />
                {when(move || point.read().is_some() && app.may(Rights::Approve), move || button("plain", Some(LuHistory), label!(rewind_more), rewind))}
            </div>
            <div class="files">{live(list)}</div>
            {when(move || picked.read().is_some(), move || comment(picked))}
        </aside>
    }
    .into_any()
}

fn points_of(
    number: u32,
    Turn {
        sequence,
        title,
        span,
        steps,
        is_execution,
        ..
    }: Turn,
) -> Vec<Point> {
    let name = if is_execution {
        tr!(execution_named, number, title)
    } else {
        tr!(turn_named, number, title)
    };
    let steps = steps.into_iter().map(|step| {
        let name = format!(
            "\u{2003}{}",
            tr!(
                step_named,
                step.number,
                client::markdown::to_text(&step.title)
            )
        );
        Point {
            sequence: step.sequence,
            name,
            span: step.span,
            is_turn: false,
        }
    });
    [Point {
        sequence,
        name,
        span,
        is_turn: true,
    }]
    .into_iter()
    .chain(steps)
    .collect()
}

fn comment(picked: RwSignal<Option<(String, DiffLine)>>) -> AnyView {
    let (app, page) = (use_app(), use_page());
    let (key, text) = app.field_beside(Beside::Line, "");
    let send = move || match picked
        .get_untracked()
        .map(|(path, line)| comment_on_line(&path, &line, &text.get_untracked()))
    {
        Some(Ok(message)) => {
            app.act_on_draft(&key.get_value(), message);
            page.is_following.set(true);
            picked.set(None);
        }
        refused => app
            .problem
            .set(refused.and_then(Result::err).as_ref().map(explain)),
    };
    let place = move || {
        picked.get().map(
            |(path, line)| html! { <b>{reveal(&path)}":"{line.number}</b>" "{reveal(line.pieces.concat().trim())} },
        )
    };
    html! {
        <div class="row actions line-comment">
            <code class="clip">{live(place)}</code>
            <Field
                label=label!(comment)
                placeholder=label!(line_comment_hint)
                text
                focus=Signal::derive(move || picked.read().is_some())
                on_input=Callback::new(move |text| app.set_draft(&key.read_value(), text))
                on_enter=Callback::new(move |_| send())
                on_escape=Callback::new(move |()| picked.set(None))
            />
            {button("primary", None, label!(send_comment), send)}
            {button("plain", None, label!(cancel), move || picked.set(None))}
        </div>
    }
    .into_any()
}
