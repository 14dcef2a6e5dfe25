//! The task checklist, and the line that shows its progress when it is out of sight.

use std::sync::Arc;

use client::markdown::to_html;
use icondata_lu::{LuCheck, LuCircle, LuCircleDot, LuMinus};
use leptos::html::Div;
use leptos::prelude::*;
use protocol::{Task, TaskList, TaskStatus};

use crate::reactive::{Memo, effect, memo};
use crate::shell::use_page;
use crate::state::{App, use_app};
use crate::text::{label, tr};
use crate::widgets::{Dialog, icon, live, named_icon, spinner, track_visibility, when};

type Tasks = Memo<Arc<TaskList>>;

/// A list that did not come from a plan.
#[component]
pub fn TaskCard(tasks: Tasks) -> impl IntoView {
    html! {
        <article class="card" aria-label=label!(tasks)>
            <div class="row">{progress(use_app(), tasks)}</div>
            <div><Checklist tasks /></div>
        </article>
    }
}

#[component]
pub fn Checklist(tasks: Tasks) -> impl IntoView {
    let (app, page, node) = (use_app(), use_page(), NodeRef::<Div>::new());
    let (is_away, is_live) = (RwSignal::new(false), is_live(app, tasks));
    track_visibility(node, is_away);
    effect(move || {
        is_live
            .get()
            .then(|| page.are_tasks_away.set(is_away.get()))
    });
    let items = move || {
        tasks
            .read()
            .tasks
            .iter()
            .map(|task| item(task, is_live.get()))
            .collect_view()
    };
    html! { <div node_ref=node><ol class="checklist" aria-label=label!(tasks)>{live(items)}</ol></div> }
}

pub fn progress(app: App, tasks: Tasks) -> AnyView {
    let is_live = is_live(app, tasks);
    let pill = move || {
        let tasks = tasks.get();
        let skipped = tasks
            .tasks
            .iter()
            .filter(|task| task.status() == TaskStatus::Skipped)
            .count();
        let (class, picture, text) = match current(&tasks) {
            Some((index, _)) if is_live.get() => (
                "pill accent",
                Some(spinner()),
                tr!(step_of, index + 1, tasks.tasks.len()),
            ),
            _ if skipped > 0 => (
                "pill",
                None,
                tr!(
                    steps_skipped,
                    tasks.done() - skipped,
                    tasks.tasks.len(),
                    skipped
                ),
            ),
            Some(_) => (
                "pill",
                None,
                tr!(steps_done, tasks.done(), tasks.tasks.len()),
            ),
            None => (
                "pill good",
                Some(icon(LuCheck)),
                tr!(steps_done, tasks.done(), tasks.tasks.len()),
            ),
        };
        html! { <span class=class>{picture} {text}</span> }
    };
    live(pill)
}

#[component]
pub fn TaskBar() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let tasks = app.watch(|screen| screen.tasks.clone().unwrap_or_default());
    let (is_live, title) = (is_live(app, tasks), move || {
        current(&tasks.read()).map(|(_, task)| to_html(&task.title))
    });
    let bar = move || {
        html! { <div class="row dock-row">{progress(app, tasks)} <div class="grow markdown task-title" inner_html=title></div></div> }.into_any()
    };
    let has_checklist = app.watch(client::Screen::has_checklist);
    when(
        move || {
            (page.are_tasks_away.get() || !has_checklist.get())
                && is_live.get()
                && title().is_some()
        },
        bar,
    )
}

/// What `/todos` opens.
#[component]
pub fn TaskDialog() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let tasks = app.watch(|screen| screen.tasks.clone().unwrap_or_default());
    let is_live = is_live(app, tasks);
    let contents = move || {
        match &tasks.get().tasks[..] {
        [] => html! { <p class="note">{label!(no_tasks)}</p> }.into_any(),
        all => html! { <div class="row">{progress(app, tasks)}</div> <ol class="checklist">{all.iter().map(|task| item(task, is_live.get())).collect_view()}</ol> }.into_any(),
    }
    };
    html! { <Dialog title=label!(tasks) is_open=page.is_tasks_open>{live(contents)}</Dialog> }
}

pub fn is_live(app: App, tasks: Tasks) -> Memo<bool> {
    memo(move || app.is_online() && app.screen.read().is_working_on(&tasks.read()))
}

fn current(list: &TaskList) -> Option<(usize, &Task)> {
    let open = list
        .tasks
        .iter()
        .enumerate()
        .filter(|(_, task)| !task.status().is_done());
    open.min_by_key(|(_, task)| task.status() != TaskStatus::InProgress)
}

fn item(task: &Task, is_live: bool) -> AnyView {
    let status = match task.status() {
        TaskStatus::Pending => named_icon(icon(LuCircle), "row muted", label!(task_pending)),
        TaskStatus::InProgress => named_icon(
            if is_live {
                spinner()
            } else {
                icon(LuCircleDot)
            },
            "row accent",
            label!(task_in_progress),
        ),
        TaskStatus::Completed => named_icon(icon(LuCheck), "row good", label!(task_completed)),
        TaskStatus::Skipped => named_icon(icon(LuMinus), "row muted", label!(task_skipped)),
    };
    html! { <li class:muted=task.status().is_done()>{status} <div class="markdown" inner_html=to_html(&task.title)></div></li> }.into_any()
}
