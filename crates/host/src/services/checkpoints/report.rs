//! What a plan's report needs of the checkpoints: all that has changed since the approval, and
//! whether the checks still speak of the files as they are.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use checkpoints::{Change, EntryKind, Importance};
use i18n::Message;
use protocol::{Changes, Check, Contract, Event, FileFate, Span, Standing};
use session::rewind::{Start, periods};
use session::{ScanOptions, WorkspaceScan};

use super::authorship::Authorship;
use super::masking::is_env_path;
use super::scan::{planned_paths, retain_worth_showing};
use super::{WorkspaceCheckpoints, path_text};

impl WorkspaceCheckpoints {
    /// Adds to a scan what a report needs. `log` has the session's events since the approval.
    /// Without it, every change counts as the session's own.
    pub async fn complete_for_report(
        self: &Arc<Self>,
        scan: WorkspaceScan,
        scan_options: ScanOptions,
        log: Option<Vec<Event>>,
        is_outside_agent: bool,
    ) -> WorkspaceScan {
        let mut completed = scan.clone();
        let completed = self.blocking(move |this| {
            this.add_report(
                &mut completed,
                &scan_options,
                log.as_deref(),
                is_outside_agent,
            )?;
            Ok(completed)
        });
        completed.await.unwrap_or_else(|error| WorkspaceScan {
            unknown: Some(Message::from_error(&error)),
            ..scan
        })
    }

    /// Says whether the files have changed since a plan's report was written.
    pub async fn is_report_out_of_date(self: &Arc<Self>, contract: Contract) -> io::Result<bool> {
        self.blocking(|this| this.compare_with_report(contract))
            .await
    }

    fn add_report(
        &self,
        scan: &mut WorkspaceScan,
        scan_options: &ScanOptions,
        log: Option<&[Event]>,
        is_outside_agent: bool,
    ) -> io::Result<()> {
        let (Some(contract), Some(baseline)) = (&scan_options.contract, &scan_options.baseline)
        else {
            return Ok(());
        };
        let now = &scan.span.after;
        if now.is_empty() {
            return Ok(());
        }

        let mut changes = self.visible_changes(baseline, now)?;
        retain_worth_showing(&mut changes, &scan.litter, Some(contract));

        let start = Start {
            sequence: contract.since,
            checkpoint: baseline,
            is_outside_agent,
        };
        let authorship = match log {
            Some(log) => self.authorship(&periods(log, start, now)),
            None => Authorship::default(),
        };
        let mut described = self.describe(Span::new(baseline, now), &changes);
        mark_files(&mut described, &changes, &authorship);
        scan.since_approval = Some(described);

        for (index, check) in contract.checks.iter().enumerate() {
            if self.is_check_stale(check, now) {
                scan.stale_checks.push(index);
            }
        }

        scan.unwatched = planned_paths(scan_options);
        scan.unwatched.retain(|path| {
            let entry = self.snapshots.entry(now, Path::new(path));
            matches!(entry, Ok(Some(entry)) if entry.is_partial())
        });
        Ok(())
    }

    /// Says whether the files have changed since a check ran.
    fn is_check_stale(&self, check: &Check, now: &str) -> bool {
        let Some(tested) = &check.tested else {
            return false;
        };
        let differs_from = |checkpoint: &str| match self.changes_to_work(checkpoint, now) {
            Ok(changes) => !changes.is_empty(),
            Err(_) => true,
        };
        // Once what a check itself changed has been reverted, the files are those that it found.
        check.has_run() && differs_from(&tested.after) && differs_from(&tested.before)
    }

    fn compare_with_report(&self, contract: Contract) -> io::Result<bool> {
        let reported = contract.reported.clone();
        let has_checks = contract.checks.iter().any(Check::has_run);
        let reported_paths: HashSet<String> = self
            .visible_changes(&contract.baseline, &reported)?
            .iter()
            .map(|change| path_text(&change.path))
            .collect();

        let scan_options = ScanOptions {
            baseline: Some(contract.baseline.clone()),
            contract: Some(contract),
            since: None,
        };
        let now = self.take_fully(&scan_options)?.id;

        // A report with no checks speaks only of its own files.
        let is_about =
            |change: &Change| has_checks || reported_paths.contains(&path_text(&change.path));
        Ok(self.changes_to_work(&reported, &now)?.iter().any(is_about))
    }

    /// Returns the changes that a check or a report could be about. Tests write to caches, logs and
    /// databases whenever they run, so those do not count.
    fn changes_to_work(&self, before: &str, after: &str) -> io::Result<Vec<Change>> {
        let mut changes = self.visible_changes(before, after)?;
        changes.retain(|change| {
            let is_work = change.importance == Importance::Work || is_env_path(&change.path);
            change.affects_file()
                && is_work
                && !change.is_in_cache
                && !change.has_kind(EntryKind::Reference)
        });
        Ok(changes)
    }
}

/// Marks the files that somebody else has changed, and those in which the fence has no say.
fn mark_files(described: &mut Changes, changes: &[Change], authorship: &Authorship) {
    let ignored: HashSet<&Path> = changes
        .iter()
        .filter(|change| change.importance != Importance::Work)
        .map(|change| change.path.as_path())
        .collect();

    for file in &mut described.files {
        let path = Path::new(&file.path);
        let old_path = Path::new(&file.renamed_from);
        file.is_foreign =
            authorship.foreign.contains_key(path) || authorship.foreign.contains_key(old_path);

        let is_new_and_ignored = file.fate() == FileFate::Added && ignored.contains(path);
        if authorship.is_only_foreign(path) || is_new_and_ignored {
            file.set_standing(Standing::Changed);
        }
    }
}
