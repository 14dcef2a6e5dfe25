//! The task checklist, and the line that shows its progress when it is out of sight.

use std::sync::Arc;

use client::Screen;
use client::markdown::to_html;
use icondata_lu::{LuCheck, LuCircle, LuCircleDot, LuMinus};
use leptos::html::Div;
use leptos::prelude::*;
use protocol::{Task, TaskList, TaskStatus};

use crate::state::{use_app, use_drawn, use_page};
use crate::text::t;
use crate::ui::{Dialog, Icon, LabelledIcon, Spinner, track_out_of_sight};

/// Says whether the agent is working on a list right now.
pub fn use_is_in_progress(tasks: Memo<Arc<TaskList>>) -> Memo<bool> {
    let app = use_app();
    Memo::new(move |_| app.is_online() && app.screen.read().is_working_on(&tasks.read()))
}

/// The card of a list that did not come from a plan.
#[component]
pub fn TaskCard(tasks: Memo<Arc<TaskList>>) -> impl IntoView {
    view! {
        <article class="card" aria-label=move || t!("tasks")>
            <div class="row"><ProgressPill tasks /></div>
            <div><Checklist tasks /></div>
        </article>
    }
}

/// A list in the transcript. While it is in progress, it tells [`TaskBar`] whether it is in sight.
#[component]
pub fn Checklist(tasks: Memo<Arc<TaskList>>) -> impl IntoView {
    let page = use_page();
    let is_in_progress = use_is_in_progress(tasks);
    let node = NodeRef::<Div>::new();
    let is_out_of_sight = RwSignal::new(false);
    track_out_of_sight(node, is_out_of_sight);
    Effect::new(move || {
        if is_in_progress.get() {
            page.out_of_sight.tasks.set(is_out_of_sight.get());
        }
    });

    view! {
        <div node_ref=node>
            <ol class="checklist" aria-label=move || t!("tasks")>
                <TaskItems tasks is_in_progress />
            </ol>
        </div>
    }
}

#[component]
fn TaskItems(tasks: Memo<Arc<TaskList>>, is_in_progress: Memo<bool>) -> impl IntoView {
    move || {
        let spins = is_in_progress.get();
        let list = tasks.get();
        list.tasks
            .iter()
            .cloned()
            .map(|task| view! { <TaskItem task spins /> })
            .collect_view()
    }
}

#[component]
fn TaskItem(
    task: Task,
    /// Whether a task that is in progress shows a spinner.
    spins: bool,
) -> impl IntoView {
    let status = task.status();
    let class = match status {
        TaskStatus::Pending | TaskStatus::Skipped => "row muted",
        TaskStatus::InProgress => "row accent",
        TaskStatus::Completed => "row good",
    };
    let label = move || match status {
        TaskStatus::Pending => t!("task-pending"),
        TaskStatus::InProgress => t!("task-in-progress"),
        TaskStatus::Completed => t!("task-completed"),
        TaskStatus::Skipped => t!("task-skipped"),
    };
    let icon = match status {
        TaskStatus::Pending => view! { <Icon icon=LuCircle /> }.into_any(),
        TaskStatus::InProgress if spins => view! { <Spinner /> }.into_any(),
        TaskStatus::InProgress => view! { <Icon icon=LuCircleDot /> }.into_any(),
        TaskStatus::Completed => view! { <Icon icon=LuCheck /> }.into_any(),
        TaskStatus::Skipped => view! { <Icon icon=LuMinus /> }.into_any(),
    };

    let title = task.title.clone();
    let html = use_drawn(move || to_html(&title));

    view! {
        <li class:muted=status.is_done()>
            <LabelledIcon class label>{icon}</LabelledIcon>
            <div class="markdown" inner_html=html></div>
        </li>
    }
}

/// Says which step is being worked on, or how many are done.
#[component]
pub fn ProgressPill(tasks: Memo<Arc<TaskList>>) -> impl IntoView {
    let is_in_progress = use_is_in_progress(tasks);

    move || {
        let list = tasks.get();
        let total = list.tasks.len();
        let skipped = list.skipped().count();
        let done = list.done() - skipped;

        match current_index(&list) {
            Some(index) if is_in_progress.get() => {
                let text = t!("step-of", step = index + 1, total = total);
                view! { <span class="pill accent"><Spinner /> {text}</span> }.into_any()
            }
            _ if skipped > 0 => {
                let text = t!(
                    "steps-skipped",
                    done = done,
                    total = total,
                    skipped = skipped
                );
                view! { <span class="pill">{text}</span> }.into_any()
            }
            Some(_) => {
                let text = t!("steps-done", done = done, total = total);
                view! { <span class="pill">{text}</span> }.into_any()
            }
            None => {
                let text = t!("steps-done", done = done, total = total);
                view! { <span class="pill good"><Icon icon=LuCheck /> {text}</span> }.into_any()
            }
        }
    }
}

/// Returns the place of the task that is in progress, or else of the first that is not done.
fn current_index(list: &TaskList) -> Option<usize> {
    let in_progress = list
        .tasks
        .iter()
        .position(|task| task.status() == TaskStatus::InProgress);
    in_progress.or_else(|| list.tasks.iter().position(|task| !task.status().is_done()))
}

/// Shows the current step above the message box, while its checklist is out of sight.
#[component]
pub fn TaskBar() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let tasks = app.select(|screen| screen.tasks.clone().unwrap_or_default());
    let has_checklist = app.select(Screen::has_checklist);
    let is_in_progress = use_is_in_progress(tasks);

    let title_html = move || {
        let list = tasks.get();
        let task = list.tasks.get(current_index(&list)?)?;
        Some(to_html(&task.title))
    };
    let is_shown = move || {
        let is_checklist_in_sight = has_checklist.get() && !page.out_of_sight.tasks.get();
        !is_checklist_in_sight && is_in_progress.get() && title_html().is_some()
    };

    view! {
        <Show when=is_shown>
            <div class="row dock-row">
                <ProgressPill tasks />
                <div
                    class="grow markdown task-title"
                    inner_html=move || title_html().unwrap_or_default()
                ></div>
            </div>
        </Show>
    }
}

/// The dialog that `/todos` opens.
#[component]
pub fn TasksDialog() -> impl IntoView {
    let page = use_page();
    let tasks = use_app().select(|screen| screen.tasks.clone().unwrap_or_default());
    let is_in_progress = use_is_in_progress(tasks);
    let no_tasks = || view! { <p class="note">{move || t!("no-tasks")}</p> };

    view! {
        <Dialog title=move || t!("tasks") is_open=page.dialogs.tasks>
            <Show when=move || !tasks.read().tasks.is_empty() fallback=no_tasks>
                <div class="row"><ProgressPill tasks /></div>
                <ol class="checklist"><TaskItems tasks is_in_progress /></ol>
            </Show>
        </Dialog>
    }
}
