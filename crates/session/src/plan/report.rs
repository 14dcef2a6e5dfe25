//! The report: what was planned against what happened, from the host's own records.

use i18n::Message;
use policy::FileSet;
use protocol::event::Kind;
use protocol::limits::FILES;
use protocol::{
    Amendments, Changes, Check, CheckOutcome, Contract, FileChange, FileFate, FileForm,
    RehearsalOutcome, Report, Standing, Translation,
};

use super::{contract, evidence};
use crate::input::WorkspaceScan;
use crate::transaction::Transaction;

/// Logs the report on the approved plan, for the files as `scan` found them, and returns it.
pub(crate) fn emit(tx: &mut Transaction, scan: WorkspaceScan) -> Option<Report> {
    contract::update(tx, |contract| {
        for (index, check) in contract.checks.iter_mut().enumerate() {
            if scan.stale_checks.contains(&index) && !check.is_waived() {
                check.set_outcome(CheckOutcome::OutOfDate);
            }
        }
        contract.reported.clone_from(&scan.span.after);
        contract.is_out_of_date = false;
    });
    let mut contract = tx.shared().contract.clone()?;
    let approved = tx.session().plans.approved.clone()?;

    let unknown = why_unknown(&contract, &scan);
    let is_known = unknown.is_none() && scan.since_approval.is_some();
    let mut changes = scan.since_approval.unwrap_or_default();
    add_unseen_files(&mut changes, &contract);
    set_standings(&mut changes, &contract);
    discount_rehearsals(&mut contract.checks, &changes);

    let mut untouched = Vec::new();
    if is_known {
        untouched = untouched_patterns(&changes, &contract, &scan.unwatched);
    }
    keep_most_important(&mut changes);

    let unknown = unknown.unwrap_or_default();
    let tasks = tx
        .shared()
        .tasks
        .clone()
        .filter(|list| list.id == contract.plan_id);
    let report = Report {
        plan: Some(approved.plan),
        tasks,
        checks: contract.checks,
        changes: Some(changes),
        untouched,
        unknown: unknown.to_string(),
        unknown_translation: Translation::of(&unknown),
        access: contract.access,
        litter: scan.litter,
        is_out_of_date: false,
        summary: evidence::summary(&tx.agent().run.closing_words),
        screenshots: contract.screenshots,
    };
    tx.emit(Kind::Reported(report.clone()));
    Some(report)
}

/// Records whether the files still are as the report on the checkpoint `reported` says. A newer
/// report may have come while they were compared.
pub(crate) fn set_out_of_date(tx: &mut Transaction, reported: &str, is_out_of_date: bool) {
    let contract = tx.session().reported_contract();
    if contract.is_some_and(|contract| contract.reported == reported) {
        contract::update(tx, |contract| contract.is_out_of_date = is_out_of_date);
    }
}

/// A check that fails in a file which the work has added cannot have failed in that way before. Its
/// rehearsal may only have missed the file, so the report does not call it already failing.
fn discount_rehearsals(checks: &mut [Check], changes: &Changes) {
    for check in checks.iter_mut().filter(|it| it.was_already_failing()) {
        let is_named = |file: &FileChange| {
            check.output.contains(&file.path) || check.command.contains(&file.path)
        };
        let mut files = changes.files.iter();
        if files.any(|file| file.fate() == FileFate::Added && is_named(file)) {
            check.set_before(RehearsalOutcome::NotTried);
        }
    }
}

/// Returns why the host cannot tell all that has changed, if it cannot.
fn why_unknown(contract: &Contract, scan: &WorkspaceScan) -> Option<Message> {
    let uncovered = &scan.uncovered;
    if !contract.unknown.is_empty() {
        Some(Translation::to_message(
            &contract.unknown,
            contract.unknown_translation.as_ref(),
        ))
    } else if scan.unknown.is_some() {
        scan.unknown.clone()
    } else if !uncovered.error.is_empty() {
        Some(Translation::to_message(
            &uncovered.error,
            uncovered.error_translation.as_ref(),
        ))
    } else {
        None
    }
}

/// Adds the files that tools saved while no checkpoint could show it.
fn add_unseen_files(changes: &mut Changes, contract: &Contract) {
    for path in &contract.unseen {
        if changes.files.iter().all(|file| file.path != *path) {
            changes.files.push(FileChange {
                path: path.clone(),
                form: FileForm::Uncovered.into(),
                ..FileChange::default()
            });
        }
    }
}

fn set_standings(changes: &mut Changes, contract: &Contract) {
    let fence = contract.fence.clone().unwrap_or_default();
    let mut approved = fence.patterns.clone();
    approved.retain(|pattern| !contract.added_files.contains(pattern));
    let planned = FileSet::of_patterns(&approved);

    // Under notices the fence widens with nobody asked, so that is no amendment.
    let amended = if contract.amendments() == Amendments::Ask {
        FileSet::new(&fence)
    } else {
        FileSet::of_patterns(&fence.patterns)
    };

    for file in &mut changes.files {
        let standing = if fence.patterns.is_empty() {
            Standing::Changed
        } else if paths(file).all(|path| planned.contains(path)) {
            Standing::Planned
        } else if paths(file).all(|path| amended.contains(path)) {
            Standing::Amended
        } else if file.standing() == Standing::Changed {
            // The scan has found that the fence has no say in this file.
            Standing::Changed
        } else {
            Standing::Unplanned
        };
        file.set_standing(standing);
    }
}

/// Returns those of the plan's files that match no change. Nothing is claimed about a folder whose
/// contents checkpoints do not hold.
fn untouched_patterns(changes: &Changes, contract: &Contract, unwatched: &[String]) -> Vec<String> {
    let mut patterns = contract.fence.clone().unwrap_or_default().patterns;
    let planned = FileSet::of_patterns(&patterns);
    let changed = changes.files.iter().flat_map(paths);
    let touched: Vec<&str> = changed.filter(|path| planned.contains(path)).collect();

    patterns.retain(|pattern| {
        let files = FileSet::of_patterns(std::slice::from_ref(pattern));
        let is_watched = !unwatched.iter().any(|folder| pattern.starts_with(folder));
        is_watched && !touched.iter().any(|path| files.contains(path))
    });
    patterns
}

/// Puts the files that need a look first, and cuts the list at its limit.
fn keep_most_important(changes: &mut Changes) {
    changes.files.sort_by_key(|file| match file.standing() {
        Standing::Unplanned => 0,
        Standing::Amended => 1,
        Standing::Planned | Standing::Changed => 2,
    });
    changes.omitted = changes.files.len().saturating_sub(FILES) as u32;
    changes.files.truncate(FILES);
}

/// A renamed file has two paths.
fn paths(file: &FileChange) -> impl Iterator<Item = &str> {
    [file.path.as_str(), &file.renamed_from]
        .into_iter()
        .filter(|path| !path.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_in_a_file_that_the_work_added_is_not_an_old_one() {
        let file = |path: &str, fate: FileFate| FileChange {
            path: path.to_owned(),
            fate: fate.into(),
            ..FileChange::default()
        };
        let changes = Changes {
            files: vec![
                file("test_new.py", FileFate::Added),
                file("test_old.py", FileFate::Modified),
            ],
            ..Changes::default()
        };
        let mut checks = ["test_new.py", "test_old.py"].map(|path| Check {
            command: "python3 -m unittest".to_owned(),
            outcome: CheckOutcome::Failed.into(),
            before: RehearsalOutcome::Failed.into(),
            output: format!("File \"/shop/{path}\", line 3"),
            ..Check::default()
        });

        discount_rehearsals(&mut checks, &changes);
        assert_eq!(checks.map(|it| it.was_already_failing()), [false, true]);
    }
}
