//! The settings dialog.

use leptos::prelude::*;

use super::use_page;
use crate::models::ModelList;
use crate::state::{Push, Setting, use_app};
use crate::text::{Label, from_host, label, tr};
use crate::widgets::{Dialog, Select, button, live};

#[component]
pub fn Settings() -> impl IntoView {
    let page = use_page();
    html! {
        <Dialog title=label!(settings) is_open=page.is_settings_open>
            {choice(label!(language), Setting::Language, || vec![("", tr!(follow_browser)), ("en", "English"), ("zh", "中文")])}
            {choice(label!(theme), Setting::Theme, || vec![("", tr!(follow_browser)), ("light", tr!(light)), ("dark", tr!(dark))])}
            {choice(label!(enter_key), Setting::EnterKey, || vec![("", tr!(enter_queues)), ("steer", tr!(enter_steers))])}
            <Notifications />
            <ModelList />
        </Dialog>
    }
}

#[component]
fn Notifications() -> impl IntoView {
    let (app, fleet) = (use_app(), use_app().fleet);
    let state = move || match fleet.push.get() {
        Push::On(_) => app
            .devices
            .get()
            .own
            .map(|own| from_host(&own.push_error))
            .filter(|error| !error.is_empty())
            .unwrap_or(tr!(push_on).to_owned()),
        Push::Off | Push::Unknown => tr!(push_off).to_owned(),
        Push::Insecure => tr!(push_insecure).to_owned(),
        Push::Unsupported => tr!(push_unsupported).to_owned(),
        Push::Denied => tr!(push_denied).to_owned(),
        Push::Failed(cause) => tr!(push_failed, cause),
    };
    let action = move || match fleet.push.get() {
        Push::On(_) => Some(button("plain", None, label!(turn_off), move || {
            fleet.turn_push_off()
        })),
        Push::Insecure | Push::Unsupported | Push::Unknown => None,
        _ => Some(button("plain", None, label!(turn_on), move || {
            fleet.turn_push_on()
        })),
    };
    html! {
        <div class="row" role="group" aria-label=label!(notifications)>
            <div class="labelled wrap"><span>{label!(notifications)}</span> <small>{live(state)}</small></div>
            {live(action)}
        </div>
    }
}

fn choice(
    label: Label,
    setting: Setting,
    options: fn() -> Vec<(&'static str, &'static str)>,
) -> AnyView {
    let options = Signal::derive(move || {
        options()
            .into_iter()
            .map(|(value, text)| (value.to_owned(), text.to_owned()))
            .collect()
    });
    let (value, on_change) = (
        Signal::derive(move || setting.get()),
        Callback::new(move |value| setting.set(value)),
    );
    html! { <Select label options value on_change /> }.into_any()
}
