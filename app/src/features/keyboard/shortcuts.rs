//! Keyboard shortcuts, and the dialog that lists them.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::UserCommand;
use crate::browser::{self, js};
use crate::settings::is_enter_swapped;
use crate::state::{App, Page, use_app, use_page};
use crate::text::t;
use crate::ui::{Dialog, is_composing};

/// Listens for shortcuts on the whole page, and holds their dialog.
#[component]
pub fn Shortcuts() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    browser::intercept_on_document("keydown", move |event| {
        // A form that fills itself in sends this event with no key.
        if js::get(event, "key").is_string() {
            run_shortcut(app, page, event.unchecked_ref());
        }
    });

    view! {
        <Dialog title=move || t!("shortcuts") is_open=page.dialogs.shortcuts>
            <ShortcutList />
        </Dialog>
    }
}

fn run_shortcut(app: App, page: Page, event: &KeyboardEvent) {
    let pressed = pressed_keys(event);
    let Some(command) = UserCommand::ALL
        .into_iter()
        .find(|command| command.shortcut() == Some(&pressed))
    else {
        return;
    };

    let is_dialog_open = browser::find("dialog[open]").is_some();
    if !is_composing(event) && !is_dialog_open && command.is_available(app) {
        event.prevent_default();
        command.run(app, page);
    }
}

/// Writes a key press as [`UserCommand::shortcut`] does, such as "Ctrl Shift O".
fn pressed_keys(event: &KeyboardEvent) -> String {
    let key = match event.key().as_str() {
        "ArrowUp" => "↑".to_owned(),
        "ArrowDown" => "↓".to_owned(),
        // Option on a Mac, and other alphabets, change the letter.
        key if !key.is_ascii() => event.code().replace("Key", ""),
        key => key.to_ascii_uppercase(),
    };

    let mut keys = String::new();
    if event.ctrl_key() || event.meta_key() {
        keys.push_str("Ctrl ");
    }
    if event.alt_key() {
        keys.push_str("Alt ");
    }
    // Some keyboards need Shift for a sign.
    if event.shift_key() && key != "/" && key != "." {
        keys.push_str("Shift ");
    }
    keys + &key
}

/// Names keys as this keyboard labels them.
pub fn key_labels(keys: &str) -> String {
    let user_agent = window().navigator().user_agent().unwrap_or_default();
    if user_agent.contains("Mac OS") {
        keys.replace("Ctrl", "⌘").replace("Alt", "⌥")
    } else {
        keys.to_owned()
    }
}

#[component]
fn ShortcutList() -> impl IntoView {
    let app = use_app();
    let commands = UserCommand::ALL.into_iter().filter_map(|command| {
        let keys = command.shortcut()?;
        Some(view! { <ShortcutRow name=command.name(app) keys /> })
    });
    let queue_keys = if is_enter_swapped() {
        "Ctrl Enter"
    } else {
        "Enter"
    };
    let steer_keys = if is_enter_swapped() {
        "Enter"
    } else {
        "Ctrl Enter"
    };

    view! {
        <dl class="shortcuts">
            {commands.collect_view()}
            <ShortcutRow name=t!("send-or-queue") keys=queue_keys />
            <ShortcutRow name=t!("steer") keys=steer_keys />
            <ShortcutRow name=t!("new-line") keys="Shift Enter" />
            <ShortcutRow name=t!("earlier-message") keys="↑" />
            <ShortcutRow name=t!("mention-file") keys="@" />
            <ShortcutRow name=t!("slash-command") keys="/" />
        </dl>
    }
}

#[component]
fn ShortcutRow(name: String, keys: &'static str) -> impl IntoView {
    view! {
        <div class="row">
            <dt class="wrap">{name}</dt>
            <dd><kbd>{key_labels(keys)}</kbd></dd>
        </div>
    }
}
