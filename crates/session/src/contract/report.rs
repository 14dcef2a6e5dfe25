//! The report: planned against actual, from the host's records.

use protocol::event::Kind;
use protocol::limits::FILES;
use protocol::{
    Amendments, CheckOutcome, Contract, FileChange, FileForm, Report, Standing, TaskStatus,
};

use super::FileSet;
use crate::change::Change;
use crate::checkpoint::WorkspaceScan;
use crate::state::State;

impl State {
    /// The plan whose report could have gone out of date unseen, while the session rests.
    pub fn reported_contract(&self) -> Option<&Contract> {
        let is_at_rest = self.shared.run == 0 && self.chores.is_empty();
        self.shared
            .contract
            .as_ref()
            .filter(|contract| is_at_rest && !contract.reported.is_empty())
    }
}

impl Change {
    pub(crate) fn report(&mut self, sighting: WorkspaceScan) {
        self.amend(|contract| {
            for (index, check) in contract.checks.iter_mut().enumerate() {
                if sighting.stale_checks.contains(&index) {
                    check.set_outcome(CheckOutcome::OutOfDate);
                }
            }
            contract.reported.clone_from(&sighting.span.after);
            contract.is_out_of_date = false;
        });
        let (Some(contract), Some((plan, _))) = (
            self.shared().contract.clone(),
            self.state().approved.clone(),
        ) else {
            return;
        };
        let causes = [
            &contract.unknown,
            &sighting.unknown,
            &sighting.uncovered.error,
        ];
        let unknown = causes
            .into_iter()
            .find(|cause| !cause.is_empty())
            .cloned()
            .unwrap_or_default();
        let is_known = unknown.is_empty() && sighting.since_approval.is_some();
        let mut changes = sighting.since_approval.unwrap_or_default();
        let fence = contract.fence.clone().unwrap_or_default();
        for path in contract.unseen.iter().cloned() {
            if changes.files.iter().all(|file| file.path != path) {
                changes.files.push(FileChange {
                    path,
                    form: FileForm::Uncovered.into(),
                    ..FileChange::default()
                });
            }
        }
        let (planned, widened) = (FileSet::of_patterns(&fence.patterns), FileSet::new(&fence));
        for file in &mut changes.files {
            file.set_standing(if fence.patterns.is_empty() {
                Standing::Changed
            } else if paths(file).all(|path| planned.contains(path)) {
                Standing::Planned
            } else if contract.amendments() == Amendments::Ask
                && paths(file).all(|path| widened.contains(path))
            {
                Standing::Amended
            } else if file.standing() == Standing::Changed {
                Standing::Changed
            } else {
                Standing::Unplanned
            });
        }
        let touched: Vec<&str> = changes
            .files
            .iter()
            .flat_map(paths)
            .filter(|path| planned.contains(path))
            .collect();
        let is_untouched = |pattern: &&String| {
            let set = FileSet::of_patterns(std::slice::from_ref(pattern));
            let is_watched = is_known
                && !sighting
                    .unwatched
                    .iter()
                    .any(|folder| pattern.starts_with(folder));
            is_watched && !touched.iter().any(|path| set.contains(path))
        };
        let untouched = fence
            .patterns
            .iter()
            .filter(is_untouched)
            .cloned()
            .collect();
        changes.files.sort_by_key(|file| {
            (
                file.standing() != Standing::Unplanned,
                file.standing() != Standing::Amended,
            )
        });
        changes.omitted = changes
            .files
            .drain(changes.files.len().min(FILES)..)
            .count() as u32;
        let tasks = self
            .shared()
            .tasks
            .clone()
            .filter(|list| list.id == contract.plan_id);
        self.emit(Kind::Reported(Report {
            unknown_translation: None,
            plan: Some(plan),
            tasks,
            checks: contract.checks,
            changes: Some(changes),
            untouched,
            unknown,
            litter: sighting.litter,
            is_out_of_date: false,
        }));
    }

    /// A newer report may have come while the files were compared.
    pub(crate) fn date_report(&mut self, reported: &str, is_out_of_date: bool) {
        if self
            .state()
            .reported_contract()
            .is_some_and(|contract| contract.reported == reported)
        {
            self.amend(|contract| contract.is_out_of_date = is_out_of_date);
        }
    }

    /// After its report a plan rests, so that the next message is not held to it. Not if the model has stopped
    /// part of the way, or to ask. One that never ticks a step off says nothing by leaving them open.
    pub(crate) fn close_contract(&mut self) {
        let is_question = self
            .state()
            .last_word
            .as_ref()
            .is_some_and(|reply| reply.text.trim_end().ends_with(['?', '？']));
        let tasks = self.shared().tasks.clone().unwrap_or_default();
        let has_begun = tasks
            .tasks
            .iter()
            .any(|task| task.status() != TaskStatus::Pending);
        self.amend(|contract| {
            contract.is_in_force = !tasks.is_done() && (has_begun || is_question)
        });
    }
}

fn paths(file: &FileChange) -> impl Iterator<Item = &str> {
    [file.path.as_str(), &file.renamed_from]
        .into_iter()
        .filter(|path| !path.is_empty())
}
