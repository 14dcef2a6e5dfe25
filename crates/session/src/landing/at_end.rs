//! A plan's own landing, which the user chose when they approved it. Nobody looks at the work
//! first, so it happens only if the report leaves nothing to look at.

use i18n::{Message, message};
use protocol::event::Kind;
use protocol::{
    AtEnd, Check, FileChange, Land, Landed, Landing, LandingKind, LandingOutcome, Reason, Refusal,
    Report, Standing,
};

use super::Drafts;
use crate::plan::contract;
use crate::transaction::Transaction;

/// Refuses an approval that asks for a landing which the plan's terms cannot vouch for.
pub(crate) fn check_choice(
    at_end: AtEnd,
    files: &[String],
    checks: &[String],
) -> Result<(), Refusal> {
    if at_end == AtEnd::Stop || AtEnd::is_possible_with(files, checks) {
        return Ok(());
    }
    let message = message!("landing-needs-terms");
    Err(Refusal::new(Reason::Invalid, message))
}

/// Starts the landing that the approval asked for, or logs why it waits for the user. A plan that
/// is held back still lands if the user carries on with it, and its next report is clean.
pub(crate) fn follow_report(tx: &mut Transaction, report: &Report) {
    let contract = tx.shared().contract.as_ref();
    let Some(kind) = contract.and_then(|contract| contract.at_end().landing()) else {
        return;
    };

    let drafts = Drafts::of(tx.session());
    let mut request = Land {
        kind: kind.into(),
        message: drafts.message,
        ..Land::default()
    };
    // A pull request needs a branch of its own, and a worktree has one.
    if kind == LandingKind::PullRequest && tx.shared().worktree.is_none() {
        request.branch = drafts.branch;
    }

    let approval = report.plan.as_ref().and_then(|plan| plan.marker.as_ref());
    let mut landing = Landing {
        id: tx.next_card_id(),
        request: Some(request.clone()),
        device: approval
            .map(|marker| marker.decided_by.clone())
            .unwrap_or_default(),
        is_automatic: true,
        ..Landing::default()
    };

    if let Some(cause) = why_held(report) {
        let mut landed = Landed::of(&landing);
        landed.end_with(LandingOutcome::Held, &cause);
        tx.emit(Kind::Landed(landed));
        return;
    }
    landing.reported_files = files_of(report)
        .filter(|file| matches!(file.standing(), Standing::Planned | Standing::Amended))
        .flat_map(|file| [file.path.clone(), file.renamed_from.clone()])
        .filter(|path| !path.is_empty())
        .collect();
    super::begin(tx, landing, request);
}

/// Takes back the approval's wish to land, since the work is no longer what it was about.
pub(crate) fn cancel(tx: &mut Transaction) {
    contract::update(tx, |contract| contract.set_at_end(AtEnd::Stop));
}

/// Returns those of a commit's files that a plan's own landing must not take along.
pub fn unreported_files<'a>(landing: &Landing, files: &'a [String]) -> Vec<&'a str> {
    files
        .iter()
        .filter(|file| landing.is_automatic && !landing.reported_files.contains(file))
        .map(String::as_str)
        .collect()
}

fn why_held(report: &Report) -> Option<Message> {
    let is_shared = |file: &FileChange| file.is_foreign && file.standing() != Standing::Changed;
    let has_omitted = report
        .changes
        .as_ref()
        .is_some_and(|changes| changes.omitted > 0);

    if report.checks.iter().any(Check::is_waived) {
        Some(message!("landing-held-waived"))
    } else if report.skipped_steps() > 0 {
        Some(message!("landing-held-skipped"))
    } else if report.checks.is_empty() || !report.is_complete() {
        Some(message!("landing-held-incomplete"))
    } else if has_omitted {
        Some(message!("landing-held-too-many"))
    } else if let Some(file) = files_of(report).find(|file| file.standing() == Standing::Unplanned)
    {
        Some(message!("landing-held-unplanned", files = &file.path))
    } else {
        let file = files_of(report).find(|file| is_shared(file))?;
        Some(message!("landing-held-shared", files = &file.path))
    }
}

fn files_of(report: &Report) -> impl Iterator<Item = &FileChange> {
    report.changes.iter().flat_map(|changes| &changes.files)
}
