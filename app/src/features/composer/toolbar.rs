//! The row of buttons under the message box.

use client::Screen;
use client::composer::Gesture;
use icondata_lu::{
    LuArrowUp, LuCamera, LuCheck, LuCornerDownRight, LuList, LuPaperclip, LuPlus, LuSquare, LuX,
};
use leptos::prelude::*;

use super::plan_mode_detail;
use crate::features::attachments::Tray;
use crate::features::permissions::PermissionsButton;
use crate::state::{use_app, use_is_unconfined, use_page};
use crate::text::t;
use crate::ui::{Button, Icon, IconButton, Menu};

#[component]
pub fn Toolbar(
    tray: Tray,
    in_plan_mode: Memo<bool>,
    #[prop(into)] on_send: Callback<Gesture>,
) -> impl IntoView {
    let app = use_app();

    view! {
        <div class="row tools">
            <Menu icon=LuPlus label=move || t!("add")>
                <PlanModeItem in_plan_mode />
                <Button
                    icon=LuPaperclip
                    label=move || t!("attach-files")
                    on_click=move || tray.choose_files()
                />
                <Button
                    class="touch"
                    icon=LuCamera
                    label=move || t!("take-photo")
                    on_click=move || tray.take_photo()
                />
            </Menu>
            <Show when=move || in_plan_mode.get() || app.is_new_session()>
                <PlanModePill in_plan_mode />
            </Show>
            <PermissionsButton />
            <span class="grow"></span>
            <SendButtons on_send />
        </div>
    }
}

/// Shows that plan mode is on, and turns it off. A new session also has it while the mode is off.
#[component]
fn PlanModePill(in_plan_mode: Memo<bool>) -> impl IntoView {
    let page = use_page();
    let hint = move || in_plan_mode.get().then(|| t!("close-plan-mode"));

    view! {
        <button
            type="button"
            class="pill"
            class:wait=in_plan_mode
            title=hint
            aria-pressed=move || in_plan_mode.get().to_string()
            on:click=move |_| page.set_plan_mode(!in_plan_mode.get())
        >
            <Icon icon=LuList />
            {move || t!("plan")}
            <Show when=move || in_plan_mode.get()>
                <Icon icon=LuX />
            </Show>
        </button>
    }
}

/// The item of the menu that turns plan mode on and off.
#[component]
fn PlanModeItem(in_plan_mode: Memo<bool>) -> impl IntoView {
    let page = use_page();
    let is_unconfined = use_is_unconfined();

    view! {
        <button
            type="button"
            aria-label=move || t!("plan-mode")
            aria-pressed=move || in_plan_mode.get().to_string()
            on:click=move |_| page.set_plan_mode(!in_plan_mode.get())
        >
            <Icon icon=LuList />
            {move || t!("plan-mode")}
            <small class="grow">{move || plan_mode_detail(is_unconfined.get())}</small>
            <Show when=move || in_plan_mode.get()>
                <Icon icon=LuCheck />
            </Show>
        </button>
    }
}

/// Send, or Steer and Queue while the agent works and has asked nothing. Stop shows during any run.
#[component]
fn SendButtons(on_send: Callback<Gesture>) -> impl IntoView {
    let app = use_app();
    let must_wait = app.select(|screen| screen.run != 0 && screen.answerable_question.is_none());
    let has_question = app.select(|screen| screen.answerable_question.is_some());
    let has_text = Memo::new(move |_| !app.draft(&app.session_id.read()).trim().is_empty());
    let can_steer = app.select(Screen::can_steer);
    let queue = move || on_send.run(Gesture::Queue);
    let send_button = move || {
        view! {
            <IconButton
                class="square send"
                icon=LuArrowUp
                label=move || t!("send")
                on_click=queue
            />
        }
    };

    view! {
        <Show when=move || must_wait.get() fallback=send_button>
            <Show when=move || can_steer.get()>
                <Button
                    class="plain"
                    icon=LuCornerDownRight
                    label=move || t!("steer")
                    on_click=move || on_send.run(Gesture::Steer)
                />
            </Show>
            <Button class="plain queue" label=move || t!("queue") on_click=queue />
        </Show>
        // A message may have been begun before the question came. Its button stays where it was.
        <Show when=move || has_text.get() && has_question.get()>
            <Button
                class="plain queue"
                label=move || t!("queue")
                on_click=move || on_send.run(Gesture::QueuePastQuestion)
            />
        </Show>
        <Show when=move || app.is_running()>
            <IconButton
                class="square stop"
                icon=LuSquare
                label=move || t!("stop")
                on_click=move || app.stop_run()
            />
        </Show>
    }
}
