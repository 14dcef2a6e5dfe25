//! Plans what is mounted where, so that a command finds its layout.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::SpaceMounts;
use crate::layout::{AgentMounts, Layout, Rule};
use crate::places::entries_of;
use crate::policy::{Policy, Substitute};

/// What a command finds at a path.
#[derive(Clone, PartialEq)]
pub(super) enum Mount {
    /// This real file or folder, which it cannot change.
    ReadOnly(PathBuf),
    /// This real file or folder.
    Writable(PathBuf),
    /// This real folder, in the place of a folder of the workspace that may have gone.
    Substitute(PathBuf),
    /// This folder of the space's. It may hold anything that an earlier command has left.
    Private(PathBuf),
    /// The folder that a private one has at that path. Being a mount keeps it from being renamed.
    Pinned,
    /// An overlay of the real folder at that path, whose writes go into `copy`. Unless it is
    /// required, the command gets the real folder, read-only, where there can be no overlay.
    Copy { copy: PathBuf, is_required: bool },
    /// An empty folder that it cannot change.
    Empty,
    /// A file that it cannot open.
    Blocked,
    /// The same, over a socket that may have gone by now.
    BlockedSocket,
    /// A symbolic link with this target.
    Link(PathBuf),
    /// A folder for bubblewrap to mount on.
    BareFolder,
}

/// The mounts of one command, by their places. A place is followed by all that are inside it.
pub(crate) struct Mounts(pub(super) BTreeMap<PathBuf, Mount>);

impl Mounts {
    /// `sockets` are the places at which the command would find a socket of the user's.
    pub fn plan(
        layout: &Layout,
        policy: &Policy<'_>,
        space_mounts: &SpaceMounts,
        sockets: Vec<PathBuf>,
    ) -> Self {
        // The root is an empty folder, unless the config shows everything.
        let mut mounts = Self(BTreeMap::from([
            ("/".into(), Mount::Empty),
            ("/dev".into(), Mount::BareFolder),
            ("/proc".into(), Mount::BareFolder),
        ]));

        for (link, target) in &layout.links {
            mounts.add(link, Mount::Link(target.clone()));
        }
        mounts.add_rules(layout);
        for (place, source) in &layout.private_folders {
            mounts.add(place, Mount::Private(source.clone()));
        }
        for cache in &layout.overlaid_caches {
            if let Some(overlay) = space_mounts.overlays.get(cache) {
                mounts.add(cache, Mount::Writable(overlay.clone()));
            }
        }
        if let Some(copy) = policy.copy {
            mounts.add_copies(layout, copy.folder());
        }
        for (place, source) in &layout.files {
            mounts.add(place, Mount::ReadOnly(source.clone()));
        }
        for socket in sockets {
            mounts.0.entry(socket).or_insert(Mount::BlockedSocket);
        }
        for substitute in policy.substitutes {
            mounts.add_substitute(substitute);
        }
        mounts.add_for_agent(&layout.agent);
        mounts
    }

    /// Returns the places of the mounts inside a folder, except for those inside other such mounts.
    pub(super) fn outermost_inside(&self, folder: &Path) -> Vec<&Path> {
        let mut outermost: Vec<&Path> = Vec::new();
        for (place, mount) in self.inside(folder) {
            let is_nested = outermost
                .last()
                .is_some_and(|outer| place.starts_with(outer));
            if !is_nested && !matches!(mount, Mount::Link(_) | Mount::BlockedSocket) {
                outermost.push(place);
            }
        }
        outermost
    }

    /// Returns the mounts inside a folder.
    pub(super) fn inside(&self, folder: &Path) -> impl Iterator<Item = (&PathBuf, &Mount)> {
        self.0
            .range(folder.to_owned()..)
            .skip_while(move |(place, _)| *place == folder)
            .take_while(move |(place, _)| place.starts_with(folder))
    }

    fn add(&mut self, place: &Path, mount: Mount) {
        self.0.insert(place.to_owned(), mount);
    }

    fn add_rules(&mut self, layout: &Layout) {
        for (path, rule) in &layout.rules {
            let is_part_of_copy = path.parent().is_some_and(|folder| layout.is_copied(folder));
            let mount = match rule {
                Rule::Hidden if path.is_dir() => Mount::Empty,
                Rule::Hidden => Mount::Blocked,
                Rule::ReadOnly if is_part_of_copy => continue,
                Rule::ReadOnly => Mount::ReadOnly(path.clone()),
                Rule::Writable => Mount::Writable(path.clone()),
            };
            self.add(path, mount);
        }
    }

    fn add_copies(&mut self, layout: &Layout, copy: &Path) {
        for folder in &layout.copied {
            let is_workspace = layout.workspace.starts_with(folder);
            let mount = Mount::Copy {
                copy: copy.to_owned(),
                is_required: is_workspace,
            };
            self.add(folder, mount);
        }
    }

    fn add_for_agent(&mut self, agent: &AgentMounts) {
        for (place, real) in &agent.lent {
            self.0
                .entry(place.clone())
                .or_insert_with(|| Mount::ReadOnly(real.clone()));
        }
        for place in &agent.empty_folders {
            if self.real_path_behind(place).is_none() {
                self.0.entry(place.clone()).or_insert(Mount::Empty);
            }
        }
        for (place, file) in &agent.files {
            if self.make_room_for_file(place) {
                self.add(place, Mount::ReadOnly(file.clone()));
            }
        }
        for place in agent.places() {
            self.pin_private_parents(place);
        }
    }

    /// Returns the innermost mount that holds a place, with its own place.
    fn around(&self, place: &Path) -> Option<(&PathBuf, &Mount)> {
        let mut folders = place.ancestors().skip(1);
        folders.find_map(|folder| self.0.get_key_value(folder))
    }

    /// Returns the path on the host that a place stands for, if it is in a real folder.
    fn real_path_behind(&self, place: &Path) -> Option<PathBuf> {
        let (outer, mount) = self.around(place)?;
        match mount {
            Mount::ReadOnly(real) | Mount::Writable(real) | Mount::Substitute(real) => {
                Some(real.join(place.strip_prefix(outer).ok()?))
            }
            Mount::Copy { .. } => Some(place.to_owned()),
            _ => None,
        }
    }

    /// Says whether a file can be mounted at a place. Nothing may be added to a real folder, so a
    /// read-only one that lacks the file is put together anew from what it has.
    fn make_room_for_file(&mut self, place: &Path) -> bool {
        let Some(real) = self.real_path_behind(place) else {
            return true;
        };
        if real.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return true;
        }
        let (Some((_, Mount::ReadOnly(_))), Some(folder), Some(real_folder)) =
            (self.around(place), place.parent(), real.parent())
        else {
            return false;
        };
        if !real_folder.canonicalize().is_ok_and(|it| it == real_folder) {
            return false;
        }

        self.add(folder, Mount::Empty);
        for entry in entries_of(real_folder) {
            let mount = match std::fs::read_link(entry.path()) {
                Ok(target) => Mount::Link(target),
                Err(_) => Mount::ReadOnly(entry.path()),
            };
            self.0
                .entry(folder.join(entry.file_name()))
                .or_insert(mount);
        }
        true
    }

    /// Keeps a process from renaming the folders between a place and the private folder around it,
    /// and then making the place anew.
    fn pin_private_parents(&mut self, place: &Path) {
        let Some((outer, Mount::Private(_) | Mount::Pinned)) = self.around(place) else {
            return;
        };
        let outer = outer.clone();
        for folder in place.ancestors().skip(1).take_while(|it| *it != outer) {
            self.0.entry(folder.to_owned()).or_insert(Mount::Pinned);
        }
    }

    fn add_substitute(&mut self, Substitute { place, source }: &Substitute) {
        let replaced: Vec<PathBuf> = self.inside(place).map(|(inner, _)| inner.clone()).collect();
        for inner in replaced {
            self.0.remove(&inner);
        }
        self.add(place, Mount::Substitute(source.clone()));
    }
}
