//! The bottom of the page: the message box, and the dock of what is waiting above it.

mod attach;
mod dock;
mod permissions;
mod queue;
mod suggestions;

use client::Screen;
use client::agent::lacks_model;
use client::composer::{Gesture, Opens, compose, opens};
use icondata_lu::{
    LuArrowUp, LuCamera, LuCheck, LuCornerDownRight, LuEye, LuList, LuPaperclip, LuPlus, LuSquare,
    LuX,
};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{CreateSession, Rights, SetPlanMode};

use self::attach::Tray;
use self::dock::Dock;
use self::permissions::PermissionsButton;
pub use self::permissions::words as permission_words;
use crate::agent::{agent, use_is_unconfined};
use crate::ask::AskBar;
use crate::changes::Scope;
use crate::keyboard::Act;
use crate::plan::PlanBar;
use crate::reactive::memo;
use crate::shell::{Page, use_page};
use crate::state::{App, Setting, use_app};
use crate::text::{explain, label, tr};
use crate::widgets::{Field, Menu, button, icon, icon_button, live, when};

/// Below this width, in CSS pixels, the page is laid out for a phone.
const PHONE_WIDTH: f64 = 700.0;

#[component]
pub fn Bottom() -> impl IntoView {
    let app = use_app();
    let problem = move || {
        html! {
            <div class="row problem" role="alert">
                <p class="wrap">{app.problem}</p>
                {icon_button(LuX, label!(dismiss), move || app.problem.set(None))}
            </div>
        }
        .into_any()
    };
    html! {
        <div class="column bottom">
            {when(move || app.problem.read().is_some(), problem)}
            <PlanBar />
            <AskBar />
            <Dock />
            {when(move || app.may(Rights::Approve), || Composer().into_any())}
            {when(move || !app.may(Rights::Approve), || html! { <p class="note only-views">{icon(LuEye)} {label!(only_views)}</p> }.into_any())}
        </div>
    }
}

#[component]
fn Composer() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let is_running = app.watch(|screen| screen.run != 0);
    let (can_steer, is_unconfined) = (app.watch(Screen::can_steer), use_is_unconfined());
    let is_asked = app.watch(|screen| screen.answerable_question.is_some());
    let (is_planning, tray) = (memo(move || is_planning(app, page)), Tray::new(app));
    // A file that is still being read would be left behind.
    let send = move |gesture: Gesture| {
        if tray.reading.get_untracked() == 0 {
            send(app, page, gesture)
        }
    };
    let placeholder = Signal::derive(move || match is_running.get() {
        _ if app.screen.read().answerable_question.is_some() => tr!(hint_question),
        _ if app.screen.read().answerable_plan.is_some() => tr!(hint_plan),
        true if !can_steer.get() => tr!(hint_only_queues),
        true if is_desktop() && Setting::is_enter_swapped() => tr!(hint_steers),
        true if is_desktop() => tr!(hint_queues),
        false if is_planning.get() => tr!(hint_planning),
        _ => tr!(message),
    });
    let draft: Signal<String> = memo(move || app.draft(&app.session_id.read())).into();
    let (picker, on_key) = suggestions::suggestions(draft);
    let has_contents = move || {
        !draft.read().trim().is_empty() || !app.attachment_keys(&app.session_id.read()).is_empty()
    };
    let choose = |input: &str| {
        crate::js::element(input)
            .into_iter()
            .for_each(|input| input.click())
    };
    // A phone's keyboard must not open unasked.
    let focus = Signal::derive(move || {
        app.session_id.track();
        is_planning.track();
        page.writing.track();
        is_desktop()
    });
    let pill = move || {
        html! {
            <button type="button" class="pill wait" title=label!(close_plan_mode) aria-pressed="true" on:click=move |_| set_plan_mode(app, page, false)>
                {icon(LuList)} {label!(plan)} {icon(LuX)}
            </button>
        }
        .into_any()
    };
    let stop = move || Act::Stop.run(app, page);
    let buttons = move || match is_running.get() {
        true if is_asked.get() => (
            button("square send", Some(LuArrowUp), label!(send), move || {
                send(Gesture::Queue)
            }),
            button("square stop", Some(LuSquare), label!(stop), stop),
        )
            .into_any(),
        true => (
            can_steer.get().then(|| {
                button("plain", Some(LuCornerDownRight), label!(steer), move || {
                    send(Gesture::Steer)
                })
            }),
            button("plain", None, label!(queue), move || send(Gesture::Queue)),
            button("square stop", Some(LuSquare), label!(stop), stop),
        )
            .into_any(),
        false => button("square send", Some(LuArrowUp), label!(send), move || {
            send(Gesture::Queue)
        }),
    };
    html! {
        <div class="composer" class:has-text=has_contents class:running=is_running class:dragging=tray.is_dragging on:paste=move |event| tray.paste(&event)>
            {picker.view(label!(suggestions))}
            {tray.view()}
            <Field
                label=label!(message)
                placeholder
                text=draft
                focus
                picker
                on_key
                on_input=Callback::new(move |text| app.set_draft(&app.session_id.get_untracked(), text))
                on_enter=Callback::new(move |has_modifier| send(Gesture::of_enter(has_modifier, Setting::is_enter_swapped())))
            />
            <div class="row tools">
                <Menu picture=LuPlus label=label!(add)>
                    <button
                        type="button"
                        aria-label=label!(plan_mode)
                        aria-pressed=move || is_planning.get().to_string()
                        on:click=move |_| set_plan_mode(app, page, !is_planning.get_untracked())
                    >
                        {icon(LuList)} {label!(plan_mode)} <small class="grow">{live(move || if is_unconfined.get() { tr!(plan_mode_watched) } else { tr!(plan_mode_detail) })}</small>
                        {live(move || is_planning.get().then(|| icon(LuCheck)))}
                    </button>
                    {button("", Some(LuPaperclip), label!(attach_files), move || choose("#files"))}
                    {button("touch", Some(LuCamera), label!(take_photo), move || choose("#camera"))}
                </Menu>
                {when(move || is_planning.get(), pill)}
                <PermissionsButton />
                <span class="grow"></span>
                {live(buttons)}
            </div>
        </div>
    }
}

pub fn is_desktop() -> bool {
    window()
        .inner_width()
        .ok()
        .and_then(|width| width.as_f64())
        .is_some_and(|width| width > PHONE_WIDTH)
}

pub fn is_planning(app: App, page: Page) -> bool {
    if app.session_id.read().is_empty() {
        page.new_plan_mode.get()
    } else {
        app.screen.read().plan_mode
    }
}

pub fn set_plan_mode(app: App, page: Page, enabled: bool) {
    match app.session_id.with_untracked(String::is_empty) {
        true => page.new_plan_mode.set(enabled),
        false => app.act(Action::SetPlanMode(SetPlanMode { enabled })),
    }
}

fn send(app: App, page: Page, gesture: Gesture) {
    let session_id = app.session_id.get_untracked();
    if let Some(opens) = opens(&untrack(|| app.draft(&session_id))) {
        match opens {
            Opens::Tasks => page.is_tasks_open.set(true),
            Opens::Changes => page.changes.set(Some(Scope::Session)),
        }
        return app.discard_draft(&session_id);
    }
    let action = match app.screen.with_untracked(|screen| {
        compose(
            &untrack(|| app.draft(&session_id)),
            app.attachments(&session_id),
            gesture,
            screen,
        )
    }) {
        Ok(action) => action,
        Err(refusal) => return app.problem.set(Some(explain(&refusal))),
    };
    page.is_following.set(true);
    let has_no_model = untrack(|| {
        app.host
            .read()
            .as_ref()
            .is_some_and(|host| lacks_model(agent(app, page).as_ref(), host))
    });
    match action {
        action if !session_id.is_empty() => app.act_on_draft(&session_id, action),
        Action::SetPlanMode(mode) => {
            page.new_plan_mode.set(mode.enabled);
            app.set_draft(&session_id, String::new());
        }
        _ if has_no_model => page.is_connect_open.set(true),
        message => {
            let (workspace, plan_mode) = (
                app.workspace.get_untracked(),
                page.new_plan_mode.get_untracked(),
            );
            let permissions = page.new_permissions.get_untracked().into();
            let models = Some(page.new_models.get_untracked())
                .filter(|models| *models != Default::default());
            app.create(
                CreateSession {
                    workspace,
                    plan_mode,
                    demo: false,
                    agent: page.new_agent.get_untracked(),
                    permissions,
                    models,
                    worktree: page.new_worktree.get_untracked(),
                },
                message,
                Some(&session_id),
            );
        }
    }
}
