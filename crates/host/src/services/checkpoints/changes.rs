//! Changes as the user sees them: files with their counts of lines, and each one's diff.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use checkpoints::{Change, Entry, EntryKind, Method};
use masks::{Masks, Secret};
use protocol::{Changes, Contract, DiffPage, DiffQuery, FileChange, FileFate, FileForm, Span};
use session::ScanOptions;
use workspace::Comparison;

use super::scan::retain_worth_showing;
use super::{WorkspaceCheckpoints, path_text};
use crate::util::lock;

/// The time for counting lines in one list. The files that are left show no counts.
const COUNTING_TIME: Duration = Duration::from_secs(3);
const MAX_CACHED_COUNTS: usize = 10_000;

/// The two versions of a file. One that does not exist is `None`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Versions {
    before: Option<Entry>,
    after: Option<Entry>,
}

impl Versions {
    /// Returns `FileChange::fingerprint`. A build by another compiler may give other numbers, which
    /// only makes files count as not seen.
    fn fingerprint(self, path: &Path) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one((path, self))
    }
}

#[derive(Clone, Copy)]
struct LineCounts {
    added: u32,
    removed: u32,
    has_only_new_line_ends: bool,
}

/// Comparisons that are likely to be asked for again.
#[derive(Default)]
pub(super) struct DiffCache {
    /// The counts of each pair of versions, which are `None` for a binary file.
    counts: Mutex<HashMap<Versions, Option<LineCounts>>>,
    /// The diff that is being paged through.
    open: Mutex<Option<OpenDiff>>,
}

struct OpenDiff {
    versions: Versions,
    comparison: Arc<Comparison>,
}

/// The deleted files of a list, by the id of their contents. Each may turn out to have been moved.
struct DeletedFiles<'a>(HashMap<String, Vec<&'a Change>>);

impl<'a> DeletedFiles<'a> {
    fn among(changes: &[&'a Change]) -> Self {
        let mut deleted: HashMap<String, Vec<&Change>> = HashMap::new();
        // They are taken from the end, and the first in the list is to be matched first.
        for change in changes.iter().rev() {
            if change.after.is_none()
                && let Some(contents) = change.before.and_then(Entry::contents_id)
            {
                deleted.entry(contents).or_default().push(change);
            }
        }
        Self(deleted)
    }

    /// Takes out a deleted file with the same contents, if `change` adds a file.
    fn take_origin_of(&mut self, change: &Change) -> Option<&'a Change> {
        if change.before.is_some() {
            return None;
        }
        let contents = change.after?.contents_id()?;
        self.0.get_mut(&contents)?.pop()
    }
}

impl WorkspaceCheckpoints {
    /// Lists the changes in a span that are worth showing under a plan. With `up_to_now`, the span
    /// ends at a new checkpoint, which is taken in that way.
    pub async fn list_changes(
        self: &Arc<Self>,
        mut span: Span,
        contract: Contract,
        up_to_now: Option<ScanOptions>,
    ) -> io::Result<Changes> {
        self.blocking(move |this| {
            if let Some(scan_options) = up_to_now {
                span.after = this.take_fully(&scan_options)?.id;
            }
            let mut changes = this.visible_changes(&span.before, &span.after)?;
            retain_worth_showing(&mut changes, &contract.litter, Some(&contract));
            Ok(this.describe(span, &changes))
        })
        .await
    }

    /// Returns one page of a file's diff, or with no span of the file as it is now.
    pub async fn diff(
        self: &Arc<Self>,
        query: DiffQuery,
        host_secrets: Vec<Secret>,
    ) -> io::Result<DiffPage> {
        self.blocking(|this| this.diff_page(query, host_secrets))
            .await
    }

    /// Describes every file among the changes. One that has only moved is a rename.
    pub(super) fn describe(&self, span: Span, changes: &[Change]) -> Changes {
        let changes: Vec<&Change> = changes
            .iter()
            .filter(|change| change.affects_file())
            .collect();
        let mut deleted = DeletedFiles::among(&changes);
        let counting_ends = Instant::now() + COUNTING_TIME;

        let mut files = Vec::new();
        let mut moved_paths = HashSet::new();
        for change in changes {
            let origin = deleted.take_origin_of(change);
            if let Some(origin) = origin {
                moved_paths.insert(path_text(&origin.path));
            }
            files.push(self.describe_file(change, origin, counting_ends));
        }
        files.retain(|file| file.fate() != FileFate::Deleted || !moved_paths.contains(&file.path));

        Changes {
            span: Some(span),
            files,
            ..Changes::default()
        }
    }

    /// Describes one file. If it has been moved, `origin` is the deletion of its old path.
    fn describe_file(
        &self,
        change: &Change,
        origin: Option<&Change>,
        counting_ends: Instant,
    ) -> FileChange {
        let versions = Versions {
            before: origin.unwrap_or(change).before,
            after: change.after,
        };
        let mut file = FileChange {
            path: path_text(&change.path),
            fingerprint: versions.fingerprint(&change.path),
            ..FileChange::default()
        };

        if let Some(origin) = origin {
            file.set_fate(FileFate::Renamed);
            file.renamed_from = path_text(&origin.path);
        } else if versions.before.is_none() {
            file.set_fate(FileFate::Added);
        } else if versions.after.is_none() {
            file.set_fate(FileFate::Deleted);
        } else {
            file.set_fate(FileFate::Modified);
        }

        if let Some(form) = special_form(change) {
            file.set_form(form);
        } else if origin.is_some() || Instant::now() > counting_ends {
            file.set_form(FileForm::Text);
        } else if let Some(counts) = self.line_counts(versions) {
            file.set_form(FileForm::Text);
            file.lines_added = counts.added;
            file.lines_removed = counts.removed;
            file.has_only_new_line_ends = counts.has_only_new_line_ends;
        } else {
            file.set_form(FileForm::Binary);
        }

        if let Some(before) = file_mode(versions.before)
            && let Some(after) = file_mode(versions.after)
            && before != after
        {
            file.mode_before = before;
            file.mode_after = after;
        }
        file
    }

    fn diff_page(&self, query: DiffQuery, host_secrets: Vec<Secret>) -> io::Result<DiffPage> {
        let path = &query.path;
        let old_path = if query.renamed_from.is_empty() {
            path
        } else {
            &query.renamed_from
        };
        let span = match query.span {
            Some(span) => span,
            None => {
                let now = self
                    .take(Method::FullScan, None, std::slice::from_ref(path), &[])?
                    .id;
                Span::new(&now, &now)
            }
        };
        let versions = self.visible_versions(&span, Path::new(old_path), Path::new(path))?;

        let comparison = match self.diff_cache.open_comparison(versions) {
            Some(comparison) => comparison,
            None => {
                let checkpoints = [span.before.as_str(), &span.after];
                let masks =
                    self.masks_for_checkpoints(host_secrets, &checkpoints, &[old_path, path]);
                let Some(comparison) = self.compare(versions, &masks)? else {
                    return Ok(DiffPage::default());
                };
                Arc::new(comparison)
            }
        };
        self.diff_cache.keep_open(versions, &comparison);

        Ok(DiffPage {
            diff: Some(comparison.page(query.page, path)),
            pages: comparison.pages(),
        })
    }

    /// Finds a file at both ends of a span. A folder, or a file that is hidden, counts as missing.
    fn visible_versions(&self, span: &Span, old_path: &Path, path: &Path) -> io::Result<Versions> {
        let hidden = self.hidden_paths();
        let find = |checkpoint: &str, path: &Path| -> io::Result<Option<Entry>> {
            let entry = self.snapshots.entry(checkpoint, path)?;
            Ok(entry.filter(|entry| entry.kind() != EntryKind::Folder && !hidden.contains(path)))
        };
        Ok(Versions {
            before: find(&span.before, old_path)?,
            after: find(&span.after, path)?,
        })
    }

    /// Counts the lines that differ, or returns `None` if the file has no text to show.
    fn line_counts(&self, versions: Versions) -> Option<LineCounts> {
        if let Some(known) = lock(&self.diff_cache.counts).get(&versions) {
            return *known;
        }

        let comparison = self.compare(versions, &Masks::default()).ok()?;
        let counts = comparison.map(|comparison| {
            let (added, removed) = comparison.counts();
            LineCounts {
                added,
                removed,
                has_only_new_line_ends: comparison.has_only_new_line_ends(),
            }
        });

        let mut cache = lock(&self.diff_cache.counts);
        if cache.len() >= MAX_CACHED_COUNTS {
            cache.clear();
        }
        cache.insert(versions, counts);
        counts
    }

    /// Compares two versions, or returns `None` if there is no text to show.
    fn compare(&self, versions: Versions, masks: &Masks) -> io::Result<Option<Comparison>> {
        let Versions { before, after } = versions;
        let is_missing = before.is_none() && after.is_none();
        let is_uncovered = before
            .iter()
            .chain(&after)
            .any(|entry| entry.kind() == EntryKind::Uncovered);
        if is_missing || is_uncovered {
            return Ok(None);
        }

        let old = self.contents_or_empty(before)?;
        let new = self.contents_or_empty(after)?;
        let Some((old, new)) = texts_of(old, new) else {
            return Ok(None);
        };

        let new = masks.apply(&new);
        if before == after {
            return Ok(Some(Comparison::whole(new)));
        }
        let old = masks.apply(&old);
        Ok(Some(Comparison::new(old, new)))
    }

    fn contents_or_empty(&self, entry: Option<Entry>) -> io::Result<Vec<u8>> {
        match entry {
            Some(entry) => self.snapshots.contents(entry),
            None => Ok(Vec::new()),
        }
    }
}

impl DiffCache {
    fn open_comparison(&self, versions: Versions) -> Option<Arc<Comparison>> {
        match &*lock(&self.open) {
            Some(open) if open.versions == versions => Some(open.comparison.clone()),
            _ => None,
        }
    }

    /// Keeps a comparison in place of the last, but only if it has more pages to ask for.
    fn keep_open(&self, versions: Versions, comparison: &Arc<Comparison>) {
        *lock(&self.open) = if comparison.pages() > 1 {
            Some(OpenDiff {
                versions,
                comparison: comparison.clone(),
            })
        } else {
            None
        };
    }
}

/// Returns the form of a change that is not from one ordinary file to another.
fn special_form(change: &Change) -> Option<FileForm> {
    if change.has_kind(EntryKind::Reference) {
        Some(FileForm::Reference)
    } else if change.has_kind(EntryKind::Uncovered) || change.has_kind(EntryKind::Folder) {
        Some(FileForm::Uncovered)
    } else if change.has_kind(EntryKind::Link) {
        Some(FileForm::Symlink)
    } else {
        None
    }
}

/// Returns the permission bits of an ordinary file.
fn file_mode(entry: Option<Entry>) -> Option<u32> {
    entry
        .filter(|entry| entry.kind() == EntryKind::File)
        .map(Entry::permissions)
}

/// Decodes two versions of a file, or returns `None` if they differ in no text.
///
/// That is so if either is binary. It is also so if only the encoding has changed, which is then
/// shown as a change of a binary file, and not as no change.
fn texts_of(old: Vec<u8>, new: Vec<u8>) -> Option<(String, String)> {
    let old_text = charsets::decode(&old)?;
    let new_text = charsets::decode(&new)?;
    (old_text != new_text || old == new).then_some((old_text, new_text))
}
