//! What is waiting or going on, docked above the message box: a pause, the current step, jobs and the queue.

use icondata_lu::{LuPause, LuTerminal};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{Activity, EndJob, Job, Pause, PauseCause, Resume, ScheduleResume};

use super::queue::Queue;
use crate::plan::TaskBar;
use crate::state::use_app;
use crate::text::{label, moment, tr};
use crate::widgets::{Each, button, icon, live, when};

#[component]
pub fn Dock() -> impl IntoView {
    let app = use_app();
    let (paused, jobs) = (
        app.watch(|screen| screen.pause),
        app.watch(|screen| screen.jobs.clone()),
    );
    html! {
        <section class="dock" aria-label=label!(dock)>
            <TaskBar />
            <Each each=move || jobs.get() key=|job| job.id.clone() children=job />
            {live(move || paused.get().map(pause))}
            {when(move || app.screen.with(|screen| screen.is_compaction_due && screen.activity != Activity::Compacting), || html! { <small class="row dock-row">{label!(compaction_due)}</small> }.into_any())}
            <Queue />
        </section>
    }
}

fn pause(pause: Pause) -> AnyView {
    let app = use_app();
    let reason = match pause.cause() {
        PauseCause::Stopped => label!(paused_stopped),
        PauseCause::Failed if app.screen.read_untracked().abilities().runs_tools => {
            label!(paused_agent)
        }
        PauseCause::Failed => label!(paused_failed),
        PauseCause::Interrupted => label!(paused_interrupted),
        PauseCause::Looping => label!(paused_looping),
        PauseCause::Rewound => label!(paused_rewound),
        PauseCause::PlanSetAside | PauseCause::PlanAbandoned => label!(paused_plan),
    };
    let schedule = move || {
        app.act(Action::ScheduleResume(ScheduleResume {
            enabled: !pause.is_scheduled,
        }))
    };
    let limit = (pause.resets_at != 0).then(|| {
        let when = move || {
            if pause.is_scheduled {
                tr!(resumes_at, moment(pause.resets_at))
            } else {
                tr!(resets_at, moment(pause.resets_at))
            }
        };
        html! {
            <div class="row dock-row">
                <small class="wrap">{live(when)}</small>
                {button("plain", None, if pause.is_scheduled { label!(cancel) } else { label!(resume_then) }, schedule)}
            </div>
        }
    });
    html! {
        <div class="row dock-row">
            <span class="row wait">{icon(LuPause)} <b>{label!(paused)}</b></span>
            <small class="wrap">{reason}</small>
            {button("plain", None, label!(resume), move || app.act(Action::Resume(Resume {})))}
        </div>
        {limit}
    }
    .into_any()
}

fn job(Job { id, command, .. }: Job) -> AnyView {
    let app = use_app();
    html! {
        <div class="row dock-row">
            <small class="row">{icon(LuTerminal)} {label!(job)}</small>
            <code class="grow">{command}</code>
            {button("", None, label!(end_job), move || app.act(Action::EndJob(EndJob { job_id: id.clone() })))}
        </div>
    }
    .into_any()
}
