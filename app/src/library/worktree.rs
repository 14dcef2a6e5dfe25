//! A session's worktree: what is not committed yet, Commit, and Clean up.

use icondata_lu::{LuGitBranch, LuTriangleAlert};
use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use protocol::change_worktree::Change;
use protocol::command::Action;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{ChangeWorktree, Rights};

use crate::keyboard::Act;
use crate::reactive::{effect, memo};
use crate::state::use_app;
use crate::text::{label, tr, unanswered};
use crate::widgets::{button, close_dialog, icon, line_input, live, switch, when};

pub fn contents() -> AnyView {
    let app = use_app();
    let (message, branch) = app.screen.with(|screen| {
        (
            RwSignal::new(screen.title.clone()),
            screen.worktree.clone().unwrap_or_default().branch,
        )
    });
    let is_busy = app.watch(|screen| screen.is_acting || screen.run != 0);
    let place = app.inspect(move || is_busy.with(|_| Some(Query::Place(true))));
    let found = memo(move || {
        if let Some(Answer::Place(place)) = place.answer.get() {
            Some(place)
        } else {
            None
        }
    });
    let changes = memo(move || {
        found
            .get()
            .filter(|place| !place.is_gone)
            .map(|place| place.changes)
    });
    let sharers = move || {
        let count = found
            .get()
            .map(|place| place.sharers)
            .filter(|count| *count > 0)?;
        Some(
            html! { <p class="note warning" role="alert">{icon(LuTriangleAlert)} <span class="wrap">{tr!(worktree_shared, count)}</span></p> },
        )
    };
    let (is_clean, discards) = (
        move || changes.read().as_deref() == Some(""),
        RwSignal::new(false),
    );
    effect(move || (!Act::Worktree.is_possible(app)).then(close_dialog));
    let change = move |change: Change| {
        app.act(Action::ChangeWorktree(ChangeWorktree {
            change: Some(change),
        }))
    };
    let commit = move |event: SubmitEvent| {
        event.prevent_default();
        change(Change::Commit(message.get()));
    };
    let status = move || match changes.get() {
        Some(changes) if changes.is_empty() => tr!(all_committed).to_owned(),
        None if found.read().is_some() => tr!(worktree_gone).to_owned(),
        changes => changes.unwrap_or_else(|| unanswered(place.answer.get())),
    };
    let form = move || {
        html! {
            <form class="commit" on:submit=commit>
                {line_input(label!(commit_message), message)}
                <button class="primary" disabled=move || message.read().trim().is_empty()>{label!(commit)}</button>
            </form>
            {app.may(Rights::Full).then(|| switch(label!(discard_changes), label!(discard_changes_detail), discards))}
        }
        .into_any()
    };
    html! {
        <p class="row">{icon(LuGitBranch)} <code class="wrap">{branch}</code></p>
        <pre class="output preview" tabindex="0" role="group" aria-label=label!(uncommitted)>{live(status)}</pre>
        <fieldset class="fields" role="none" disabled=is_busy>
            {when(move || !is_clean(), form)}
            {live(sharers)}
            <fieldset class="row" role="none" disabled=move || !is_clean() && !discards.get()>
                <small class="wrap">{label!(clean_up_detail)}</small>
                {button("plain", None, label!(clean_up), move || change(Change::Remove(discards.get_untracked())))}
            </fieldset>
        </fieldset>
        <p class="bad failure" role="alert">{live(move || app.problem.get().or((app.screen.read().run != 0).then(|| tr!(error_busy).to_owned())))}</p>
    }
    .into_any()
}
