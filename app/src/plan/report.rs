//! The report: an approved plan's card once its run has ended, with planned against actual.

use std::sync::Arc;

use client::Decided;
use client::LooseEnds;
use client::ask::reveal;
use client::markdown::preface;
use icondata_lu::{LuCheck, LuHistory, LuMinus, LuX};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{Check, CheckOutcome, ContinuePlan, FileChange, Report, Standing};

use super::as_approved;
use super::tasks::{Checklist, is_live, progress};
use crate::changes::{Scope, file_line};
use crate::reactive::{Memo, memo};
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{count, decided, from_host, label, named, tr};
use crate::widgets::{button, icon, live, when};

/// The rest are in the Changes panel.
const FILES_SHOWN: usize = 30;

pub fn report(report: Memo<Arc<Report>>) -> AnyView {
    let (app, plan) = (use_app(), report.get().plan.clone().unwrap_or_default());
    let tasks = memo(move || Arc::new(report.read().tasks.clone().unwrap_or_default()));
    let (has_tasks, is_live) = (move || !tasks.read().tasks.is_empty(), is_live(app, tasks));
    let flags = move || {
        let report = report.get();
        let failed = report
            .checks
            .iter()
            .filter(|check| report.outcome_of(check) == CheckOutcome::Failed)
            .count();
        let unplanned = report
            .changes
            .iter()
            .flat_map(|changes| &changes.files)
            .filter(|file| file.standing() == Standing::Unplanned)
            .count();
        let pill = |class: &'static str, count: usize, text: String| {
            (count > 0 && !is_live.get()).then(|| html! { <span class=class>{text}</span> })
        };
        (
            pill("pill bad", failed, tr!(checks_failed, failed)),
            pill("pill wait", unplanned, tr!(files_unplanned, unplanned)),
            pill(
                "pill wait",
                report.unknown_because().iter().count(),
                tr!(changes_unknown).to_owned(),
            ),
            pill(
                "pill wait",
                report.is_stale().into(),
                tr!(report_out_of_date).to_owned(),
            ),
        )
    };
    let who = plan
        .marker
        .as_ref()
        .and_then(Decided::of)
        .map(|who| html! { <small>{label!(approved)}</small> <small class="clip">{decided(&who)}</small> });
    let steps = move || {
        html! { <Checklist tasks /> <small class="source">{label!(steps_source)}</small> }
            .into_any()
    };
    let (terms, id) = (plan.terms(), plan.id().to_owned());
    html! {
        <article class="card" aria-label=label!(report)>
            <div class="row status">{when(has_tasks, move || progress(app, tasks))} {live(flags)} {who}</div>
            <div>
                <div class="markdown plan-text" inner_html=preface(&plan.markdown)></div>
                {when(has_tasks, steps)}
                {as_approved(terms)}
            </div>
            {live(move || (!is_live.get()).then(|| record(&report.read())))}
            {what_next(report, id)}
        </article>
    }
    .into_any()
}

fn record(report: &Report) -> AnyView {
    let (page, changes) = (use_page(), report.changes.clone().unwrap_or_default());
    let file = |file: &FileChange| {
        let scope = changes
            .span
            .clone()
            .map(|span| Scope::Span(span, Some(file.path.clone())));
        html! { <li><button type="button" class="path" on:click=move |_| page.changes.set(scope.clone())>{file_line(file)}</button></li> }
    };
    let more = changes.files.len().saturating_sub(FILES_SHOWN) as u64 + u64::from(changes.omitted);
    let note = match (report.unknown_because(), changes.files.len()) {
        (Some(cause), _) => Some(tr!(report_blind, from_host(cause))),
        (_, 0) => Some(tr!(no_file_changes).to_owned()),
        _ => (more > 0).then(|| tr!(files_omitted, count(more))),
    };
    let untouched = report
        .untouched
        .iter()
        .map(|path| html! { <li><code>{reveal(path)}</code></li> })
        .collect_view();
    let litter = (!report.litter.is_empty())
        .then(|| html! { <li><small>{tr!(litter, named(&report.litter, report.litter.len() as u32))}</small></li> });
    let checks = report
        .checks
        .iter()
        .map(|one| check(one, report.outcome_of(one)))
        .collect_view();
    html! {
        <div>
            <dl class="terms">
                <dt>{label!(changed)}</dt>
                <dd><ul class="commands">{changes.files.iter().take(FILES_SHOWN).map(file).collect_view()} {note.map(|note| html! { <li><small>{note}</small></li> })} {litter}</ul></dd>
                {(!report.untouched.is_empty()).then(|| html! { <dt>{label!(untouched)}</dt> <dd><ul>{untouched}</ul></dd> })}
                <dt>{label!(checks)}</dt>
                <dd><ul class="commands">{checks} {report.checks.is_empty().then(|| html! { <li><small>{label!(no_checks)}</small></li> })}</ul></dd>
            </dl>
            <small class="source">{label!(record_source)}</small>
        </div>
    }
    .into_any()
}

fn check(check: &Check, outcome: CheckOutcome) -> AnyView {
    let (class, picture, text) = match (outcome, check.exit_code) {
        (CheckOutcome::Passed, _) => ("row good", LuCheck, tr!(check_passed).to_owned()),
        (CheckOutcome::Failed, Some(code)) => (
            "row bad",
            LuX,
            format!("{}{}{}", tr!(failed), tr!(comma), tr!(exit_code, code)),
        ),
        (CheckOutcome::Failed, None) => ("row bad", LuX, tr!(failed).to_owned()),
        (CheckOutcome::OutOfDate, _) => ("row wait", LuHistory, tr!(check_out_of_date).to_owned()),
        (CheckOutcome::Denied, _) => ("row", LuMinus, tr!(check_denied).to_owned()),
        (CheckOutcome::NotRun, _) => ("row", LuMinus, tr!(check_not_run).to_owned()),
    };
    html! { <li class="file-line"><code>{reveal(&check.command)}</code> <small class=class>{icon(picture)} {text}</small></li> }.into_any()
}

fn what_next(report: Memo<Arc<Report>>, id: String) -> AnyView {
    let (app, plan_id) = (use_app(), StoredValue::new(id));
    let standing = memo(move || {
        app.screen
            .read()
            .loose_ends(&plan_id.read_value(), &report.read())
    });
    let act = move |end: bool| {
        app.act(Action::ContinuePlan(ContinuePlan {
            plan_id: plan_id.get_value(),
            end,
        }))
    };
    let why = move || match report
        .read()
        .tasks
        .as_ref()
        .map_or(0, |list| list.tasks.len() - list.done())
    {
        0 if report.read().is_stale() => tr!(files_changed_since).to_owned(),
        0 if report.read().unknown_because().is_some() => tr!(report_unconfirmed).to_owned(),
        0 => tr!(checks_open).to_owned(),
        1 => tr!(step_open).to_owned(),
        open => tr!(steps_open, open),
    };
    let row = move |LooseEnds {
                        is_in_force,
                        is_resumable,
                    }: LooseEnds| {
        html! {
            <div>
                <div class="row actions what-next">
                    <span class="wrap">{live(why)}</span>
                    {(!is_resumable).then(|| button("primary", None, label!(continue_plan), move || act(false)))}
                    {is_in_force.then(|| button("plain", None, label!(end_plan), move || act(true)))}
                </div>
            </div>
        }
    };
    live(move || standing.get().map(row))
}
