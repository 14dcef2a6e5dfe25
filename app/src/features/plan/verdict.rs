//! The top of a report: its verdict, and a pill for each thing that is wrong or unknown.

use std::sync::Arc;

use client::CheckTally;
use i18n::message;
use icondata_lu::{LuCheck, LuHistory, LuMinus, LuX};
use leptos::prelude::*;
use protocol::{Report, SessionOutcome, Standing};

use crate::text::{t, translate};
use crate::ui::Icon;

#[component]
pub fn Verdict(report: Arc<Report>) -> impl IntoView {
    let (class, icon, text) = match report.verdict() {
        SessionOutcome::Passed => ("verdict good", LuCheck, message!("verdict-passed")),
        SessionOutcome::Done if report.skipped_steps() > 0 => {
            ("verdict wait", LuMinus, message!("verdict-skipped"))
        }
        SessionOutcome::Done if report.checks.is_empty() => {
            ("verdict", LuCheck, message!("verdict-unchecked"))
        }
        SessionOutcome::Done => ("verdict", LuCheck, message!("verdict-waived")),
        SessionOutcome::Failed => ("verdict bad", LuX, message!("verdict-failed")),
        SessionOutcome::OutOfDate => ("verdict wait", LuHistory, message!("verdict-out-of-date")),
        _ => ("verdict wait", LuMinus, message!("verdict-unfinished")),
    };

    view! { <h2 class=class><Icon icon /> {move || translate(&text)}</h2> }
}

/// One pill for each thing that is wrong or unknown.
#[component]
pub fn WarningPills(report: Arc<Report>) -> impl IntoView {
    let checks = CheckTally::of(&report);
    let files = report.changes.iter().flat_map(|changes| &changes.files);
    let unplanned = files
        .filter(|file| file.standing() == Standing::Unplanned)
        .count();
    let is_unknown = report.unknown_because().is_some();
    // The verdict says so itself, unless a check has failed too.
    let is_stale = report.is_stale() && report.verdict() != SessionOutcome::OutOfDate;

    view! {
        <Show when=move || checks.broken != 0>
            <span class="pill bad">{move || t!("checks-broken", count = checks.broken)}</span>
        </Show>
        <Show when=move || checks.failed != 0>
            <span class="pill bad">{move || t!("checks-failed", count = checks.failed)}</span>
        </Show>
        <Show when=move || checks.already_failing != 0>
            <span class="pill wait">
                {move || t!("checks-already-failing", count = checks.already_failing)}
            </span>
        </Show>
        <Show when=move || checks.waived != 0>
            <span class="pill">{move || t!("checks-waived", count = checks.waived)}</span>
        </Show>
        <Show when=move || unplanned != 0>
            <span class="pill wait">{move || t!("files-unplanned", count = unplanned)}</span>
        </Show>
        <Show when=move || is_unknown>
            <span class="pill wait">{move || t!("changes-unknown")}</span>
        </Show>
        <Show when=move || is_stale>
            <span class="pill wait">{move || t!("report-out-of-date")}</span>
        </Show>
    }
}
