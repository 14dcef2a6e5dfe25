//! What a report needs of the checkpoints: all that has changed since the approval, and whether the checks still speak of
//! the files as they are.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use checkpoints::{Change, Form, Weight};
use protocol::{Check, Contract, Event, FileFate, SessionId, Span, Standing};
use session::rewind::{Start, stretches};
use session::{FileSet, Input, Watch, WorkspaceScan};

use super::watching::{is_news, wanted};
use super::{Archive, text};
use crate::host::Host;

impl Archive {
    /// Adds all that to a sighting. `log` has the session's events since the approval.
    pub async fn complete_for_report(
        self: &Arc<Self>,
        sighting: WorkspaceScan,
        watch: Watch,
        log: Option<Vec<Event>>,
        is_outside_agent: bool,
    ) -> WorkspaceScan {
        let seen = sighting.clone();
        let completed = self.with(move |archive| {
            archive.add_report(seen, &watch, log.as_deref(), is_outside_agent)
        });
        completed.await.unwrap_or_else(|error| WorkspaceScan {
            unknown: error.to_string(),
            ..sighting
        })
    }

    fn add_report(
        &self,
        mut sighting: WorkspaceScan,
        watch: &Watch,
        log: Option<&[Event]>,
        is_outside_agent: bool,
    ) -> io::Result<WorkspaceScan> {
        let now = sighting.span.after.clone();
        let (Some(contract), Some(baseline), false) =
            (&watch.contract, &watch.baseline, now.is_empty())
        else {
            return Ok(sighting);
        };
        let named = contract.fence.as_ref().map(FileSet::named_by);
        let mut changes = self.changes(baseline, &now)?;
        changes.retain(|change| is_news(change, &sighting.litter, named.as_ref()));
        let start = Start {
            sequence: contract.since,
            checkpoint: baseline,
            is_outside_agent,
        };
        let authorship = self.authorship(
            &log.map(|log| stretches(log, start, &now))
                .unwrap_or_default(),
        );
        let ignored = changes
            .iter()
            .filter(|change| change.weight != Weight::Work);
        let ignored: HashSet<&Path> = ignored.map(|change| change.path.as_path()).collect();
        let mut described = self.describe(Span::new(baseline, &now), &changes);
        for file in &mut described.files {
            let path = Path::new(&file.path);
            file.is_foreign = authorship.foreign.contains_key(path)
                || authorship
                    .foreign
                    .contains_key(Path::new(&file.renamed_from));
            if authorship.is_only_foreign(path)
                || (file.fate() == FileFate::Added && ignored.contains(path))
            {
                file.set_standing(Standing::Changed);
            }
        }
        sighting.since_approval = Some(described);

        let is_stale = |check: &Check| match check.tested.as_ref().filter(|_| check.has_run()) {
            // Once what a check itself changed has been reverted, the files are again those that it found.
            Some(tested) => [&tested.after, &tested.before]
                .iter()
                .all(|end| self.differ(end, &now, |_| true).unwrap_or(true)),
            None => false,
        };
        sighting.stale_checks = (0..contract.checks.len())
            .filter(|index| is_stale(&contract.checks[*index]))
            .collect();
        let is_partial = |path: &String| {
            self.checkpoints
                .entry(&now, Path::new(path))
                .is_ok_and(|entry| entry.is_some_and(|entry| entry.is_partial()))
        };
        sighting.unwatched = wanted(watch).into_iter().filter(is_partial).collect();
        Ok(sighting)
    }

    /// Whether the files have changed in a way that a check or a report is about. Tests write to caches, logs and databases
    /// whenever they run, so those do not count.
    fn differ(
        &self,
        before: &str,
        after: &str,
        is_meant: impl Fn(&Change) -> bool,
    ) -> io::Result<bool> {
        let counts = |change: &Change| {
            let is_setting = change
                .path
                .file_name()
                .and_then(|name| name.to_str())
                .is_some_and(masks::is_env_file);
            let is_work = change.weight == Weight::Work || is_setting;
            change.is_of_file()
                && is_work
                && !change.is_in_cache
                && !change.has_form(Form::Reference)
        };
        Ok(self
            .changes(before, after)?
            .iter()
            .any(|change| counts(change) && is_meant(change)))
    }

    /// A report with no checks speaks only of its own files.
    fn is_out_of_date(&self, contract: Contract) -> io::Result<bool> {
        let (reported, has_checks) = (
            contract.reported.clone(),
            contract.checks.iter().any(Check::has_run),
        );
        let listed: HashSet<String> = self
            .changes(&contract.baseline, &reported)?
            .iter()
            .map(|change| text(&change.path))
            .collect();
        let watch = Watch {
            baseline: Some(contract.baseline.clone()),
            contract: Some(contract),
            since: None,
        };
        let now = self.take_for(&watch, None)?.id;
        self.differ(&reported, &now, |change| {
            has_checks || listed.contains(&text(&change.path))
        })
    }
}

impl Host {
    /// Marks a session's report as out of date if anybody has changed its files since. If they are `restored`, it may
    /// also have become true again.
    pub(crate) async fn date_report(self: &Arc<Self>, id: &SessionId, restored: bool) {
        let Ok(state) = self.state(id).await else {
            return;
        };
        let Some(contract) = state
            .reported_contract()
            .filter(|contract| restored || !contract.is_out_of_date)
            .cloned()
        else {
            return;
        };
        let (reported, was_out_of_date) = (contract.reported.clone(), contract.is_out_of_date);
        let archive = self.outfit.archives.of(&state.shared.workspace);
        // With its checkpoints or its folder gone, a report is history, and stays as it was written.
        let is_out_of_date = archive
            .with(move |archive| archive.is_out_of_date(contract))
            .await
            .unwrap_or(was_out_of_date);
        if is_out_of_date != was_out_of_date {
            self.tell(
                id,
                Input::ReportCompared {
                    reported,
                    is_out_of_date,
                },
            )
            .await;
        }
    }

    /// Does so in the background, for every session of a workspace that is in memory.
    pub(crate) fn date_reports(self: &Arc<Self>, workspace: &str, restored: bool) {
        let (host, workspace) = (self.clone(), workspace.to_owned());
        tokio::spawn(async move {
            for id in host.mailboxes.in_workspace(&workspace) {
                host.date_report(&id, restored).await;
            }
        });
    }
}
