//! Whose each change is: the session's own, or somebody else's.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use protocol::{Overlap, Span};
use session::rewind::{Author, Stretch};

use super::Archive;

/// A path is in both if both changed it, or if it cannot be told which did.
#[derive(Default)]
pub(super) struct Authorship {
    pub own: HashSet<PathBuf>,
    /// Each has the checkpoint that holds the others' last version.
    pub foreign: HashMap<PathBuf, String>,
    /// Some of the checkpoints are gone, so any change may be somebody else's.
    pub is_incomplete: bool,
}

impl Authorship {
    pub fn is_only_foreign(&self, path: &Path) -> bool {
        self.foreign.contains_key(path) && !self.own.contains(path)
    }
}

impl Archive {
    pub(super) fn authorship(&self, stretches: &[Stretch]) -> Authorship {
        let mut authorship = Authorship::default();
        for stretch in stretches {
            authorship.is_incomplete |= self.attribute(stretch, &mut authorship).is_err();
        }
        authorship
    }

    fn attribute(
        &self,
        Stretch { spans, author }: &Stretch,
        authorship: &mut Authorship,
    ) -> io::Result<()> {
        let Some((span, others)) = spans.split_first() else {
            return Ok(());
        };
        let mut touched = self.touched(span)?;
        for other in others {
            if !touched.is_empty() {
                touched = &touched & &self.touched(other)?;
            }
        }
        let (own, foreign) = match author {
            Author::Others => (HashSet::new(), touched),
            Author::Either => (touched.clone(), touched),
            Author::Session {
                file: Some(file),
                overlaps,
            } => {
                let (own, mut foreign): (HashSet<PathBuf>, HashSet<PathBuf>) = touched
                    .into_iter()
                    .partition(|path| self.comes_with(span, path, Path::new(file)));
                foreign.extend(
                    overlaps
                        .iter()
                        .filter(|overlap| overlap.path == *file)
                        .map(|_| PathBuf::from(file)),
                );
                (own, foreign)
            }
            Author::Session {
                file: None,
                overlaps,
            } => {
                let theirs = self.work_of_others(overlaps)?;
                let is_any_in_doubt = overlaps.contains(&Overlap::default());
                (
                    &touched - &theirs,
                    if is_any_in_doubt {
                        touched
                    } else {
                        &touched & &theirs
                    },
                )
            }
        };
        authorship.own.extend(own);
        authorship
            .foreign
            .extend(foreign.into_iter().map(|path| (path, span.after.clone())));
        Ok(())
    }

    fn work_of_others(&self, overlaps: &[Overlap]) -> io::Result<HashSet<PathBuf>> {
        let mut paths: HashSet<PathBuf> = overlaps
            .iter()
            .map(|overlap| PathBuf::from(&overlap.path))
            .collect();
        for span in overlaps.iter().filter_map(|overlap| overlap.span.as_ref()) {
            paths.extend(self.touched(span)?);
        }
        Ok(paths)
    }

    /// Saving a file also makes its folders, and changes its hard links.
    fn comes_with(&self, span: &Span, path: &Path, file: &Path) -> bool {
        let is_same_in = |checkpoint: &String| match [path, file]
            .map(|path| self.checkpoints.entry(checkpoint, path))
        {
            [Ok(Some(one)), Ok(Some(other))] => one.has_contents_of(other),
            _ => false,
        };
        file.starts_with(path) || [&span.before, &span.after].into_iter().all(is_same_in)
    }

    fn touched(&self, span: &Span) -> io::Result<HashSet<PathBuf>> {
        Ok(HashSet::from_iter(
            self.checkpoints.touched(&span.before, &span.after)?,
        ))
    }
}
