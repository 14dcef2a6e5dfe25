//! The folders that sessions work in: the list that the app offers, and finding folders and files as the user types.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use protocol::{ChangeWorkspace, CreateSession, Permissions, Reason, Refusal};
use tools::Workspace;
use wording::{phrase, say};

use crate::demo;
use crate::host::Host;

const FILES_LISTED: usize = 500_000;
/// A bare `@` lists the files again, and so does any search after this long.
const LISTING_LIFE: Duration = Duration::from_secs(30);
const FOLDERS_READ: usize = 20_000;
const FOLDERS_SHOWN: usize = 20;

/// The files of the workspace that was searched last.
#[derive(Default)]
pub(crate) struct Listing(Mutex<Option<(String, Instant, Vec<String>)>>);

impl Host {
    /// Puts a folder first among those that the app offers, and gives its full path.
    pub(crate) async fn open_workspace(&self, path: &Path) -> Result<String, Refusal> {
        let path = folder(path)?;
        self.list_workspace(path.clone(), true).await.map(|()| path)
    }

    pub(crate) async fn change_workspace(
        &self,
        ChangeWorkspace { path, remove }: ChangeWorkspace,
    ) -> Result<(), Refusal> {
        if !remove {
            let path = self.as_typed(&path).ok_or(Refusal::new(
                Reason::Invalid,
                phrase!("A folder's path must start with / or ~."),
            ))?;
            return self.open_workspace(&path).await.map(drop);
        }
        if self
            .info
            .borrow()
            .workspaces
            .iter()
            .all(|listed| *listed == path)
        {
            return Err(Refusal::new(
                Reason::Invalid,
                phrase!("That is the only workspace. Add another first."),
            ));
        }
        self.list_workspace(path, false).await
    }

    /// Settles where a new session works.
    pub(crate) fn place(&self, create: &mut CreateSession) -> Result<(), Refusal> {
        create.demo |= self.info.borrow().demo;
        if create.permissions() == Permissions::Unspecified {
            create.permissions = self.info.borrow().permissions;
        }
        create.workspace = if create.demo {
            demo::create_sample()
        } else {
            self.offered(&create.workspace)
        }?;
        Ok(())
    }

    /// A device can choose only among the folders that are listed. Empty means the one that the host was started in.
    pub(crate) fn offered(&self, workspace: &str) -> Result<String, Refusal> {
        match workspace {
            "" => Ok(self.default_workspace.clone()),
            _ if self
                .info
                .borrow()
                .workspaces
                .iter()
                .any(|listed| listed == workspace) =>
            {
                Ok(workspace.to_owned())
            }
            _ => Err(Refusal::new(
                Reason::NotFound,
                phrase!("That folder is not a workspace. Add it first."),
            )),
        }
    }

    /// It blocks.
    pub(crate) fn find_files(&self, root: &str, typed: &str) -> Result<Vec<String>, Refusal> {
        let mut listing = self
            .listing
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let known = listing
            .take()
            .filter(|(of, at, _)| of == root && at.elapsed() < LISTING_LIFE && !typed.is_empty());
        let listed = match known {
            Some(known) => known,
            None => (
                root.to_owned(),
                Instant::now(),
                self.workspace(root)?.files(FILES_LISTED),
            ),
        };
        Ok(finder::paths::best(&listing.insert(listed).2, typed))
    }

    /// The folders whose paths start as typed, spelled that way. It blocks.
    pub(crate) fn find_folders(&self, typed: &str) -> Vec<String> {
        let Some((parent, start)) = typed.rsplit_once('/') else {
            return Vec::new();
        };
        let entries = self
            .as_typed(&format!("{parent}/"))
            .and_then(|parent| parent.read_dir().ok())
            .into_iter()
            .flatten();
        let fits = |name: &String| {
            name.to_lowercase().starts_with(&start.to_lowercase())
                && name.starts_with('.') == start.starts_with('.')
        };
        let names = entries
            .take(FOLDERS_READ)
            .flatten()
            .filter(|entry| entry.path().is_dir())
            .flat_map(|entry| entry.file_name().into_string());
        let mut paths: Vec<String> = names
            .filter(fits)
            .map(|name| format!("{parent}/{name}"))
            .collect();
        paths.sort();
        paths.truncate(FOLDERS_SHOWN);
        paths
    }

    pub(crate) fn workspace(&self, root: &str) -> Result<Workspace, Refusal> {
        Workspace::open(Path::new(root), &self.outfit.sandbox)
            .map_err(|cause| Refusal::new(Reason::NotFound, cause))
    }

    fn as_typed(&self, typed: &str) -> Option<PathBuf> {
        let path = Path::new(typed.trim());
        match path.strip_prefix("~") {
            Ok(inside) => Some(self.outfit.sandbox.home()?.join(inside)),
            Err(_) => path.is_absolute().then(|| path.to_owned()),
        }
    }

    async fn list_workspace(&self, path: String, is_listed: bool) -> Result<(), Refusal> {
        let mut workspaces = self.store.list_workspace(path, is_listed).await?;
        workspaces.retain(|path| Path::new(path).is_dir());
        self.info.send_modify(|info| info.workspaces = workspaces);
        Ok(())
    }
}

pub(crate) fn folder(path: &Path) -> Result<String, Refusal> {
    let refuse = |cause: &str| {
        Refusal::new(
            Reason::Invalid,
            say!("{} cannot be a workspace: {cause}.", path.display()),
        )
    };
    let full = path
        .canonicalize()
        .map_err(|error| refuse(&error.to_string()))?;
    if !full.is_dir() {
        return Err(refuse(phrase!("it is not a folder")));
    }
    full.into_os_string()
        .into_string()
        .map_err(|_| refuse(phrase!("its name is not UTF-8")))
}
