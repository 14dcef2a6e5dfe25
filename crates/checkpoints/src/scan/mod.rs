//! Looks a workspace over, and decides what a checkpoint keeps of each file. It reads no contents:
//! `nodes.rs` does that afterwards.
//!
//! No symbolic link is followed, so not even one that is swapped in at the last moment brings in a
//! file from outside.
//!
//! A scan that goes by file events is the same walk, with one short cut. It keeps the last scan's
//! node for a name that nothing has touched, if the same rules still apply in its folder.

mod earlier;
mod file;
mod findings;
mod folder;
mod measure;
mod terms;

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rayon::prelude::*;
use rustix::fd::OwnedFd;
use rustix::fs::FileType;

use self::earlier::Earlier;
pub(crate) use self::findings::Findings;
pub(crate) use self::folder::FolderContext;
use self::terms::Terms;
use crate::entry::{Entry, IDENTITY};
use crate::error::Error;
use crate::events::Touched;
use crate::ignores::IgnoreFile;
use crate::known_files::KnownFiles;
use crate::nodes::Node;
use crate::nofollow::{folder_identity, names_in};
use crate::stamp::{self, Stamp};
use crate::unannounced::Suspect;
use crate::{Checkpoints, Method, Scope, lock};

/// A folder that is deeper than this is not entered.
const MAX_DEPTH: usize = 100;

static EVERYTHING: Touched = Touched::EVERYTHING;

/// The workspace as one scan saw it.
pub(crate) struct Scanned {
    /// The nodes at the top.
    pub nodes: Vec<Node>,
    top: FolderContext,
    /// The rules from outside the workspace, weakest first.
    outer_rules: Vec<IgnoreFile>,
    terms: Terms,
}

impl Scanned {
    /// Lists what there is besides the files, once the nodes have been stored.
    pub fn findings(&mut self) -> Findings {
        let mut findings = Findings {
            ignore_files: self.outer_rules.clone(),
            ..Findings::default()
        };
        findings.ignore_files.extend(self.top.ignore_file.clone());
        findings.collect(&self.top.path, &mut self.nodes);
        findings.repositories.sort();
        findings
    }
}

/// What a scan says of its own work.
pub(crate) struct Tally {
    /// How many files and folders it looked at.
    pub looked_at: u64,
    /// How many files have to be read.
    pub unread: u64,
    /// How many of those have stamps that can be trusted afterwards.
    pub newly_known: u64,
    /// Whether the file that a tool is about to change is one that other checkpoints leave out.
    pub is_edited_file_in_partial_folder: bool,
    pub suspects: Vec<Suspect>,
}

/// One scan of a workspace, which many threads share. All of its paths are absolute.
pub(crate) struct Scan<'a> {
    checkpoints: &'a Checkpoints,
    earlier: Earlier<'a>,
    terms: Terms,
    method: Method,
    /// What file events have announced since the last scan.
    announced: Touched,
    /// This stands in for the last scan, if there was none.
    known: KnownFiles,
    /// The start of the scan, in seconds since the Unix epoch.
    now: i64,
    /// The files and folders that the workspace has, and those of them that were looked at.
    files_seen: AtomicU64,
    looked_at: AtomicU64,
    unread: AtomicU64,
    newly_known: AtomicU64,
    is_edited_file_in_partial_folder: AtomicBool,
    /// The changed files that have other names too. An event names only one of a file's names.
    linked_inodes: Mutex<HashSet<u64>>,
    suspects: Mutex<Vec<Suspect>>,
}

impl<'a> Scan<'a> {
    pub fn new(checkpoints: &'a Checkpoints, scope: &Scope<'a>) -> io::Result<Self> {
        Ok(Self {
            checkpoints,
            earlier: Earlier::load(checkpoints, scope.compare_with)?,
            terms: Terms::new(&checkpoints.workspace, scope, &checkpoints.pins.all()),
            method: scope.method,
            announced: lock(&checkpoints.watcher).begin_scan(),
            known: KnownFiles::default(),
            now: stamp::now(),
            files_seen: AtomicU64::new(0),
            looked_at: AtomicU64::new(0),
            unread: AtomicU64::new(0),
            newly_known: AtomicU64::new(0),
            is_edited_file_in_partial_folder: AtomicBool::new(false),
            linked_inodes: Mutex::default(),
            suspects: Mutex::default(),
        })
    }

    /// Scans the workspace, which is open as `root`.
    pub fn run(mut self, root: &OwnedFd, last: Option<Scanned>) -> io::Result<(Scanned, Tally)> {
        let checkpoints = self.checkpoints;
        let outer_rules = IgnoreFile::around(&checkpoints.workspace, &checkpoints.matchers);
        let mut top = FolderContext::top(checkpoints, &outer_rules);
        let was_watched = self.watch(root, &top.path);
        let names = names_in(root)?;
        self.read_ignore_file(root, &names, &mut top);

        let mut touched = Touched::EVERYTHING;
        let mut previous = Vec::new();
        match last {
            Some(last) => {
                if was_watched && top.has_rules_of(&last.top) {
                    touched = self.touched_since(&last.terms);
                }
                previous = last.nodes;
            }
            None => self.known = KnownFiles::load(&checkpoints.git_dir),
        }

        let mut nodes = self.scan_children(root, &top, names.clone(), previous, &touched)?;
        // Only a full scan finds the other names of a changed file.
        if !touched.is_whole() && !lock(&self.linked_inodes).is_empty() {
            touched = Touched::EVERYTHING;
            self.files_seen = AtomicU64::new(0);
            nodes = self.scan_children(root, &top, names, nodes, &touched)?;
        }
        if touched.is_whole() {
            lock(&checkpoints.watcher).forget_unseen();
        }

        let tally = self.tally();
        let scanned = Scanned {
            nodes,
            top,
            outer_rules,
            terms: self.terms,
        };
        Ok((scanned, tally))
    }

    /// Returns what has to be looked at again, after a scan on the `last` terms.
    fn touched_since(&self, last: &Terms) -> Touched {
        if self.method == Method::FullScan || !self.terms.compares_like(last) {
            return Touched::EVERYTHING;
        }
        let mut touched = self.announced.clone();
        // Git's own folders are not watched.
        let restaged = self.checkpoints.indexes.take_outdated();
        let edited = &self.terms.edited;
        for path in self.terms.differences(last).chain(edited).chain(&restaged) {
            touched.add(self.relative(path));
        }
        touched
    }

    fn tally(&mut self) -> Tally {
        let mut suspects = std::mem::take(&mut *lock(&self.suspects));
        let linked_inodes = lock(&self.linked_inodes);
        let mut watcher = lock(&self.checkpoints.watcher);
        let meanwhile = watcher.touched_meanwhile();
        suspects.retain(|it| !linked_inodes.contains(&it.inode) && !meanwhile.contains(&it.path));

        Tally {
            looked_at: *self.looked_at.get_mut(),
            unread: *self.unread.get_mut(),
            newly_known: *self.newly_known.get_mut(),
            is_edited_file_in_partial_folder: *self.is_edited_file_in_partial_folder.get_mut(),
            suspects,
        }
    }

    /// Scans these names of a folder in parallel. `previous` are its nodes from the last scan.
    fn scan_children(
        &self,
        folder: &OwnedFd,
        context: &FolderContext,
        names: Vec<OsString>,
        previous: Vec<Node>,
        touched: &Touched,
    ) -> io::Result<Vec<Node>> {
        let scan = |(name, previous): (OsString, Option<Node>)| {
            let node = match (touched.child(&name), previous) {
                (None, Some(untouched)) => self.keep(untouched).map(Some),
                (touched, previous) => {
                    let touched = touched.unwrap_or(&EVERYTHING);
                    self.scan_child(folder, context, name, previous, touched)
                }
            };
            node.transpose()
        };

        let pairs = pair_by_name(names, previous);
        if touched.is_whole() {
            pairs.into_par_iter().filter_map(scan).collect()
        } else {
            // Waking other threads would take longer than these few names do.
            pairs.into_iter().filter_map(scan).collect()
        }
    }

    /// Keeps a node of the last scan as it is.
    fn keep(&self, mut node: Node) -> io::Result<Node> {
        self.count_files(node.totals.files)?;
        node.is_unchanged = true;
        Ok(node)
    }

    /// Returns the node for one name, or `None` if it has no place in a checkpoint or has just
    /// gone.
    fn scan_child(
        &self,
        folder: &OwnedFd,
        context: &FolderContext,
        name: OsString,
        previous: Option<Node>,
        touched: &Touched,
    ) -> io::Result<Option<Node>> {
        let path = context.path.join(&name);
        if self.terms.hidden.iter().any(|it| path.starts_with(it)) {
            return Ok(None);
        }
        if context.is_partial() && name == IDENTITY {
            let Some(identity) = folder_identity(folder) else {
                return Ok(None);
            };
            let entry = Entry::identity(&identity)?;
            return Ok(Some(Node::marker(name, entry, previous)));
        }

        let Some(stamp) = Stamp::at(folder, &name) else {
            if context.is_partial() {
                return Ok(Some(Node::marker(name, Entry::absent(), previous)));
            }
            return Ok(None);
        };
        let is_folder = match stamp.file_type() {
            FileType::Directory => true,
            FileType::RegularFile | FileType::Symlink => false,
            _ => return Ok(None),
        };
        // A `.git` that is a file below the top is kept. It is a submodule's, and without it the
        // submodule would not come back.
        if is_dot_git(&name) && (is_folder || context.depth == 0) {
            return Ok(None);
        }
        self.count_files(1)?;
        self.looked_at.fetch_add(1, Ordering::Relaxed);

        let node = Node::new(name, stamp, self.now);
        let node = if is_folder {
            self.scan_folder(folder, context, path, node, previous, touched)?
        } else {
            self.scan_file(context, &path, node, previous)
        };
        Ok(Some(node))
    }

    /// Has a folder watched. Returns whether the events since the last scan cover it.
    fn watch(&self, folder: &OwnedFd, path: &Path) -> bool {
        lock(&self.checkpoints.watcher).watch(folder, self.relative(path))
    }

    /// Returns a path from the workspace's top. For one above the workspace, that is the top.
    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.checkpoints.workspace)
            .unwrap_or(Path::new(""))
    }

    /// Counts more files and folders, and fails if the workspace has too many.
    fn count_files(&self, count: u64) -> Result<(), Error> {
        let limit = self.checkpoints.limits.files;
        if self.files_seen.fetch_add(count, Ordering::Relaxed) + count > limit {
            return Err(Error::TooManyFiles { limit });
        }
        Ok(())
    }
}

/// Gives each name its node from the last scan, if it had one. Both lists are sorted by name.
fn pair_by_name(names: Vec<OsString>, previous: Vec<Node>) -> Vec<(OsString, Option<Node>)> {
    let mut previous = previous.into_iter().peekable();
    let mut pairs = Vec::with_capacity(names.len());
    for name in names {
        // This skips the nodes of files that have gone.
        while previous.next_if(|node| node.name < name).is_some() {}
        let node = previous.next_if(|node| node.name == name);
        pairs.push((name, node));
    }
    pairs
}

/// Says whether a name is `.git`. File systems elsewhere than on Linux usually ignore letter case.
fn is_dot_git(name: &OsStr) -> bool {
    if cfg!(target_os = "linux") {
        name == ".git"
    } else {
        name.eq_ignore_ascii_case(".git")
    }
}
