//! The open session's rows.

mod activity;
mod attachment;
mod diff;
mod message;
mod reply;
mod scroll;
mod tool;

use std::collections::HashMap;
use std::mem::discriminant;
use std::sync::Arc;

use client::{Aside, Body, Client, Row};
use icondata_lu::{LuCircleStop, LuSearch, LuTriangleAlert};
use leptos::prelude::*;
use protocol::RunOutcome;

use self::activity::Activity;
pub use self::attachment::{AttachmentDialog, chip};
pub use self::diff::{diff, pickable_diff};
pub use self::message::receipt;
use self::scroll::Scroller;
use crate::plan::{Card, TaskCard};
use crate::reactive::{Memo, effect, memo};
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{count, from_host, label, named, tr};
use crate::widgets::{Each, Fold, button, icon, live, named_icon, track_visibility};

type Rows = Vec<(Arc<str>, ArcRwSignal<Body>)>;

#[component]
pub fn Transcript() -> impl IntoView {
    let app = use_app();
    let rows = keyed(app.watch(|screen| screen.rows.clone()));
    let (is_following, older_than) = (
        use_page().is_following,
        app.watch(|screen| screen.older_than),
    );
    effect(move || app.note_following(is_following.get()));
    html! {
        <Scroller first_row=memo(move || rows.read().first().map(|(key, _)| key.clone()))>
            <section class="column transcript" aria-label=label!(transcript)>
                {live(move || older_than.get().map(|_| untrack(older)))}
                {list(rows)}
                <Activity />
            </section>
        </Scroller>
    }
}

/// Coming into sight presses it. Each page gets a new one, in case that page leaves it in sight.
fn older() -> AnyView {
    let (app, node, is_away) = (use_app(), NodeRef::new(), RwSignal::new(true));
    let (load, is_near) = (
        move || app.update(Client::load_older),
        memo(move || !is_away.get() && app.is_online()),
    );
    track_visibility(node, is_away);
    effect(move || is_near.get().then(|| untrack(load)));
    html! { <div class="older" node_ref=node>{button("plain", None, label!(load_older), load)}</div> }.into_any()
}

/// Each row has its own signal, so a change redraws that row alone.
fn keyed(source: Memo<Vec<Row>>) -> RwSignal<Rows> {
    let rows = RwSignal::new(Rows::new());
    effect(move || {
        let mut known: HashMap<Arc<str>, ArcRwSignal<Body>> =
            rows.get_untracked().into_iter().collect();
        let signal_for = |row: &Row| {
            let body = known
                .remove(&row.key)
                .unwrap_or_else(|| ArcRwSignal::new(row.body.clone()));
            if body.with_untracked(|body| *body != row.body) {
                body.set(row.body.clone());
            }
            (row.key.clone(), body)
        };
        rows.set(source.read().iter().map(signal_for).collect());
    });
    rows
}

fn list(rows: RwSignal<Rows>) -> AnyView {
    html! { <Each each=move || rows.get() key=|(key, _)| key.clone() children=|(_, body)| row(body.into()) /> }
        .into_any()
}

fn row(body: RwSignal<Body>) -> AnyView {
    macro_rules! part {
        ($variant:path, $first:expr) => {
            memo(move || {
                if let $variant(part) = body.get() {
                    part
                } else {
                    $first.clone()
                }
            })
        };
    }
    let kind = memo(move || body.with(discriminant));
    let view = move || {
        match body.get_untracked() {
        Body::Message(first) => message::bubble(part!(Body::Message, first)),
        Body::Reply(first) => reply::reply(part!(Body::Reply, first)),
        Body::Aside(first) => aside(part!(Body::Aside, first)),
        Body::Tools(first) => tool::tools(part!(Body::Tools, first)),
        Body::Plan(first) => html! { <Card card=part!(Body::Plan, first) /> }.into_any(),
        Body::Ask(first) => crate::ask::card(part!(Body::Ask, first)),
        Body::Tasks(first) => html! { <TaskCard tasks=part!(Body::Tasks, first) /> }.into_any(),
        Body::Report(first) => crate::plan::report(part!(Body::Report, first)),
        Body::Rewind(first) => crate::changes::rewind_row(part!(Body::Rewind, first)),
        Body::Strayed(amendment) => {
            let paths = named(&amendment.paths, amendment.paths.len() as u32 + amendment.omitted);
            warning(if amendment.while_planning { tr!(job_wrote, paths) } else { tr!(strayed, paths) })
        }
        Body::Uncovered(uncovered) if uncovered.error.is_empty() => {
            warning(tr!(uncovered, named(&uncovered.files, uncovered.count)))
        }
        Body::Uncovered(uncovered) => warning(tr!(no_checkpoints, from_host(&uncovered.error))),
        Body::Cleared => html! { <p class="note">{label!(context_cleared)}</p> }.into_any(),
        Body::Context { source, text } => context(source, text),
        Body::CutOff { outcome, error } => cut_off(outcome, error),
        Body::Hit => {
            html! { <p id="hit" class="row caption accent">{icon(LuSearch)} {label!(search_hit)}</p> }.into_any()
        }
        Body::Gap => {
            let app = use_app();
            button("plain older", None, label!(load_later), move || app.update(Client::load_later))
        }
        Body::Unknown => html! { <p class="note">{label!(unknown_event)}</p> }.into_any(),
    }
    };
    live(move || {
        kind.with(|_| ());
        untrack(view)
    })
}

fn context(source: Arc<str>, text: Arc<str>) -> AnyView {
    let summary =
        html! { <span class="clip">{live(move || tr!(context_from, source))}</span> }.into_any();
    html! { <Fold summary><pre class="output">{text.to_string()}</pre></Fold> }.into_any()
}

fn aside(aside: Memo<Aside>) -> AnyView {
    let (
        app,
        Aside {
            sequence,
            compacted,
            ..
        },
    ) = (use_app(), aside.get_untracked());
    let title = move || {
        compacted.map_or(tr!(reasoning).to_owned(), |(before, after)| {
            tr!(compacted, count(before.into()), count(after.into()))
        })
    };
    let contents = move || {
        effect(move || {
            if aside.read().text.is_none() && app.is_online() {
                app.update(|client| client.load_detail(sequence));
            }
        });
        html! { <p class="aside old-plan">{live(move || aside.get().text.map_or(tr!(loading).to_owned(), |text| text.to_string()))}</p> }
    };
    html! { <Fold summary=html! { <span class="clip">{live(title)}</span> }.into_any()>{contents()}</Fold> }.into_any()
}

fn cut_off(outcome: RunOutcome, error: Arc<str>) -> AnyView {
    let (class, picture, text) = match outcome {
        // Its error names it.
        RunOutcome::Failed if use_app().screen.read_untracked().abilities().runs_tools => {
            ("note bad", LuTriangleAlert, Signal::stored(""))
        }
        RunOutcome::Failed => ("note bad", LuTriangleAlert, label!(run_failed)),
        RunOutcome::Interrupted => ("note", LuTriangleAlert, label!(run_interrupted)),
        RunOutcome::Looping => ("note", LuTriangleAlert, label!(run_looping)),
        RunOutcome::Stopped | RunOutcome::Finished => ("note", LuCircleStop, label!(run_stopped)),
    };
    html! { <p class=class>{icon(picture)} <span class="wrap">{text}" "{live(move || from_host(&error))}</span></p> }
        .into_any()
}

fn warning(text: String) -> AnyView {
    html! { <p class="note">{named_icon(icon(LuTriangleAlert), "row wait", label!(notice))} <span class="wrap">{text}</span></p> }.into_any()
}
