//! The files that a plan may change, the checks that it must pass, and the access that it may use.

use client::review::{Listed, Mark, list, rehearsal_of};
use icondata_lu::{LuCheck, LuClock, LuMinus, LuX};
use leptos::prelude::*;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{Paths, Rehearsal, RehearsalOutcome, Terms};

use crate::features::access::{Entry, MayUse, Ticks};
use crate::state::{use_app, use_page};
use crate::text::t;
use crate::ui::Icon;

#[component]
pub fn TermLists(
    #[prop(into)] terms: Signal<Terms>,
    /// With this, the entries that were added or removed since then are marked.
    #[prop(optional, into)]
    earlier: Signal<Option<Terms>>,
    /// If the plan waits for a decision, its new files are marked and the others open on a click.
    #[prop(optional)]
    is_pending: bool,
    #[prop(optional, into)] rehearsals: Signal<Vec<Rehearsal>>,
    #[prop(optional)] ticks: Option<Ticks>,
) -> impl IntoView {
    let app = use_app();
    let files =
        Memo::new(move |_| compare(&terms.read().files, earlier.get().map(|terms| terms.files)));
    let checks = Memo::new(move |_| {
        compare(
            &terms.read().checks,
            earlier.get().map(|terms| terms.checks),
        )
    });

    // A rewind offers the plan again before its files are back, so each checkpoint calls for a new
    // look.
    let span = app.select(|screen| screen.span.clone());
    let inspection = app.inspect(move || {
        if !is_pending {
            return None;
        }
        span.with(|_| missing_files_query(&files.read()))
    });

    let file_items = move || {
        let missing = match inspection.answer.get() {
            Some(Answer::Missing(missing)) => Some(missing.paths),
            _ => None,
        };
        let items = files.get().into_iter().map(|file| {
            let state = FileState::of(&file, missing.as_deref());
            view! { <FileItem file state /> }
        });
        items.collect_view()
    };
    let check_items = move || {
        let items = checks.get().into_iter().map(|entry| {
            let rehearsal = rehearsal_of(&rehearsals.read(), &entry.text)
                .filter(|_| entry.mark != Mark::Removed);
            view! {
                <li class="file-line">
                    <Entry entry />
                    {rehearsal.map(|outcome| view! { <RehearsalNote outcome /> })}
                </li>
            }
        });
        items.collect_view()
    };
    let uses = move || terms.read().uses.clone().unwrap_or_default();
    let earlier_uses = move || Some(earlier.get()?.uses.unwrap_or_default());

    view! {
        <dl class="terms">
            <dt>{move || t!("may-change")}</dt>
            <dd>
                <ul>
                    {file_items}
                    <Show when=move || is_empty_now(&files.read())>
                        <li><small class="wait">{move || t!("no-fence")}</small></li>
                    </Show>
                </ul>
            </dd>
            <dt>{move || t!("must-pass")}</dt>
            <dd>
                <ul class="commands">
                    {check_items}
                    <Show when=move || is_empty_now(&checks.read())>
                        <li><small>{move || t!("no-checks")}</small></li>
                    </Show>
                </ul>
            </dd>
            <MayUse uses earlier=earlier_uses ticks />
        </dl>
    }
}

/// Says how a check does before any work. A failure has no colour, since that is what a plan to fix
/// a bug expects.
#[component]
fn RehearsalNote(outcome: RehearsalOutcome) -> impl IntoView {
    let (class, icon) = match outcome {
        RehearsalOutcome::Passed => ("row good", LuCheck),
        RehearsalOutcome::Failed => ("row", LuX),
        RehearsalOutcome::Pending => ("row", LuClock),
        _ => ("row", LuMinus),
    };
    let text = move || match outcome {
        RehearsalOutcome::Passed => t!("rehearsal-passed"),
        RehearsalOutcome::Failed => t!("rehearsal-failed"),
        RehearsalOutcome::Pending => t!("rehearsal-pending"),
        RehearsalOutcome::NotTried => t!("rehearsal-not-tried"),
        RehearsalOutcome::NeedsAccess => t!("rehearsal-needs-access"),
        RehearsalOutcome::NoCopy => t!("rehearsal-no-copy"),
        RehearsalOutcome::OverLimit => t!("rehearsal-over-limit"),
    };

    view! { <small class=class><Icon icon /> {text}</small> }
}

fn compare(entries: &[String], earlier: Option<Vec<String>>) -> Vec<Listed> {
    let earlier = earlier.as_deref().map(without_blanks);
    list(&without_blanks(entries), earlier.as_deref())
}

fn without_blanks(entries: &[String]) -> Vec<String> {
    let trimmed = entries.iter().map(|entry| entry.trim());
    trimmed
        .filter(|entry| !entry.is_empty())
        .map(str::to_owned)
        .collect()
}

fn is_empty_now(entries: &[Listed]) -> bool {
    entries.iter().all(|entry| entry.mark == Mark::Removed)
}

fn is_glob(entry: &str) -> bool {
    entry.contains(['*', '?', '{'])
}

/// Makes the query for which of the listed paths do not exist yet.
fn missing_files_query(files: &[Listed]) -> Option<Query> {
    let paths: Vec<String> = files
        .iter()
        .filter(|file| !is_glob(&file.text))
        .map(|file| file.text.clone())
        .collect();
    if paths.is_empty() {
        return None;
    }
    Some(Query::Missing(Paths { paths }))
}

/// What is known about a listed file.
#[derive(Clone, Copy)]
enum FileState {
    New,
    Exists,
    /// The host has not said, or the entry is not one file of this revision.
    Unknown,
}

impl FileState {
    fn of(file: &Listed, missing: Option<&[String]>) -> Self {
        let Some(missing) = missing else {
            return Self::Unknown;
        };
        if file.mark == Mark::Removed {
            Self::Unknown
        } else if missing.contains(&file.text) {
            Self::New
        } else if is_glob(&file.text) || file.text.ends_with('/') {
            Self::Unknown
        } else {
            Self::Exists
        }
    }
}

#[component]
fn FileItem(file: Listed, state: FileState) -> impl IntoView {
    let page = use_page();
    let path = file.text.clone();

    match state {
        FileState::New => view! {
            <li><Entry entry=file /> " " <small class="good">{move || t!("file-new")}</small></li>
        }
        .into_any(),
        FileState::Exists => view! {
            <li>
                <button type="button" class="path" on:click=move |_| page.open_file(&path, 1)>
                    <Entry entry=file />
                </button>
            </li>
        }
        .into_any(),
        FileState::Unknown => view! { <li><Entry entry=file /></li> }.into_any(),
    }
}
