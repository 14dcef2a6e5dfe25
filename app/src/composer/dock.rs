//! What is waiting or going on, docked above the message box: a pause, the current step, jobs and the queue.

use icondata_lu::{LuPause, LuTerminal};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{EndJob, Job, PauseCause, Resume};

use super::queue::Queue;
use crate::plan::TaskBar;
use crate::state::use_app;
use crate::text::label;
use crate::widgets::{button, icon};

#[component]
pub fn Dock() -> impl IntoView {
    let app = use_app();
    let (cause, jobs) =
        (app.watch(|screen| screen.pause.map(|pause| pause.cause())), app.watch(|screen| screen.jobs.clone()));
    view! {
        <section class="dock" aria-label=label!(dock)>
            <TaskBar />
            <For each=move || jobs.get() key=|job| job.id.clone() children=job />
            {move || cause.get().map(pause)}
            <Queue />
        </section>
    }
}

fn pause(cause: PauseCause) -> AnyView {
    let app = use_app();
    let reason = match cause {
        PauseCause::Stopped => label!(paused_stopped),
        PauseCause::Failed => label!(paused_failed),
        PauseCause::Interrupted => label!(paused_interrupted),
        PauseCause::Looping => label!(paused_looping),
        PauseCause::PlanSetAside | PauseCause::PlanAbandoned => label!(paused_plan),
    };
    view! {
        <div class="row dock-row">
            <span class="row wait">{icon(LuPause)} <b>{label!(paused)}</b></span>
            <small class="wrap">{reason}</small>
            {button("plain", None, label!(resume), move || app.act(Action::Resume(Resume {})))}
        </div>
    }
    .into_any()
}

fn job(Job { id, command, .. }: Job) -> AnyView {
    let app = use_app();
    view! {
        <div class="row dock-row">
            <small class="row">{icon(LuTerminal)} {label!(job)}</small>
            <code class="grow">{command}</code>
            {button("", None, label!(end_job), move || app.act(Action::EndJob(EndJob { job_id: id.clone() })))}
        </div>
    }
    .into_any()
}
