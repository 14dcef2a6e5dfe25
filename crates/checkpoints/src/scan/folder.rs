//! Decides whether a checkpoint holds a folder whole or leaves most of it out, and scans it.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustix::fd::OwnedFd;
use rustix::fs::{AtFlags, statat};

use super::{EVERYTHING, MAX_DEPTH, Scan};
use crate::entry::{CACHE, IDENTITY, IGNORED, PARTIAL};
use crate::events::Touched;
use crate::ignores::{IgnoreFile, Matcher, is_ignored};
use crate::index::Index;
use crate::nodes::{Capture, Node, Totals};
use crate::nofollow::{names_in, open_folder};
use crate::{Checkpoints, lock, names};

/// What applies to everything in one folder.
pub(crate) struct FolderContext {
    /// The folder's absolute path.
    pub path: PathBuf,
    /// How many folders below the workspace it is.
    pub depth: usize,
    /// The ignore rules that apply in it, weakest first.
    pub matchers: Vec<Matcher>,
    /// The index of the repository that it is in.
    pub index: Arc<Index>,
    /// Whether the rules ignore it, or a folder that it is in.
    pub is_ignored: bool,
    /// Whether tools write to it as they go.
    pub is_output: bool,
    size: Size,
    /// Its own `.gitignore`.
    pub ignore_file: Option<IgnoreFile>,
    /// Whether it has a `.git` that is a folder.
    pub has_git_dir: bool,
}

/// What is known of a folder's size, which decides whether its contents are left out.
#[derive(Clone, Copy, PartialEq)]
enum Size {
    /// It is held whatever its size is.
    Unmeasured,
    /// It is within the limits for an ignored folder, and so is every folder in it.
    Small,
    /// Its contents are left out. A folder in it that is looked at all the same is held if it is
    /// small.
    TooBig,
    /// An install or a build remakes it. Its contents are left out, and so are those of every
    /// folder in it.
    Remade,
}

impl FolderContext {
    /// Makes the context of the workspace itself, under the ignore rules from outside it.
    pub fn top(checkpoints: &Checkpoints, outer_rules: &[IgnoreFile]) -> Self {
        Self {
            path: checkpoints.workspace.clone(),
            depth: 0,
            matchers: checkpoints.matchers.get_all(outer_rules),
            index: checkpoints.indexes.around(&checkpoints.workspace),
            is_ignored: false,
            is_output: false,
            size: Size::Unmeasured,
            ignore_file: None,
            has_git_dir: false,
        }
    }

    /// Makes the context that a folder in this one inherits.
    fn child(&self, path: PathBuf) -> Self {
        Self {
            is_ignored: self.is_ignored || is_ignored(&self.matchers, &path, true),
            path,
            depth: self.depth + 1,
            matchers: self.matchers.clone(),
            index: self.index.clone(),
            is_output: self.is_output,
            size: self.size,
            ignore_file: None,
            has_git_dir: false,
        }
    }

    /// Says whether a file that has not changed is treated here as it was in `earlier`.
    pub fn has_rules_of(&self, earlier: &Self) -> bool {
        let matchers = self.matchers.iter().map(Arc::as_ptr);
        matchers.eq(earlier.matchers.iter().map(Arc::as_ptr))
            && self.index.is_same_as(&earlier.index)
            && self.is_ignored == earlier.is_ignored
            && self.is_output == earlier.is_output
            && self.size == earlier.size
    }

    /// Says whether the folder's contents are left out.
    pub fn is_partial(&self) -> bool {
        matches!(self.size, Size::TooBig | Size::Remade)
    }

    /// Says whether the last of the matchers ignores everything in the folder, its own file too.
    fn last_matcher_ignores_everything(&self) -> bool {
        let last = &self.matchers[self.matchers.len().saturating_sub(1)..];
        [".gitignore", "any name"]
            .iter()
            .all(|name| is_ignored(last, &self.path.join(name), false))
    }
}

impl Scan<'_> {
    /// Fills in the node of a folder, with its children.
    pub(super) fn scan_folder(
        &self,
        parent: &OwnedFd,
        parent_context: &FolderContext,
        path: PathBuf,
        mut node: Node,
        previous: Option<Node>,
        touched: &Touched,
    ) -> io::Result<Node> {
        let Some(folder) = open_to_scan(parent, &node.name, parent_context.depth) else {
            lock(&self.checkpoints.watcher).distrust(self.relative(&path));
            node.capture = Capture::Stamp;
            return Ok(node);
        };
        let was_watched = self.watch(&folder, &path);
        let mut names = names_in(&folder)?;
        let mut context = parent_context.child(path);
        node.flags = self.classify(&folder, &node.name, &names, &mut context);

        if context.is_partial() {
            names = self.names_to_check(&context, names);
            let is_here = |file: &PathBuf| file.parent() == Some(&context.path);
            if self.terms.edited.iter().any(is_here) {
                self.is_edited_file_in_partial_folder
                    .store(true, Ordering::Relaxed);
            }
        }

        let previous_context = previous.as_ref().and_then(|node| node.context.as_ref());
        let has_same_rules = previous_context.is_some_and(|it| context.has_rules_of(it));
        let touched = if was_watched && has_same_rules {
            touched
        } else {
            &EVERYTHING
        };

        let (previous_entry, previous_children) = match previous {
            Some(previous) => (previous.entry, previous.children),
            None => (None, Vec::new()),
        };
        let previous_count = previous_children.len();
        node.children = self.scan_children(&folder, &context, names, previous_children, touched)?;
        node.totals = Totals::of(&node.children);
        node.totals.files += 1;
        node.context = Some(Box::new(context));

        if let Some(entry) = previous_entry
            && entry.is_folder()
            && node.children.len() == previous_count
            && node.children.iter().all(|child| child.is_unchanged)
        {
            node.reuse(entry);
        }
        Ok(node)
    }

    /// Works out what kind of folder this is, and returns the flags of its entry. `context` starts
    /// as what the folder inherits, and ends as what applies in it.
    fn classify(
        &self,
        folder: &OwnedFd,
        name: &OsStr,
        names: &[OsString],
        context: &mut FolderContext,
    ) -> u32 {
        let has_cache_tag = contains(names, "CACHEDIR.TAG");
        let is_remade = contains(names, "pyvenv.cfg") || names::is_remade_folder(name);
        let is_wanted = self.terms.wanted.contains(&context.path);
        let counts_as_ignored =
            context.is_ignored && self.earlier.lets_folder_be_ignored(&context.path);
        let is_in_partial_folder = context.is_partial();

        if contains(names, ".git") {
            self.enter_repository(folder, context);
        }
        let has_ignore_file = self.read_ignore_file(folder, names, context);
        let ignores_itself = has_ignore_file && context.last_matcher_ignores_everything();
        let looks_like_cache = has_cache_tag || ignores_itself || name == "__pycache__";
        let is_cache = looks_like_cache && !context.index.tracks_files_under(&context.path);

        if has_cache_tag || is_remade || (counts_as_ignored && names::is_output_folder(name)) {
            context.is_output = true;
        }

        let may_be_left_out = counts_as_ignored
            || is_in_partial_folder
            || is_cache
            || self.earlier.target_ignores(&context.path);
        context.size = if is_remade && may_be_left_out {
            Size::Remade
        } else if is_wanted {
            Size::Unmeasured
        } else if matches!(context.size, Size::Remade | Size::Small) {
            context.size
        } else if !may_be_left_out {
            Size::Unmeasured
        } else if self.is_small(folder, &context.path) {
            Size::Small
        } else {
            Size::TooBig
        };

        // Making one of the project's own folders look like a cache hides nothing in it.
        if context.is_partial()
            && !counts_as_ignored
            && self.earlier.had_ordinary_folder(&context.path)
        {
            context.size = Size::Unmeasured;
        }
        if is_wanted && !context.is_partial() {
            context.is_ignored = false;
            context.is_output = false;
        }

        let mut flags = 0;
        if counts_as_ignored && !is_wanted {
            flags |= IGNORED;
        }
        if is_cache {
            flags |= CACHE;
        }
        if context.is_partial() {
            flags |= PARTIAL;
        }
        flags
    }

    /// Switches to the index of a folder that has a `.git`, and notes its git directory.
    fn enter_repository(&self, folder: &OwnedFd, context: &mut FolderContext) {
        context.index = self.checkpoints.indexes.of(&context.path);
        context.has_git_dir = open_folder(folder, ".git".as_ref()).is_ok();
    }

    /// Adds the rules of the folder's `.gitignore` to `context`. Returns whether it has one.
    pub(super) fn read_ignore_file(
        &self,
        folder: &OwnedFd,
        names: &[OsString],
        context: &mut FolderContext,
    ) -> bool {
        if !contains(names, ".gitignore") {
            return false;
        }
        let Some(file) = IgnoreFile::read_in(folder, &context.path) else {
            return false;
        };
        context.matchers.push(self.checkpoints.matchers.get(&file));
        context.ignore_file = Some(file);
        true
    }

    /// Returns the names that are looked at in a partial folder, sorted. They need not all be among
    /// those that are `present`.
    fn names_to_check(&self, context: &FolderContext, present: Vec<OsString>) -> Vec<OsString> {
        let mut names: BTreeSet<OsString> = present
            .into_iter()
            .filter(|name| names::is_irreplaceable(name))
            .collect();
        names.extend(context.index.names_in(&context.path));

        for path in self.terms.always_checked.range(context.path.clone()..) {
            let Ok(below) = path.strip_prefix(&context.path) else {
                break;
            };
            if let Some(name) = below.iter().next() {
                names.insert(name.to_owned());
            }
        }

        names.extend(self.earlier.names_in(&context.path));
        names.insert(IDENTITY.into());
        names.retain(|name| name != "." && name != "..");
        Vec::from_iter(names)
    }
}

/// Opens a folder, unless it is too deep or we may not look at what is in it.
fn open_to_scan(parent: &OwnedFd, name: &OsStr, parent_depth: usize) -> Option<OwnedFd> {
    if parent_depth >= MAX_DEPTH {
        return None;
    }
    let folder = open_folder(parent, name).ok()?;
    statat(&folder, ".", AtFlags::empty()).ok()?;
    Some(folder)
}

fn contains(sorted_names: &[OsString], name: &str) -> bool {
    sorted_names
        .binary_search_by(|other| other.as_os_str().cmp(name.as_ref()))
        .is_ok()
}
