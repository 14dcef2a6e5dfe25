//! Shortcuts, and the sheet that lists them.

mod acts;
mod palette;

use gloo_events::{EventListener, EventListenerOptions};
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use self::acts::ACTS;
pub use self::acts::{Act, IN_MENU};
pub use self::palette::Palette;
use crate::js::{element, get};
use crate::shell::use_page;
use crate::state::{Setting, use_app};
use crate::text::{label, tr};
use crate::widgets::{Dialog, is_composing};

#[component]
pub fn Shortcuts() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let on_key = move |event: &web_sys::Event| {
        // A form that fills itself in sends this event with no key.
        let event: &KeyboardEvent =
            Some(event.unchecked_ref()).filter(|_| get(event, "key").is_string())?;
        let chord = chord(event);
        let (act, _) = ACTS
            .into_iter()
            .find(|(_, keys)| *keys == chord && !keys.is_empty())?;
        let is_free =
            !is_composing(event) && element("dialog[open]").is_none() && act.is_possible(app);
        is_free.then(|| {
            event.prevent_default();
            act.run(app, page);
        })
    };
    let options = EventListenerOptions::enable_prevent_default();
    StoredValue::new_local(EventListener::new_with_options(
        &document(),
        "keydown",
        options,
        move |event| on_key(event).unwrap_or_default(),
    ));
    let sheet = move || {
        let (queue, steer) = if Setting::is_enter_swapped() {
            ("Ctrl Enter", "Enter")
        } else {
            ("Enter", "Ctrl Enter")
        };
        let writing = [
            (tr!(send_or_queue), queue),
            (tr!(steer), steer),
            (tr!(new_line), "Shift Enter"),
            (tr!(earlier_message), "↑"),
            (tr!(mention_file), "@"),
            (tr!(slash_command), "/"),
        ];
        let anywhere = ACTS
            .into_iter()
            .filter(|(_, keys)| !keys.is_empty())
            .map(|(act, keys)| (act.name(app), keys));
        let row = |(name, keys): (&'static str, &str)| html! { <div class="row"><dt class="wrap">{name}</dt> <dd><kbd>{shown(keys)}</kbd></dd></div> };
        html! { <dl class="shortcuts">{anywhere.chain(writing).map(row).collect_view()}</dl> }
    };
    html! { <Dialog title=label!(shortcuts) is_open=page.is_shortcuts_open>{sheet()}</Dialog> }
}

/// As this keyboard labels them.
pub fn shown(keys: &str) -> String {
    let is_apple = window()
        .navigator()
        .user_agent()
        .is_ok_and(|agent| agent.contains("Mac OS"));
    if is_apple {
        keys.replace("Ctrl", "⌘").replace("Alt", "⌥")
    } else {
        keys.to_owned()
    }
}

fn chord(event: &KeyboardEvent) -> String {
    let key = match event.key().as_str() {
        "ArrowUp" => "↑".to_owned(),
        "ArrowDown" => "↓".to_owned(),
        // Option on a Mac, and other alphabets, change the letter.
        key if !key.is_ascii() => event.code().replace("Key", ""),
        key => key.to_ascii_uppercase(),
    };
    // Some keyboards need Shift for a sign.
    let held = [
        (event.ctrl_key() || event.meta_key(), "Ctrl "),
        (event.alt_key(), "Alt "),
        (event.shift_key() && key != "/" && key != ".", "Shift "),
    ];
    held.into_iter()
        .filter(|(is_held, _)| *is_held)
        .map(|(_, name)| name)
        .chain([&*key])
        .collect()
}
