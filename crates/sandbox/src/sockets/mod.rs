//! Keeps the user's Unix sockets out of the reach of a command under bubblewrap.
//!
//! Not even a read-only mount stops a connection to a socket on it, so each socket that a command
//! would see gets a cover. The user's sockets are those of the host's network. A space has a
//! network of its own, so the sockets of its commands are never taken for the user's.

mod guard;
mod list;

use std::collections::{HashMap, VecDeque};
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use self::guard::SocketGuard;
use self::list::{BoundSocket, bound_sockets};
use crate::layout::Layout;
use crate::places::entries_of;

/// A search for sockets looks at no more than this many names in a folder, the shallowest first.
const NAMES_SEARCHED: usize = 500_000;

/// Knows where the files of the user's sockets are. Its clones share what it has learnt.
#[derive(Clone, Default)]
pub(crate) struct UserSockets(Arc<Mutex<HashMap<u32, Whereabouts>>>);

/// A socket of the user's that a command would see.
pub(crate) struct Exposed {
    /// Its path on the host.
    pub path: PathBuf,
    /// The path at which the command would find it.
    pub place: PathBuf,
}

/// What is known of the file of one socket.
struct Whereabouts {
    socket: BoundSocket,
    /// The paths of the file, which hold no symbolic link.
    paths: Vec<PathBuf>,
    /// Whether there is no other path to look for.
    is_settled: bool,
    /// The folders that have been searched for it since it last moved.
    searched: Vec<PathBuf>,
}

impl UserSockets {
    /// Returns the sockets that a command with this layout could connect to. It fails if the kernel
    /// does not list sockets.
    pub fn exposed_by(&self, layout: &Layout) -> io::Result<Vec<Exposed>> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut current = HashMap::new();
        for socket in bound_sockets()? {
            let id = socket.id;
            let mut whereabouts = known
                .remove(&id)
                .unwrap_or_else(|| Whereabouts::guess(socket));
            whereabouts.check();
            current.insert(id, whereabouts);
        }
        *known = current;

        for folder in layout.users_folders() {
            search(folder, &mut known);
        }

        let mut exposed = Vec::new();
        for path in known.values().flat_map(|whereabouts| &whereabouts.paths) {
            for place in layout.places_of(path) {
                let path = path.clone();
                exposed.push(Exposed { path, place });
            }
        }
        Ok(exposed)
    }
}

impl Whereabouts {
    /// Looks where the socket's name leads. A relative name is tried from each process's folder.
    fn guess(socket: BoundSocket) -> Self {
        let mut candidates = vec![socket.name.clone()];
        if socket.name.is_relative() {
            let processes = entries_of(Path::new("/proc"));
            candidates.extend(processes.map(|entry| entry.path().join("cwd").join(&socket.name)));
        }
        let path = candidates
            .iter()
            .filter(|candidate| socket.file_at(candidate).is_some())
            .find_map(|candidate| candidate.canonicalize().ok());

        // A command cannot enter a folder that the user cannot.
        let is_shut_away = socket.name.is_absolute()
            && socket
                .name
                .symlink_metadata()
                .is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied);
        Self {
            socket,
            paths: Vec::from_iter(path),
            is_settled: is_shut_away,
            searched: Vec::new(),
        }
    }

    /// Forgets the paths that no longer lead to the socket, and works out whether it has others.
    fn check(&mut self) {
        let known_paths = self.paths.len();
        if known_paths == 0 {
            return;
        }
        self.paths.retain(|path| {
            self.socket.file_at(path).is_some()
                && path.canonicalize().is_ok_and(|real| real == *path)
        });
        if self.paths.len() < known_paths {
            self.searched.clear();
        }
        let file = self
            .paths
            .first()
            .and_then(|path| self.socket.file_at(path));
        self.is_settled = file.is_some_and(|file| file.nlink() <= self.paths.len() as u64);
    }
}

impl BoundSocket {
    /// Returns what is at the path, if that is this socket's file.
    fn file_at(&self, path: &Path) -> Option<Metadata> {
        let file = path.symlink_metadata().ok()?;
        let is_same = file.file_type().is_socket() && file.ino() as u32 == self.inode;
        is_same.then_some(file)
    }
}

/// Searches a folder for the sockets that may be anywhere. That is slow, so it is done only once
/// for each socket.
fn search(folder: &PathBuf, known: &mut HashMap<u32, Whereabouts>) {
    let mut missing: Vec<&mut Whereabouts> = known
        .values_mut()
        .filter(|whereabouts| !whereabouts.is_settled && !whereabouts.searched.contains(folder))
        .collect();
    if missing.is_empty() {
        return;
    }

    let files = socket_files_in(folder);
    for whereabouts in &mut missing {
        whereabouts.searched.push(folder.clone());
        for path in &files {
            if whereabouts.socket.file_at(path).is_some() && !whereabouts.paths.contains(path) {
                whereabouts.paths.push(path.clone());
            }
        }
    }
}

fn socket_files_in(top: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut waiting = VecDeque::from([top.to_owned()]);
    let mut names = 0;
    while names < NAMES_SEARCHED
        && let Some(folder) = waiting.pop_front()
    {
        if folder == Path::new("/proc") || folder == Path::new("/sys") {
            continue;
        }
        for entry in entries_of(&folder) {
            names += 1;
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => waiting.push_back(entry.path()),
                Ok(kind) if kind.is_socket() => files.push(entry.path()),
                _ => {}
            }
        }
    }
    files
}
