//! Whose each change is: the session's own, or somebody else's.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use protocol::{Overlap, Span};
use session::rewind::{Author, Period};

use super::WorkspaceCheckpoints;

/// Who changed which paths. A path is both own and foreign if both changed it, or if it cannot be
/// told which did.
#[derive(Default)]
pub(super) struct Authorship {
    pub own: HashSet<PathBuf>,
    /// The paths that others changed, each with the checkpoint that holds their last version.
    pub foreign: HashMap<PathBuf, String>,
    /// Some of the checkpoints are gone, so any change may be somebody else's.
    pub is_incomplete: bool,
}

/// The paths that changed in one period, by who changed them.
#[derive(Default)]
pub(super) struct Shares {
    pub own: HashSet<PathBuf>,
    pub foreign: HashSet<PathBuf>,
}

impl Authorship {
    pub fn is_only_foreign(&self, path: &Path) -> bool {
        self.foreign.contains_key(path) && !self.own.contains(path)
    }
}

impl WorkspaceCheckpoints {
    /// Works out who changed what over these periods, which are in order.
    pub(super) fn authorship(&self, periods: &[Period]) -> Authorship {
        let mut authorship = Authorship::default();
        for period in periods {
            if self.attribute(period, &mut authorship).is_err() {
                authorship.is_incomplete = true;
            }
        }
        authorship
    }

    fn attribute(&self, period: &Period, authorship: &mut Authorship) -> io::Result<()> {
        let Some(span) = period.spans.first() else {
            return Ok(());
        };
        let shares = self.shares(period)?;
        authorship.own.extend(shares.own);
        for path in shares.foreign {
            authorship.foreign.insert(path, span.after.clone());
        }
        Ok(())
    }

    /// Works out who changed what in one period.
    pub(super) fn shares(&self, period: &Period) -> io::Result<Shares> {
        let Some((span, other_spans)) = period.spans.split_first() else {
            return Ok(Shares::default());
        };
        let mut touched = self.touched(span)?;
        for other in other_spans {
            if !touched.is_empty() {
                touched = &touched & &self.touched(other)?;
            }
        }

        let mut shares = match &period.author {
            Author::Others => Shares {
                own: HashSet::new(),
                foreign: touched,
            },
            Author::Either => Shares {
                own: touched.clone(),
                foreign: touched,
            },
            Author::Session {
                files: Some(files),
                overlaps,
            } => self.shares_around_save(span, touched, files, overlaps),
            Author::Session {
                files: None,
                overlaps,
            } => self.shares_around_command(touched, overlaps)?,
        };

        // A write that caused no file event was found late, so any earlier command may have made it.
        let unannounced = self.snapshots.unannounced(&span.after, &shares.foreign);
        shares.own.extend(unannounced);
        Ok(shares)
    }

    /// A file tool changes only its files, so any other change is somebody else's.
    fn shares_around_save(
        &self,
        span: &Span,
        touched: HashSet<PathBuf>,
        files: &[String],
        overlaps: &[Overlap],
    ) -> Shares {
        let mut shares = Shares::default();
        for path in touched {
            let is_saved = |file: &String| self.is_changed_by_saving(span, &path, Path::new(file));
            if files.iter().any(is_saved) {
                shares.own.insert(path);
            } else {
                shares.foreign.insert(path);
            }
        }
        for overlap in overlaps {
            if files.contains(&overlap.path) {
                shares.foreign.insert(PathBuf::from(&overlap.path));
            }
        }
        shares
    }

    /// A command can change any file, so a change is its own unless others may have made it.
    fn shares_around_command(
        &self,
        touched: HashSet<PathBuf>,
        overlaps: &[Overlap],
    ) -> io::Result<Shares> {
        let theirs = self.touched_by_others(overlaps)?;
        let own = &touched - &theirs;
        let is_any_in_doubt = overlaps.contains(&Overlap::default());
        let foreign = if is_any_in_doubt {
            touched
        } else {
            &touched & &theirs
        };
        Ok(Shares { own, foreign })
    }

    fn touched_by_others(&self, overlaps: &[Overlap]) -> io::Result<HashSet<PathBuf>> {
        let mut paths = HashSet::new();
        for overlap in overlaps {
            paths.insert(PathBuf::from(&overlap.path));
            if let Some(span) = &overlap.span {
                paths.extend(self.touched(span)?);
            }
        }
        Ok(paths)
    }

    /// Saving a file also makes its folders, and changes its hard links.
    fn is_changed_by_saving(&self, span: &Span, path: &Path, file: &Path) -> bool {
        file.starts_with(path)
            || (self.have_same_contents(&span.before, path, file)
                && self.have_same_contents(&span.after, path, file))
    }

    fn have_same_contents(&self, checkpoint: &str, one: &Path, other: &Path) -> bool {
        let one = self.snapshots.entry(checkpoint, one);
        let other = self.snapshots.entry(checkpoint, other);
        match (one, other) {
            (Ok(Some(one)), Ok(Some(other))) => one.has_contents_of(other),
            _ => false,
        }
    }

    /// Returns every path that differs between the ends of a span.
    pub(super) fn touched(&self, span: &Span) -> io::Result<HashSet<PathBuf>> {
        let paths = self.snapshots.touched(&span.before, &span.after)?;
        Ok(paths.into_iter().collect())
    }
}
