//! Restoring files: what it would change, and doing it.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use checkpoints::{Change, Rules};
use protocol::{Changes, Reason, Refusal, Restore, Restored, Span};
use session::FileSet;

use super::{Archive, refusal, text};

const FAILURES_NAMED: usize = 10;

impl Archive {
    /// The checkpoint that a restore starts from, and that undoing it goes back to. `basis` is that of its preview.
    pub async fn prepare(self: &Arc<Self>, restore: Restore, basis: String) -> Result<String, Refusal> {
        let prepared = self.with(move |archive| {
            let (span, affected) = archive.starting_now(&restore)?;
            let is_stale = !basis.is_empty() && basis != span.before && {
                let previewed = Restore { span: Some(Span::new(basis, &span.after)), ..restore };
                archive.affected(&previewed)? != affected
            };
            Ok((!is_stale).then_some(span.before))
        });
        let stale = || {
            Refusal::new(Reason::StalePreview, "Files have changed since the preview, so nothing was done. Look again.")
        };
        prepared.await.map_err(refusal)?.ok_or_else(stale)
    }

    /// `foreign` gives the spans in which others changed files, up to a checkpoint.
    pub(super) fn preview(&self, restore: &Restore, foreign: impl FnOnce(&str) -> Vec<Span>) -> io::Result<Changes> {
        let ((span, affected), mut theirs) = (self.starting_now(restore)?, HashSet::new());
        let mut is_unknown = false;
        for gap in foreign(&span.before) {
            match self.checkpoints.changes(&gap.before, &gap.after, Some(&gap.after)) {
                Ok(changes) => theirs.extend(changes.iter().map(|change| text(&change.path))),
                Err(_) => is_unknown = true,
            }
        }
        let mut changes = self.describe(span, &affected);
        for file in &mut changes.files {
            file.is_foreign = is_unknown || theirs.contains(&file.path) || theirs.contains(&file.renamed_from);
        }
        changes.files.sort_by_key(|file| !file.is_foreign);
        Ok(changes)
    }

    pub(super) async fn restore(self: Arc<Self>, sequence: u64, restore: Restore) -> Restored {
        let restored = self.with(move |archive| {
            let restoration = archive.checkpoints.restore(&archive.affected(&restore)?)?;
            let failures = restoration
                .failures
                .iter()
                .take(FAILURES_NAMED)
                .map(|(path, error)| format!("{}: {error}", path.display()));
            let (error, checkpoint) = (
                failures.collect::<Vec<String>>().join("\n"),
                archive
                    .take(rules_beside(&restore, &restore.span.clone().unwrap_or_default().before))
                    .unwrap_or_default(),
            );
            Ok(Restored { sequence, files: restoration.files as u32, error, checkpoint })
        });
        restored.await.unwrap_or_else(|error| Restored { sequence, error: error.to_string(), ..Restored::default() })
    }

    fn starting_now(&self, restore: &Restore) -> io::Result<(Span, Vec<Change>)> {
        let target = restore.span.clone().unwrap_or_default().after;
        let span = Span::new(self.take(rules_beside(restore, &target))?, &target);
        Ok((span.clone(), self.affected(&Restore { span: Some(span), ..restore.clone() })?))
    }

    fn affected(&self, restore: &Restore) -> io::Result<Vec<Change>> {
        let changes = |span: &Span| self.checkpoints.changes(&span.before, &span.after, rules(restore));
        let within = restore.within.as_ref().map(changes).transpose()?;
        let within: Option<HashSet<_>> = within.map(|changes| changes.into_iter().map(|change| change.path).collect());
        let (mut affected, spared) = (
            changes(&restore.span.clone().unwrap_or_default())?,
            FileSet::new(&restore.spared.clone().unwrap_or_default()),
        );
        affected.retain(|change| {
            within.as_ref().is_none_or(|paths| paths.contains(&change.path)) && !spared.contains(&text(&change.path))
        });
        Ok(affected)
    }
}

fn rules(restore: &Restore) -> Option<&str> {
    Some(restore.rules.as_str()).filter(|id| !id.is_empty())
}

/// For a checkpoint at one end of a restore.
fn rules_beside<'a>(restore: &'a Restore, other_end: &'a str) -> Rules<'a> {
    rules(restore).map_or(Rules::Strictest(other_end), Rules::Loosest)
}
