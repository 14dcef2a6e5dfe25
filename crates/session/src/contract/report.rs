//! The report: planned against actual, from the host's records.

use protocol::event::Kind;
use protocol::limits::FILES;
use protocol::{Amendments, Changes, FileChange, FileForm, Report, Standing, TaskStatus};

use super::FileSet;
use crate::change::Change;

impl Change {
    /// `changes` are all since the approval, or `None` with no checkpoints.
    pub(crate) fn report(&mut self, changes: Option<Changes>) {
        let (Some(contract), Some((plan, _))) = (self.shared().contract.clone(), self.state().approved.clone()) else {
            return;
        };
        let (mut changes, fence) = (changes.unwrap_or_default(), contract.fence.clone().unwrap_or_default());
        for path in contract.unseen.iter().cloned() {
            if changes.files.iter().all(|file| file.path != path) {
                changes.files.push(FileChange { path, form: FileForm::Uncovered.into(), ..FileChange::default() });
            }
        }
        let (planned, widened) = (FileSet::of_patterns(&fence.patterns), FileSet::new(&fence));
        for file in &mut changes.files {
            file.set_standing(if fence.patterns.is_empty() || paths(file).all(|path| planned.contains(path)) {
                Standing::Planned
            } else if contract.amendments() == Amendments::Ask && paths(file).all(|path| widened.contains(path)) {
                Standing::Amended
            } else {
                Standing::Unplanned
            });
        }
        let touched: Vec<&str> = changes.files.iter().flat_map(paths).filter(|path| planned.contains(path)).collect();
        let is_untouched = |pattern: &&String| {
            let set = FileSet::of_patterns(std::slice::from_ref(pattern));
            !touched.iter().any(|path| set.contains(path))
        };
        let untouched = fence.patterns.iter().filter(is_untouched).cloned().collect();
        changes
            .files
            .sort_by_key(|file| (file.standing() != Standing::Unplanned, file.standing() != Standing::Amended));
        changes.omitted = changes.files.drain(changes.files.len().min(FILES)..).count() as u32;
        let tasks = self.shared().tasks.clone().filter(|list| list.id == contract.plan_id);
        let report = Report { plan: Some(plan), tasks, checks: contract.checks, changes: Some(changes), untouched };
        self.emit(Kind::Reported(report));
    }

    /// After its report a plan rests, so that the next message is not held to it. Not if the model has stopped
    /// part of the way, or to ask. One that never ticks a step off says nothing by leaving them open.
    pub(crate) fn close_contract(&mut self) {
        let is_question =
            self.state().last_word.as_ref().is_some_and(|reply| reply.text.trim_end().ends_with(['?', '？']));
        let tasks = self.shared().tasks.clone().unwrap_or_default();
        let has_begun = tasks.tasks.iter().any(|task| task.status() != TaskStatus::Pending);
        self.amend(|contract| contract.is_in_force = !tasks.is_done() && (has_begun || is_question));
    }
}

fn paths(file: &FileChange) -> impl Iterator<Item = &str> {
    [file.path.as_str(), &file.renamed_from].into_iter().filter(|path| !path.is_empty())
}
