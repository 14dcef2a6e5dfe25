//! The folders that sessions work in: the list that the app offers, and finding folders and files
//! as the user types.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use i18n::{Message, message};
use protocol::{ChangeWorkspace, Reason, Refusal};
use sandbox::Sandbox;
use store::Store;
use workspace::Workspace;

use crate::services::info::SharedInfo;
use crate::util::lock;

const MAX_FILES_LISTED: usize = 500_000;
/// A bare `@` lists the files again, and so does any search after this long.
const LISTING_LIFETIME: Duration = Duration::from_secs(30);
const MAX_FOLDERS_READ: usize = 20_000;
const MAX_FOLDERS_SHOWN: usize = 20;

/// The list of workspaces, which it stores and publishes, and the searches in them.
pub(crate) struct Workspaces {
    store: Store,
    info: SharedInfo,
    sandbox: Arc<Sandbox>,
    /// The folder that the host was started in.
    default: String,
    /// The files of the workspace that was searched last.
    listing: Mutex<Option<Listing>>,
}

struct Listing {
    root: String,
    listed_at: Instant,
    files: Vec<String>,
}

impl Workspaces {
    /// Starts with `default` first in the list.
    pub async fn new(
        store: Store,
        info: SharedInfo,
        sandbox: Arc<Sandbox>,
        default: &Path,
    ) -> Result<Self, Refusal> {
        let workspaces = Self {
            store,
            info,
            sandbox,
            default: canonical_folder(default)?,
            listing: Mutex::default(),
        };
        workspaces.add(default).await?;
        Ok(workspaces)
    }

    /// Puts a folder first among those that the app offers. Returns its full path.
    pub async fn add(&self, path: &Path) -> Result<String, Refusal> {
        let path = canonical_folder(path)?;
        self.publish(self.store.add_workspace(path.clone()).await?);
        Ok(path)
    }

    /// Adds or removes a folder, as a device asks.
    pub async fn change(&self, request: ChangeWorkspace) -> Result<(), Refusal> {
        if request.remove {
            return self.remove(request.path).await;
        }
        let Some(path) = self.expand_typed_path(&request.path) else {
            let message = message!("host-path-not-absolute");
            return Err(Refusal::new(Reason::Invalid, message));
        };
        self.add(&path).await?;
        Ok(())
    }

    /// Returns the folder that a device has chosen, which must be one of those that are listed. An
    /// empty choice means the one that the host was started in.
    pub fn resolve(&self, choice: &str) -> Result<String, Refusal> {
        if choice.is_empty() {
            return Ok(self.default.clone());
        }
        let listed = &self.info.current().workspaces;
        if !listed.iter().any(|path| path == choice) {
            let message = message!("host-not-a-workspace");
            return Err(Refusal::new(Reason::NotFound, message));
        }
        Ok(choice.to_owned())
    }

    /// Opens a folder to read its files. It blocks.
    pub fn open(&self, root: &str) -> Result<Workspace, Refusal> {
        Workspace::open(Path::new(root), &self.sandbox)
            .map_err(|error| Refusal::new(Reason::NotFound, error))
    }

    /// Returns the files of a workspace that best match what was typed. It blocks.
    pub fn find_files(&self, root: &str, typed: &str) -> Result<Vec<String>, Refusal> {
        let mut cached = lock(&self.listing);
        let usable = cached.take().filter(|listing| {
            listing.root == root
                && listing.listed_at.elapsed() < LISTING_LIFETIME
                && !typed.is_empty()
        });
        let listing = match usable {
            Some(listing) => listing,
            None => Listing {
                root: root.to_owned(),
                listed_at: Instant::now(),
                files: self.open(root)?.files(MAX_FILES_LISTED),
            },
        };

        let best = workspace::best_paths(&listing.files, typed);
        *cached = Some(listing);
        Ok(best)
    }

    /// Returns the folders whose paths start as typed, spelled that way. It blocks.
    pub fn find_folders(&self, typed: &str) -> Vec<String> {
        let Some((parent, start)) = typed.rsplit_once('/') else {
            return Vec::new();
        };
        let parent_path = self.expand_typed_path(&format!("{parent}/"));
        let Some(Ok(entries)) = parent_path.map(|path| path.read_dir()) else {
            return Vec::new();
        };

        let start = start.to_lowercase();
        let mut paths = Vec::new();
        for entry in entries.take(MAX_FOLDERS_READ).flatten() {
            let Ok(name) = entry.file_name().into_string() else {
                continue;
            };
            // A hidden folder is offered only once its dot has been typed.
            let is_match = name.to_lowercase().starts_with(&start)
                && name.starts_with('.') == start.starts_with('.');
            if is_match && entry.path().is_dir() {
                paths.push(format!("{parent}/{name}"));
            }
        }
        paths.sort();
        paths.truncate(MAX_FOLDERS_SHOWN);
        paths
    }

    async fn remove(&self, path: String) -> Result<(), Refusal> {
        if !self.has_other_than(&path) {
            let message = message!("host-only-workspace");
            return Err(Refusal::new(Reason::Invalid, message));
        }
        self.publish(self.store.remove_workspace(path).await?);
        Ok(())
    }

    fn has_other_than(&self, path: &str) -> bool {
        let listed = &self.info.current().workspaces;
        listed.iter().any(|other| other != path)
    }

    /// Tells devices of the stored workspaces that still exist.
    fn publish(&self, mut stored: Vec<String>) {
        stored.retain(|path| Path::new(path).is_dir());
        self.info.set_workspaces(stored);
    }

    /// Returns the path that was typed, if it starts with `/` or `~`.
    fn expand_typed_path(&self, typed: &str) -> Option<PathBuf> {
        let path = Path::new(typed.trim());
        match path.strip_prefix("~") {
            Ok(inside_home) => Some(self.sandbox.home()?.join(inside_home)),
            Err(_) if path.is_absolute() => Some(path.to_owned()),
            Err(_) => None,
        }
    }
}

/// Returns the full path of a folder that can be a workspace.
fn canonical_folder(path: &Path) -> Result<String, Refusal> {
    let refuse = |cause: Message| {
        let path = path.display().to_string();
        let message = message!("host-workspace-unfit", path = path, cause = cause);
        Refusal::new(Reason::Invalid, message)
    };

    let canonical = path.canonicalize().map_err(|error| match error.kind() {
        ErrorKind::NotFound => refuse(message!("host-no-such-folder")),
        _ => refuse(Message::from_error(&error)),
    })?;
    if !canonical.is_dir() {
        return Err(refuse(message!("host-not-a-folder")));
    }
    canonical
        .into_os_string()
        .into_string()
        .map_err(|_| refuse(message!("host-name-not-utf8")))
}
