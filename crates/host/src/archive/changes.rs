//! Changes as the user sees them: files with their counts, and each one's diff.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use checkpoints::{Change, Entry, Form};
use masks::{Masks, Secret};
use protocol::{Changes, DiffPage, DiffQuery, FileChange, FileFate, FileForm, Span};
use tools::Comparison;

use super::{Archive, lock, text};

/// For one list. The files that are left show no counts.
const PATIENCE: Duration = Duration::from_secs(3);
const COUNTS_KEPT: usize = 10_000;

type Sides = [Option<Entry>; 2];

#[derive(Default)]
pub(super) struct Cache {
    /// `None` for a binary file.
    counts: Mutex<HashMap<Sides, Option<(u32, u32)>>>,
    /// The diff that is being paged through.
    open: Mutex<Option<(Sides, Arc<Comparison>)>>,
}

impl Archive {
    /// Every file. One that has only moved is a rename.
    pub(super) fn describe(&self, span: Span, changes: &[Change]) -> Changes {
        let changes = changes.iter().filter(|change| change.is_of_file());
        let mut deleted: HashMap<String, Vec<&Change>> = HashMap::new();
        for change in changes
            .clone()
            .rev()
            .filter(|change| change.after.is_none())
        {
            if let Some(contents) = change.before.and_then(Entry::contents_id) {
                deleted.entry(contents).or_default().push(change);
            }
        }
        let (start, mut moved) = (Instant::now(), HashSet::new());
        let file = |change: &Change| {
            let added = change
                .after
                .filter(|_| change.before.is_none())
                .and_then(Entry::contents_id);
            let origin = added.and_then(|contents| deleted.get_mut(&contents)?.pop());
            moved.extend(origin.map(|origin| text(&origin.path)));
            let sides = [
                origin.map_or(change.before, |origin| origin.before),
                change.after,
            ];
            let (form, (lines_added, lines_removed)) = match sides {
                _ if change.has_form(Form::Reference) => (FileForm::Reference, (0, 0)),
                _ if change.has_form(Form::Uncovered) || change.has_form(Form::Folder) => {
                    (FileForm::Uncovered, (0, 0))
                }
                _ if change.has_form(Form::Link) => (FileForm::Symlink, (0, 0)),
                _ if origin.is_some() || start.elapsed() > PATIENCE => (FileForm::Text, (0, 0)),
                sides => self
                    .counts(sides)
                    .map_or((FileForm::Binary, (0, 0)), |counts| {
                        (FileForm::Text, counts)
                    }),
            };
            let fate = match sides {
                _ if origin.is_some() => FileFate::Renamed,
                [None, _] => FileFate::Added,
                [_, None] => FileFate::Deleted,
                _ => FileFate::Modified,
            };
            let (mode_before, mode_after) = match sides.map(|side| {
                side.filter(|entry| entry.form() == Form::File)
                    .map(Entry::permissions)
            }) {
                [Some(before), Some(after)] if before != after => (before, after),
                _ => (0, 0),
            };
            let (path, renamed_from) = (
                text(&change.path),
                origin.map(|origin| text(&origin.path)).unwrap_or_default(),
            );
            FileChange {
                path,
                fate: fate.into(),
                renamed_from,
                lines_added,
                lines_removed,
                form: form.into(),
                mode_before,
                mode_after,
                ..FileChange::default()
            }
        };
        let mut files: Vec<FileChange> = changes.map(file).collect();
        files.retain(|file| file.fate() != FileFate::Deleted || !moved.contains(&file.path));
        Changes {
            span: Some(span),
            files,
            ..Changes::default()
        }
    }

    /// `own` are the host's secrets.
    pub(super) fn diff(
        &self,
        DiffQuery {
            span,
            path,
            renamed_from,
            page,
        }: DiffQuery,
        own: Vec<Secret>,
    ) -> io::Result<DiffPage> {
        let span = match span {
            Some(span) => span,
            None => {
                let now = self.take(None, std::slice::from_ref(&path), None)?.id;
                Span::new(&now, &now)
            }
        };
        let is_hidden = self.hiding();
        let entry = |checkpoint: &str, path: &str| {
            let entry = self.checkpoints.entry(checkpoint, path.as_ref())?;
            io::Result::Ok(
                entry.filter(|entry| entry.form() != Form::Folder && !is_hidden(path.as_ref())),
            )
        };
        let old_path = if renamed_from.is_empty() {
            &path
        } else {
            &renamed_from
        };
        let sides = [entry(&span.before, old_path)?, entry(&span.after, &path)?];
        let compare = || {
            let masks =
                self.masks_for_checkpoints(own, &[&span.before, &span.after], &[old_path, &path]);
            self.compare(sides, &masks).map(|made| made.map(Arc::new))
        };
        let known = lock(&self.cache.open)
            .clone()
            .filter(|(open, _)| *open == sides)
            .map(|(_, comparison)| comparison);
        let Some(comparison) = known.map_or_else(compare, |known| Ok(Some(known)))? else {
            return Ok(DiffPage::default());
        };
        *lock(&self.cache.open) =
            Some((sides, comparison.clone())).filter(|_| comparison.pages() > 1);
        Ok(DiffPage {
            diff: Some(comparison.page(page, &path)),
            pages: comparison.pages(),
        })
    }

    fn counts(&self, sides: Sides) -> Option<(u32, u32)> {
        let known = lock(&self.cache.counts).get(&sides).copied();
        known.unwrap_or_else(|| {
            let (counts, mut cache) = (
                self.compare(sides, &Masks::default())
                    .ok()?
                    .map(|comparison| comparison.counts()),
                lock(&self.cache.counts),
            );
            if cache.len() >= COUNTS_KEPT {
                cache.clear();
            }
            cache.insert(sides, counts);
            counts
        })
    }

    /// `None` if there is no text to show.
    fn compare(&self, sides: Sides, masks: &Masks) -> io::Result<Option<Comparison>> {
        if sides == [None, None]
            || sides
                .iter()
                .flatten()
                .any(|entry| entry.form() == Form::Uncovered)
        {
            return Ok(None);
        }
        let [old, new] = sides.map(|side| {
            side.map(|entry| self.checkpoints.contents(entry))
                .transpose()
                .map(Option::unwrap_or_default)
        });
        let (old, new) = (old?, new?);
        if old.contains(&0) || new.contains(&0) {
            return Ok(None);
        }
        let [old, new] = [old, new].map(|bytes| masks.apply(&to_text(bytes)));
        Ok(Some(if sides[0] == sides[1] {
            Comparison::whole(new)
        } else {
            Comparison::new(old, new)
        }))
    }
}

/// Bytes that are not UTF-8 are read as Latin-1, in which no two of them look the same, so that every change shows.
fn to_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| error.into_bytes().into_iter().map(char::from).collect())
}
