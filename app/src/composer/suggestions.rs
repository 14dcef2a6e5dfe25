//! What the message box offers as the user types: files after `@`, commands after `/`, and earlier messages on the up arrow.

use client::Client;
use client::completion::{Completion, fitting};
use client::composer::earlier_message;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use protocol::SlashCommand;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use wasm_bindgen::JsCast;
use web_sys::HtmlTextAreaElement;

use crate::agent::use_is_unconfined;
use crate::reactive::{effect, memo};
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::tr;
use crate::widgets::{Choice, Picker};

/// The list, and the handler of the box's keys.
pub fn suggestions(draft: Signal<String>) -> (Picker, Callback<KeyboardEvent, bool>) {
    let (app, page, is_unconfined) = (use_app(), use_page(), use_is_unconfined());
    // The draft for which the list stays shut, and how far back that draft is if it is an earlier message.
    let (quiet, back) = (
        RwSignal::new(String::new()),
        StoredValue::new(None::<usize>),
    );
    let completion = memo(move || {
        page.selection.track();
        let draft = draft.get();
        let caret = (draft != *quiet.read() && draft.contains(['@', '/']))
            .then(area)??
            .selection_start()
            .ok()??;
        Completion::at(&js_sys::JsString::from(draft).slice(0, caret).as_string()?)
    });
    let wants_commands = memo(move || matches!(*completion.read(), Some(Completion::Command(_))));
    let commands = app.inspect(move || wants_commands.get().then_some(Query::Commands(true)));
    let files = app.inspect(move || {
        if let Some(Completion::File(typed)) = completion.get() {
            Some(Query::Files(typed))
        } else {
            None
        }
    });
    let choices = memo(move || match completion.get() {
        Some(Completion::File(_)) => files
            .paths()
            .into_iter()
            .map(|title| Choice {
                title,
                ..Choice::default()
            })
            .collect(),
        Some(Completion::Command(typed)) => {
            let users = if let Some(Answer::Commands(known)) = commands.answer.get() {
                known.commands
            } else {
                Vec::new()
            };
            let choice = |command: SlashCommand| Choice {
                title: format!("/{}", command.name),
                note: command.description,
                ..Choice::default()
            };
            fitting(&[own_commands(is_unconfined.get()), users].concat(), &typed)
                .into_iter()
                .map(choice)
                .collect()
        }
        None => Vec::new(),
    });
    let set = move |text: String| app.set_draft(&app.session_id.get_untracked(), text);
    let pick = move |index: usize| {
        let (area, choice) = (area()?, choices.get_untracked().into_iter().nth(index)?);
        let (text, length) = completion
            .get_untracked()?
            .replacement(choice.title.trim_start_matches('/'));
        let caret = area.selection_start().ok()??;
        drop(crate::js::call(
            &area,
            "setRangeText",
            &[
                text.into(),
                caret.saturating_sub(length).into(),
                caret.into(),
                "end".into(),
            ],
        ));
        set(area.value());
        area.focus().ok()
    };
    let picker = Picker::new(
        "suggestions",
        choices,
        Callback::new(move |index| pick(index).unwrap_or_default()),
    );
    // How far back the user wants to go, and in which session from which draft, while older pages are loading.
    let awaited = StoredValue::new(None::<(usize, [String; 2])>);
    let here = move || [app.session_id.get(), draft.get()];
    let show = move |next: Option<usize>| {
        let text = next.map_or(Some(String::new()), |next| {
            earlier_message(&app.screen.read(), next).map(str::to_owned)
        });
        let Some(text) = text else {
            let next = next.filter(|_| app.screen.read().older_than.is_some())?;
            awaited.set_value(Some((next, here())));
            app.update(Client::load_older);
            return Some(());
        };
        back.set_value(next);
        quiet.set(text.clone());
        set(text);
        Some(())
    };
    let older_than = app.watch(|screen| screen.older_than);
    effect(move || {
        older_than.track();
        let (next, from) = awaited.write_value().take()?;
        untrack(|| (from == here()).then(|| show(Some(next))))
    });
    let recall = move |is_older: bool| {
        let (area, now) = (
            area()?,
            back.get_value()
                .filter(|_| *quiet.read() == *draft.read() && !draft.read().is_empty()),
        );
        // With the caret inside the text, the arrows move it.
        let is_at_end = area.selection_start().ok()?? == area.text_length();
        let next = match (now, is_older) {
            (None, true) if draft.read().is_empty() => Some(0),
            (Some(now), _) if is_at_end => now.checked_add_signed(if is_older { 1 } else { -1 }),
            _ => return None,
        };
        show(next)
    };
    let on_key = move |event: KeyboardEvent| match (event.key().as_str(), picker.current()) {
        // A command that is typed out is sent.
        ("Enter", Some(index))
            if choices.read()[index]
                .title
                .eq_ignore_ascii_case(&draft.read()) =>
        {
            false
        }
        ("Tab", Some(index)) if !event.shift_key() => pick(index).is_some(),
        ("Escape", Some(_)) => {
            back.set_value(None);
            quiet.try_set(draft.get()).is_none()
        }
        (_, Some(_)) => picker.take_key(&event),
        (key @ ("ArrowUp" | "ArrowDown"), _) if !event.shift_key() && !event.alt_key() => {
            recall(key == "ArrowUp").is_some()
        }
        _ => false,
    };
    (picker, Callback::new(on_key))
}

fn own_commands(is_unconfined: bool) -> Vec<SlashCommand> {
    let own = [
        (
            "plan",
            if is_unconfined {
                tr!(plan_mode_watched)
            } else {
                tr!(plan_mode_detail)
            },
        ),
        ("changes", tr!(about_changes)),
        ("rewind", tr!(about_rewind)),
        ("todos", tr!(about_todos)),
        ("compact", tr!(about_compact)),
    ];
    own.into_iter()
        .map(|(name, description)| SlashCommand {
            name: name.to_owned(),
            description: description.to_owned(),
        })
        .collect()
}

fn area() -> Option<HtmlTextAreaElement> {
    crate::js::element(".composer textarea").map(JsCast::unchecked_into)
}
