//! The palette: one field that finds commands, sessions and messages.

use client::completion::has_words;
use leptos::prelude::*;
use protocol::inspect::Query;
use protocol::inspected::Answer;

use super::acts::{ACTS, Act};
use super::shown;
use crate::reactive::memo;
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{age, label, title_or_new, tr};
use crate::widgets::{Choice, Dialog, Picker, close_dialog, is_composing, line_input, live};

const SESSIONS_SHOWN: usize = 5;

#[derive(Clone, PartialEq)]
enum Target {
    Act(Act),
    /// With the event to show, or zero.
    Session(String, u64),
}

#[component]
pub fn Palette() -> impl IntoView {
    html! { <Dialog title=label!(search) is_open=use_page().is_palette_open>{contents()}</Dialog> }
}

fn contents() -> AnyView {
    let (app, page, typed) = (use_app(), use_page(), RwSignal::new(String::new()));
    let has_keyboard = crate::composer::is_desktop();
    let hits = app.inspect(move || {
        Some(typed.get())
            .filter(|typed| !typed.trim().is_empty())
            .map(Query::Search)
    });
    let found = memo(move || {
        let (typed, sessions, mut found) = (
            typed.read().trim().to_owned(),
            app.sessions.read(),
            Vec::new(),
        );
        let fits = |name: &str| has_words(name, &typed);
        for (act, keys) in ACTS
            .into_iter()
            .filter(|(act, _)| *act != Act::Search && act.is_possible(app) && fits(act.name(app)))
        {
            found.push((
                Target::Act(act),
                Choice {
                    title: act.name(app).to_owned(),
                    note: if has_keyboard {
                        shown(keys)
                    } else {
                        String::new()
                    },
                    ..Choice::default()
                },
            ));
        }
        for session in sessions
            .iter()
            .filter(|session| !typed.is_empty() && fits(&session.title))
            .take(SESSIONS_SHOWN)
        {
            let choice = Choice {
                title: title_or_new(&session.title),
                note: age(session.changed_at),
                ..Choice::default()
            };
            found.push((Target::Session(session.session_id.clone(), 0), choice));
        }
        for hit in if let Some(Answer::Hits(found)) = hits.answer.get() {
            found.hits
        } else {
            Vec::new()
        } {
            let Some(session) = sessions
                .iter()
                .find(|session| session.session_id == hit.session_id)
            else {
                continue;
            };
            let choice = Choice {
                title: title_or_new(&session.title),
                detail: [hit.before, hit.found, hit.after],
                note: age(session.changed_at),
            };
            found.push((Target::Session(hit.session_id, hit.sequence), choice));
        }
        found
    });
    let pick = move |index: usize| {
        let target = found
            .read_untracked()
            .get(index)
            .map(|(target, _)| target.clone());
        close_dialog();
        page.is_drawer_open.set(false);
        match target {
            Some(Target::Act(act)) => act.run(app, page),
            Some(Target::Session(id, sequence)) => {
                app.go_to(&id);
                app.update(|client| client.seek(sequence));
                crate::js::element("#hit")
                    .into_iter()
                    .for_each(|hit| hit.scroll_into_view());
            }
            None => {}
        }
    };
    let picker = Picker::new(
        "palette",
        memo(move || found.get().into_iter().map(|(_, choice)| choice).collect()),
        Callback::new(pick),
    );
    let field = line_input(label!(search_hint), typed)
        .attribute("role", "combobox")
        .attribute("aria-controls", picker.id)
        .attribute("aria-expanded", move || {
            if picker.current().is_some() {
                "true"
            } else {
                "false"
            }
        })
        .attribute("aria-activedescendant", move || picker.current_id())
        .on(leptos::ev::keydown, move |event| {
            _ = !is_composing(&event) && picker.take_key(&event)
        });
    let note = move || match picker.current() {
        _ if !app.is_online() => tr!(search_offline),
        None if hits.is_fresh.get() => tr!(nothing_found),
        _ => "",
    };
    html! { <div class="palette">{field} {picker.view(label!(search))} <small role="status">{live(note)}</small></div> }
        .into_any()
}
