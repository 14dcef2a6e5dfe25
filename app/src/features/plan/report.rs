//! The report: an approved plan's card once its run has ended, with what was planned and what was
//! done.

use std::sync::Arc;

use client::markdown::{opening, to_html};
use client::{Decided, line_comments};
use i18n::message;
use icondata_lu::LuFileDiff;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{ContinuePlan, FileChange, Plan, Report, Span};

use super::checks::CheckItem;
use super::settled::ApprovedTerms;
use super::tasks::{Checklist, ProgressPill, use_is_in_progress};
use super::verdict::{Verdict, WarningPills};
use crate::features::access::{AccessUsed, EntryRow};
use crate::features::attachments::Screenshots;
use crate::features::changes::{FileLine, SeenCount};
use crate::features::landing::ReportLanding;
use crate::features::place::PlaceLabel;
use crate::state::{ChangesScope, use_app, use_drawn, use_page};
use crate::text::{format, t, translate};
use crate::ui::Button;

/// The report lists this many files. The rest are in the Changes panel.
const FILES_SHOWN: usize = 30;

#[component]
pub fn ReportCard(report: Memo<Arc<Report>>) -> impl IntoView {
    let plan = report.read_untracked().plan.clone().unwrap_or_default();
    let plan_id = plan.id().to_owned();
    let terms = plan.terms();
    let decided = plan.marker.as_ref().and_then(Decided::of);
    let tasks = Memo::new(move |_| Arc::new(report.read().tasks.clone().unwrap_or_default()));
    let has_tasks = move || !tasks.read().tasks.is_empty();

    // While the agent is at work on the plan again, what the report found no longer holds.
    let is_in_progress = use_is_in_progress(tasks);
    let findings = move || {
        if is_in_progress.get() {
            None
        } else {
            Some(report.get())
        }
    };

    let markdown = plan.markdown.clone();
    let introduction = use_drawn(move || opening(&markdown));
    let summary = use_drawn(move || to_html(&report.read().summary));
    let screenshots = Memo::new(move |_| report.read().screenshots.clone());
    let has_account = move || !summary.read().is_empty() || !screenshots.read().is_empty();

    view! {
        <article
            class="card"
            class:opens-at-top=move || !is_in_progress.get()
            aria-label=move || t!("report")
        >
            <div class="row status">
                <ShowLet some=findings let:report>
                    <Verdict report />
                </ShowLet>
                <Show when=has_tasks>
                    <ProgressPill tasks />
                </Show>
                <ShowLet some=findings let:report>
                    <WarningPills report />
                </ShowLet>
                <PlaceLabel />
            </div>
            <Show when=move || has_account() && !is_in_progress.get()>
                <div>
                    <div class="markdown summary" inner_html=summary></div>
                    <Screenshots screenshots />
                </div>
            </Show>
            <ShowLet some=findings let:report>
                <HostRecord report />
            </ShowLet>
            <WhatNext report plan_id />
            <ReportLanding report />
            <div>
                <div class="markdown plan-text" inner_html=introduction></div>
                <Show when=has_tasks>
                    <Checklist tasks />
                </Show>
                <small class="source">{move || t!("summary-source")}</small>
                <ShowLet some=decided let:decided>
                    <small class="source">{t!("approved")} " " {format::decided_by(&decided)}</small>
                </ShowLet>
                <ApprovedTerms terms />
            </div>
        </article>
    }
}

/// The files, the checks and the contacts, as the host itself recorded them.
#[component]
fn HostRecord(report: Arc<Report>) -> impl IntoView {
    let untouched = report.untouched.clone();
    let record = report.access.clone().unwrap_or_default();
    let plan_id = report.plan.as_ref().map_or("", Plan::id);
    let has_checks = !report.checks.is_empty();
    let checks = report
        .checks
        .iter()
        .map(|check| {
            let outcome = report.outcome_of(check);
            view! { <CheckItem plan_id=plan_id.to_owned() check=check.clone() outcome /> }
        })
        .collect_view();

    view! {
        <div>
            <dl class="terms">
                <dt>{move || t!("checks")}</dt>
                <dd>
                    <ul class="commands">
                        {checks}
                        <Show when=move || !has_checks>
                            <li><small>{move || t!("no-checks")}</small></li>
                        </Show>
                    </ul>
                </dd>
                <dt>{move || t!("changed")}</dt>
                <dd><ChangedFiles report /></dd>
                <EntryRow label=move || t!("untouched") entries=untouched />
                <AccessUsed record />
            </dl>
            <small class="source">{move || t!("record-source")}</small>
        </div>
    }
}

#[component]
fn ChangedFiles(report: Arc<Report>) -> impl IntoView {
    let changes = report.changes.clone().unwrap_or_default();
    let not_shown =
        changes.files.len().saturating_sub(FILES_SHOWN) as u64 + u64::from(changes.omitted);
    let note = if let Some(cause) = report.unknown_message() {
        Some(message!("report-changes-unknown", cause = cause))
    } else if changes.files.is_empty() {
        Some(message!("no-file-changes"))
    } else if not_shown > 0 {
        Some(message!(
            "files-omitted",
            count = format::thousands(not_shown)
        ))
    } else {
        None
    };
    let caches = (!report.litter.is_empty()).then(|| report.litter.clone());

    let review = changes.span.clone().filter(|_| !changes.files.is_empty());
    let review = review.map(|span| view! { <ReviewButton span files=changes.files.clone() /> });
    let files = changes.files.into_iter().take(FILES_SHOWN);
    let items = files
        .map(|file| view! { <ChangedFile file span=changes.span.clone() /> })
        .collect_view();

    view! {
        {review}
        <ul class="commands">
            {items}
            <ShowLet some=note let:note>
                <li><small>{translate(&note)}</small></li>
            </ShowLet>
            <ShowLet some=caches let:caches>
                <li>
                    <small>
                        {t!("caches-left", paths = format::path_list(&caches, caches.len()))}
                    </small>
                </li>
            </ShowLet>
        </ul>
    }
}

/// Opens the Changes panel on all of a report's files, and says how far their review has come.
#[component]
fn ReviewButton(span: Span, files: Vec<FileChange>) -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let count = files.len();
    let scope = ChangesScope::Span { span, path: None };
    let comments = move || match line_comments::written(&app.line_comments()).count() {
        0 => None,
        count => Some(t!("comments-unsent", count = count)),
    };

    view! {
        <div class="row review-files">
            <Button
                class="plain"
                icon=LuFileDiff
                label=move || t!("review-files", count = count)
                on_click=move || page.changes.set(Some(scope.clone()))
            />
            <SeenCount files />
            <small class="wait">{comments}</small>
        </div>
    }
}

/// A file that opens the Changes panel on its diff.
#[component]
fn ChangedFile(file: FileChange, span: Option<Span>) -> impl IntoView {
    let page = use_page();
    let path = Some(file.path.clone());
    let scope = span.map(|span| ChangesScope::Span { span, path });

    view! {
        <li>
            <button type="button" class="path" on:click=move |_| page.changes.set(scope.clone())>
                <FileLine file />
            </button>
        </li>
    }
}

/// Says why the plan is not finished, and offers to continue or end it.
#[component]
fn WhatNext(report: Memo<Arc<Report>>, plan_id: String) -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let plan_id = StoredValue::new(plan_id);
    let unfinished_plan = Memo::new(move |_| {
        app.screen
            .read()
            .unfinished_plan(&plan_id.read_value(), &report.read())
    });
    let can_continue = move || unfinished_plan.get().is_some_and(|ends| !ends.is_resumable);
    let can_end = move || unfinished_plan.get().is_some_and(|ends| ends.is_in_force);

    let continue_plan = move || {
        page.is_following.set(true);
        let plan_id = plan_id.get_value();
        app.submit(Action::ContinuePlan(ContinuePlan {
            plan_id,
            end: false,
        }));
    };
    let end_plan = move || {
        let plan_id = plan_id.get_value();
        app.submit(Action::ContinuePlan(ContinuePlan { plan_id, end: true }));
    };

    view! {
        <Show when=move || unfinished_plan.get().is_some()>
            <div>
                <div class="row actions what-next">
                    <span class="wrap">{move || why_unfinished(&report.read())}</span>
                    <Show when=can_continue>
                        <Button
                            class="primary"
                            label=move || t!("continue-plan")
                            on_click=continue_plan
                        />
                    </Show>
                    <Show when=can_end>
                        <Button class="plain" label=move || t!("end-plan") on_click=end_plan />
                    </Show>
                </div>
            </div>
        </Show>
    }
}

fn why_unfinished(report: &Report) -> String {
    let open_steps = report
        .tasks
        .as_ref()
        .map_or(0, |list| list.tasks.len() - list.done());
    if open_steps > 0 {
        t!("steps-open", count = open_steps)
    } else if report.is_stale() {
        t!("files-changed-since")
    } else if report.unknown_because().is_some() {
        t!("report-unconfirmed")
    } else {
        t!("checks-open")
    }
}
