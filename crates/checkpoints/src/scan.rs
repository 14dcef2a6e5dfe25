//! Looks a workspace over, and decides what a checkpoint holds of each file. Nothing is read yet.
//!
//! No symbolic link is followed, so not even one swapped in at the last moment brings in a file from outside.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use ignore::gitignore::Gitignore;
use rayon::prelude::*;
use rustix::fd::OwnedFd;
use rustix::fs::{AtFlags, FileType, statat};
use wording::say;

use crate::entry::{CACHE, DISPOSABLE, Entry, Form, IGNORED, PARTIAL};
use crate::ignores::{Ignores, Source, is_ignored};
use crate::lookup::Known;
use crate::nodes::{ALWAYS_HELD_BYTES, Hold, IDENTITY, Node};
use crate::nofollow::{identity, names_in, open_folder};
use crate::stamp::{self, Stamp};
use crate::tracked::Tracked;
use crate::{Checkpoints, Like, Scope, kinds};

const DEPTH: usize = 100;

/// What a scan came across, besides the files.
#[derive(Default)]
pub(crate) struct Findings {
    pub ignores: Vec<Source>,
    /// The git directories of repositories inside the workspace.
    pub repositories: Vec<PathBuf>,
    pub env_files: Vec<PathBuf>,
    /// Whether the file that a tool is about to change is one that other checkpoints ignore.
    pub is_edited_file_ignored: bool,
}

pub(crate) struct Scan<'a> {
    owner: &'a Checkpoints,
    like: Option<(Like<'a>, Ignores)>,
    // These paths are absolute.
    hidden: Vec<&'a Path>,
    wanted: BTreeSet<PathBuf>,
    edited: Option<PathBuf>,
    /// Those that are wanted, and those that are pinned. They are looked at wherever they are.
    sought: BTreeSet<PathBuf>,
    now: i64,
    files: AtomicU64,
    findings: Mutex<Findings>,
}

/// What holds in one folder.
#[derive(Clone)]
struct Place {
    path: PathBuf,
    depth: usize,
    stack: Vec<Arc<Gitignore>>,
    tracked: Arc<Tracked>,
    /// The rules ignore it, or a folder that it is in.
    is_ignored: bool,
    /// Tools write to it as they go.
    is_output: bool,
    size: Size,
}

#[derive(Clone, Copy, PartialEq)]
enum Size {
    Unmeasured,
    /// It is within the limits for an ignored folder, and so is every folder in it.
    Small,
    /// Its contents are left out, but a small folder in it that is sought is held.
    TooBig,
    /// Its contents are left out, and so are those of every folder in it.
    Remade,
}

impl<'a> Scan<'a> {
    pub fn new(
        owner: &'a Checkpoints,
        scope: &Scope<'a>,
        pinned: Vec<PathBuf>,
    ) -> io::Result<Self> {
        let workspace = &owner.workspace;
        let like = scope
            .like
            .map(|like| io::Result::Ok((like, owner.ignores(like.id())?)))
            .transpose()?;
        let edited = scope.edited.map(|path| workspace.join(path));
        let wanted: BTreeSet<PathBuf> = scope
            .wanted
            .iter()
            .map(|path| workspace.join(path))
            .chain(edited.clone())
            .collect();
        Ok(Self {
            owner,
            like,
            hidden: scope
                .hidden
                .iter()
                .map(PathBuf::as_path)
                .filter(|path| path.starts_with(workspace))
                .collect(),
            sought: pinned
                .iter()
                .map(|path| workspace.join(path))
                .chain(wanted.clone())
                .collect(),
            wanted,
            edited,
            now: stamp::now(),
            files: AtomicU64::new(0),
            findings: Mutex::default(),
        })
    }

    /// `seen` are the nodes of the last scan.
    pub fn run(self, root: &OwnedFd, seen: Vec<Node>) -> io::Result<(Vec<Node>, Findings)> {
        let Checkpoints {
            workspace,
            matchers,
            indexes,
            ..
        } = self.owner;
        let around = Source::around(workspace, matchers);
        let mut place = Place {
            path: workspace.clone(),
            depth: 0,
            stack: around.iter().map(|source| matchers.get(source)).collect(),
            tracked: indexes.around(workspace),
            is_ignored: false,
            is_output: false,
            size: Size::Unmeasured,
        };
        let names = names_in(root)?;
        self.read_rules(root, &names, &mut place);
        let (nodes, _) = self.look(root, &place, names, seen)?;

        let mut findings = self
            .findings
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        findings.ignores.sort_by(|a, b| a.folder.cmp(&b.folder));
        findings.ignores.splice(0..0, around);
        findings.repositories.sort();
        findings.env_files.sort();
        Ok((nodes, findings))
    }

    /// Gives a folder's children, and whether they are all as they were seen.
    fn look(
        &self,
        folder: &OwnedFd,
        place: &Place,
        names: Vec<OsString>,
        seen: Vec<Node>,
    ) -> io::Result<(Vec<Node>, bool)> {
        let count = seen.len();
        let mut seen = seen.into_iter().peekable();
        let pair = |name: OsString| {
            while seen.next_if(|node| node.name < name).is_some() {}
            (seen.next_if(|node| node.name == name), name)
        };
        let pairs: Vec<(Option<Node>, OsString)> = names.into_iter().map(pair).collect();
        let looked = pairs
            .into_par_iter()
            .filter_map(|(old, name)| self.look_at(folder, place, name, old).transpose());
        let nodes: Vec<Node> = looked.collect::<io::Result<_>>()?;
        let is_same = nodes.len() == count && nodes.iter().all(|node| node.is_as_seen);
        Ok((nodes, is_same))
    }

    /// `None` if it has no place in a checkpoint, or has just gone.
    fn look_at(
        &self,
        folder: &OwnedFd,
        place: &Place,
        name: OsString,
        old: Option<Node>,
    ) -> io::Result<Option<Node>> {
        let path = place.path.join(&name);
        if self.hidden.iter().any(|hidden| path.starts_with(hidden)) {
            return Ok(None);
        }
        if place.is_partial() && name == IDENTITY {
            let sign = identity(folder)
                .map(|identity| Entry::sign(&identity))
                .transpose()?;
            return Ok(sign.map(|sign| Node::marker(name, sign, old)));
        }
        let Ok(stat) = statat(folder, &name, AtFlags::SYMLINK_NOFOLLOW) else {
            return Ok(place
                .is_partial()
                .then(|| Node::marker(name, Entry::absent(), old)));
        };
        let stamp = Stamp::of(&stat);
        let is_folder = stamp.kind() == FileType::Directory;
        // A submodule's `.git` is a file, and without it the submodule would not come back.
        let is_gits = is_git_dir(&name) && (is_folder || place.depth == 0);
        if is_gits
            || !(is_folder || matches!(stamp.kind(), FileType::RegularFile | FileType::Symlink))
        {
            return Ok(None);
        }
        self.count()?;
        let node = Node::new(name, stamp, self.now);
        if is_folder {
            self.look_at_folder(folder, place, path, node, old)
                .map(Some)
        } else {
            Ok(Some(self.look_at_file(place, &path, node, old)))
        }
    }

    fn look_at_file(&self, place: &Place, path: &Path, mut node: Node, old: Option<Node>) -> Node {
        let limits = self.owner.limits;
        let is_ignored_now = place.is_ignored || is_ignored(&place.stack, path, false);
        let is_bytecode =
            place.path.ends_with("__pycache__") && path.extension().is_some_and(|end| end == "pyc");
        let is_env_file = kinds::is_env_file(&node.name);
        let needs_reason = is_ignored_now
            || is_bytecode
            || node.stamp.size > ALWAYS_HELD_BYTES.min(limits.file_bytes);
        let is_named = needs_reason && (self.wanted.contains(path) || place.tracked.has(path));

        if !is_named && is_bytecode {
            node.flags = IGNORED | DISPOSABLE;
        } else if !is_named && is_ignored_now && self.baseline_ignores(path, false) {
            let is_output = (place.is_output || kinds::is_output_file(&node.name)) && !is_env_file;
            node.flags = IGNORED | if is_output { DISPOSABLE } else { 0 };
        }
        node.hold = match node.stamp.size {
            size if size <= limits.named_file_bytes && is_named => Hold::Contents,
            size if size <= limits.file_bytes && size <= ALWAYS_HELD_BYTES => Hold::Contents,
            size if size <= limits.file_bytes => Hold::ContentsIfThereIsRoom,
            size if size <= limits.named_file_bytes && node.flags & DISPOSABLE == 0 => Hold::Digest,
            _ => Hold::Stamp,
        };
        if is_env_file {
            self.note(|findings| findings.env_files.push(path.to_owned()));
        }
        node.reuse_file(old);
        node
    }

    fn look_at_folder(
        &self,
        parent: &OwnedFd,
        outer: &Place,
        path: PathBuf,
        mut node: Node,
        old: Option<Node>,
    ) -> io::Result<Node> {
        let can_be_listed =
            |inner: &OwnedFd| outer.depth < DEPTH && statat(inner, ".", AtFlags::empty()).is_ok();
        let Some(folder) = open_folder(parent, &node.name).ok().filter(can_be_listed) else {
            node.hold = Hold::Stamp;
            return Ok(node);
        };
        let mut names = names_in(&folder)?;
        let has = |name: &str| {
            names
                .binary_search_by(|known| known.as_os_str().cmp(name.as_ref()))
                .is_ok()
        };
        let is_tagged = has("CACHEDIR.TAG");
        let is_remade = has("pyvenv.cfg") || kinds::is_remade_folder(&node.name);
        let is_wanted = self.wanted.contains(&path);
        let is_ignored_now = outer.is_ignored || is_ignored(&outer.stack, &path, true);
        let counts_as_ignored = is_ignored_now && self.baseline_ignores(&path, true);

        let mut place = Place {
            path,
            depth: outer.depth + 1,
            is_ignored: is_ignored_now,
            ..outer.clone()
        };
        let ignores_itself = self.read_rules(&folder, &names, &mut place);
        let is_cache = (is_tagged || ignores_itself || node.name == "__pycache__")
            && place.tracked.under(&place.path).next().is_none();
        place.is_output |=
            is_tagged || is_remade || (counts_as_ignored && kinds::is_output_folder(&node.name));
        let may_be_left_out =
            counts_as_ignored || outer.is_partial() || is_cache || self.target_ignores(&place.path);
        place.size = match outer.size {
            _ if is_remade && may_be_left_out => Size::Remade,
            _ if is_wanted => Size::Unmeasured,
            Size::Remade => Size::Remade,
            Size::Small => Size::Small,
            _ if !may_be_left_out => Size::Unmeasured,
            _ if self.is_small(&folder) => Size::Small,
            _ => Size::TooBig,
        };
        // Making one of the project's own folders look like a cache hides nothing in it.
        if place.is_partial() && !counts_as_ignored && self.was_projects_own(&place.path) {
            place.size = Size::Unmeasured;
        }
        if is_wanted && !place.is_partial() {
            place.is_ignored = false;
            place.is_output = false;
        }
        if place.is_partial() {
            names = self.names_to_seek(&place, names);
        }
        if self
            .edited
            .as_ref()
            .is_some_and(|edited| edited.parent() == Some(&place.path))
            && place.is_partial()
        {
            self.note(|findings| findings.is_edited_file_ignored = true);
        }
        let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        node.flags = flag(counts_as_ignored && !is_wanted, IGNORED)
            | flag(is_cache, CACHE)
            | flag(place.is_partial(), PARTIAL);

        let (known, seen) = old.map(|old| (old.entry, old.children)).unwrap_or_default();
        let (children, is_same) = self.look(&folder, &place, names, seen)?;
        node.children = children;
        node.reuse_folder(known.filter(|known| is_same && known.form() == Form::Folder));
        Ok(node)
    }

    /// Takes on the folder's `.gitignore`, and its index if it is a repository. Gives whether it ignores all of itself.
    fn read_rules(&self, folder: &OwnedFd, names: &[OsString], place: &mut Place) -> bool {
        if place.depth > 0 && names.iter().any(|name| name == ".git") {
            place.tracked = self.owner.indexes.of(&place.path);
            if open_folder(folder, ".git".as_ref()).is_ok() {
                self.note(|findings| findings.repositories.push(place.path.join(".git")));
            }
        }
        let has_rules = names.iter().any(|name| name == ".gitignore");
        let Some(source) = has_rules
            .then(|| Source::read(folder, ".gitignore".as_ref(), &place.path))
            .flatten()
        else {
            return false;
        };
        let rules = [self.owner.matchers.get(&source)];
        place.stack.extend(rules.clone());
        self.note(|findings| findings.ignores.push(source));
        [".gitignore", "any name"]
            .iter()
            .all(|name| is_ignored(&rules, &place.path.join(name), false))
    }

    /// The names that are looked at in a folder whose other contents are left out.
    fn names_to_seek(&self, place: &Place, present: Vec<OsString>) -> Vec<OsString> {
        let mut names: BTreeSet<OsString> = present
            .into_iter()
            .filter(|name| kinds::is_precious(name))
            .collect();
        names.extend(place.tracked.names_in(&place.path));
        let sought = self
            .sought
            .range(place.path.clone()..)
            .map_while(|path| path.strip_prefix(&place.path).ok());
        names.extend(sought.filter_map(|path| Some(path.iter().next()?.to_owned())));
        if let Some(folder) = self.earlier_folder(&place.path) {
            names.extend(
                self.owner
                    .objects
                    .tree(folder.id)
                    .unwrap_or_default()
                    .into_iter()
                    .map(|(name, _)| name),
            );
        }
        names.insert(IDENTITY.into());
        names.retain(|name| name != "." && name != "..");
        Vec::from_iter(names)
    }

    /// Counts until it is past the limits for an ignored folder, which is soon.
    fn is_small(&self, folder: &OwnedFd) -> bool {
        let limits = self.owner.limits;
        let mut room = (limits.ignored_folder_files, limits.ignored_folder_bytes);
        fits(folder, 0, &mut room).is_some()
    }

    /// What the baseline did not ignore never counts as ignored, so that ignoring a file does not hide a change to it.
    fn baseline_ignores(&self, path: &Path, is_folder: bool) -> bool {
        match &self.like {
            Some((Like::Baseline(_), rules)) => {
                rules.ignore(&self.owner.workspace, self.relative(path), is_folder)
            }
            _ => true,
        }
    }

    fn target_ignores(&self, folder: &Path) -> bool {
        match &self.like {
            Some((Like::Target(_), rules)) => {
                rules.ignore(&self.owner.workspace, self.relative(folder), true)
            }
            _ => false,
        }
    }

    fn was_projects_own(&self, folder: &Path) -> bool {
        self.earlier_folder(folder)
            .is_some_and(|entry| !entry.has(IGNORED | CACHE | PARTIAL))
    }

    fn earlier_folder(&self, folder: &Path) -> Option<Entry> {
        let (like, _) = self.like.as_ref()?;
        match self.owner.look_up(like.id(), self.relative(folder)) {
            Ok(Known::Present(entry)) if entry.form() == Form::Folder => Some(entry),
            _ => None,
        }
    }

    fn relative<'b>(&self, path: &'b Path) -> &'b Path {
        path.strip_prefix(&self.owner.workspace).unwrap_or(path)
    }

    fn count(&self) -> io::Result<()> {
        let most = self.owner.limits.files;
        if self.files.fetch_add(1, Ordering::Relaxed) >= most {
            return Err(io::Error::other(say!(
                "the workspace has over {most} files and folders to watch"
            )));
        }
        Ok(())
    }

    fn note(&self, change: impl FnOnce(&mut Findings)) {
        change(&mut self.findings.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

impl Place {
    fn is_partial(&self) -> bool {
        matches!(self.size, Size::TooBig | Size::Remade)
    }
}

/// Takes a folder's files and bytes from `room`. `None` if there is not enough of it.
fn fits(folder: &OwnedFd, depth: usize, room: &mut (u64, u64)) -> Option<()> {
    for name in names_in(folder)
        .ok()?
        .iter()
        .filter(|name| !is_git_dir(name))
    {
        let Ok(stat) = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) else {
            continue;
        };
        let stamp = Stamp::of(&stat);
        room.0 = room.0.checked_sub(1)?;
        if stamp.kind() != FileType::Directory {
            room.1 = room.1.checked_sub(stamp.size)?;
        } else if let Some(inner) = open_folder(folder, name)
            .ok()
            .filter(|_| !kinds::is_remade_folder(name))
        {
            (depth < DEPTH).then_some(())?;
            fits(&inner, depth + 1, room)?;
        }
    }
    Some(())
}

/// File systems elsewhere than on Linux usually ignore letter case.
fn is_git_dir(name: &OsStr) -> bool {
    name == ".git" || (!cfg!(target_os = "linux") && name.eq_ignore_ascii_case(".git"))
}
