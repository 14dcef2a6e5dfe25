//! The settings dialog.

use leptos::prelude::*;

use crate::browser;
use crate::features::models::ModelList;
use crate::settings::Setting;
use crate::state::{Push, use_app, use_page};
use crate::text::{from_host, t};
use crate::ui::{Button, Dialog, Select, SelectOption};

#[component]
pub fn SettingsDialog() -> impl IntoView {
    let page = use_page();

    view! {
        <Dialog title=move || t!("settings") is_open=page.dialogs.settings>
            <SettingSelect setting=Setting::Language label=move || t!("language") />
            <SettingSelect setting=Setting::Theme label=move || t!("theme") />
            // On a touch screen Enter always starts a new line.
            <Show when=|| !browser::has_touch_screen()>
                <SettingSelect setting=Setting::EnterKey label=move || t!("enter-key") />
            </Show>
            <Notifications />
            <ModelList />
        </Dialog>
    }
}

#[component]
fn SettingSelect(setting: Setting, #[prop(into)] label: Signal<String>) -> impl IntoView {
    view! {
        <Select
            label
            options=move || options_of(setting)
            value=move || setting.get()
            on_change=move |value: String| setting.set(value)
        />
    }
}

fn options_of(setting: Setting) -> Vec<SelectOption> {
    match setting {
        Setting::Language => vec![
            SelectOption::new("", t!("follow-browser")),
            SelectOption::new("en", "English"),
            SelectOption::new("zh", "中文"),
        ],
        Setting::Theme => vec![
            SelectOption::new("", t!("follow-browser")),
            SelectOption::new("light", t!("light")),
            SelectOption::new("dark", t!("dark")),
        ],
        Setting::EnterKey => vec![
            SelectOption::new("", t!("enter-queues")),
            SelectOption::new("steer", t!("enter-steers")),
        ],
        // This one is chosen in the session list.
        Setting::Project => Vec::new(),
    }
}

/// Says whether notifications are on, with a button that changes that where the browser can.
#[component]
fn Notifications() -> impl IntoView {
    let app = use_app();
    let hosts = app.hosts;

    let status = move || match hosts.push.get() {
        Push::On(_) => match app.devices.get().own {
            Some(own) if !own.push_error.is_empty() => {
                from_host(&own.push_error, &own.push_error_translation)
            }
            _ => t!("push-on"),
        },
        Push::Off | Push::Unknown => t!("push-off"),
        Push::Insecure => t!("push-insecure"),
        Push::Unsupported => t!("push-unsupported"),
        Push::Denied => t!("push-denied"),
        Push::Failed(cause) => t!("push-failed", cause = cause),
    };
    let is_on = move || matches!(hosts.push.get(), Push::On(_));
    let can_toggle = move || {
        !matches!(
            hosts.push.get(),
            Push::Insecure | Push::Unsupported | Push::Unknown
        )
    };
    let toggle = move || {
        if is_on() {
            hosts.turn_push_off();
        } else {
            hosts.turn_push_on();
        }
    };

    view! {
        <div class="row" role="group" aria-label=move || t!("notifications")>
            <div class="labelled wrap">
                <span>{move || t!("notifications")}</span>
                <small>{status}</small>
            </div>
            <Show when=can_toggle>
                <Button
                    class="plain"
                    label=move || if is_on() { t!("turn-off") } else { t!("turn-on") }
                    on_click=toggle
                />
            </Show>
        </div>
    }
}
