//! Starts processes, under the kernel's confinement where their policy asks for it.
//!
//! [`Sandbox::detect`] finds the strongest engine that works on this machine: bubblewrap, Landlock
//! or `sandbox-exec`. [`Sandbox::spawn`] is then the one way to start a shell command, git, an MCP
//! server or an outside agent. It takes a [`Policy`], which says what the process may do, and a
//! [`Stdio`], which says how its streams are connected. The process's group ends with the host.
//! For a confined process, `layout` turns the policy into a rule for each path, and the engine's
//! module enforces those rules. `docs/security.md` says what each engine enforces. What commands
//! share with each other, such as a loopback and `/tmp`, is a [`Space`].
//!
//! An outside agent also gets an [`AgentView`]. It is confined with piped streams, so its guards run
//! on a thread of their own, which a [`ProcessHandle`] reaches.
//!
//! This crate is internal, and its interface may change in any release.

mod advice;
mod agent;
#[cfg(target_os = "linux")]
mod bubblewrap;
mod caches;
mod command_view;
#[cfg(target_os = "linux")]
mod covers;
mod delete;
mod detect;
mod error;
mod git;
mod handle;
#[cfg(target_os = "linux")]
mod kernel;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod lasting;
mod launcher;
mod layout;
mod links;
mod mirrors;
mod note;
mod places;
mod policy;
mod process;
mod protection;
mod remedy;
mod search_path;
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
mod settings;
mod skills;
#[cfg(target_os = "linux")]
mod sockets;
mod space;
mod spawn;
mod variables;
mod view;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use i18n::Message;
use protocol::{SandboxInfo, SandboxKind, Translation};

pub use crate::advice::{Advice, listening_ports};
pub use crate::agent::{AgentView, PrivateFile, Sealed, StateFolder};
pub use crate::command_view::CommandView;
pub use crate::delete::empty_folder;
pub use crate::error::SpawnError;
pub use crate::git::{git_branch, git_directory, record_upstream};
pub use crate::handle::ProcessHandle;
pub use crate::launcher::Stdio;
pub use crate::links::{follow_links, starts_with_ignoring_case};
pub use crate::places::Places;
pub use crate::policy::{Confinement, Limits, Policy, Substitute, Writes};
pub use crate::process::{Output, Pauser, Pipes, Process};
pub use crate::search_path::find_program;
pub use crate::skills::{CLAUDE_SKILLS, CODEX_SKILLS, OPENCODE_SKILLS, OWN_SKILLS, SHARED_SKILLS};
pub use crate::space::{Space, ThrowawayCopy, move_out_leftovers};
pub use crate::spawn::shell_argv;
pub use crate::variables::{credentials, path_outside};

/// This machine's means of confining a process. The default one can start only unconfined ones.
#[derive(Clone, Default)]
pub struct Sandbox {
    engine: Engine,
    /// Why no stronger engine is in use. It is empty if this is the strongest.
    reason: Message,
    /// The commands with which the user can get a stronger engine.
    remedy: Vec<String>,
    has_overlays: bool,
    places: Places,
    /// The folder where the sandbox keeps files of its own.
    folder: PathBuf,
    /// The record of the repositories that its processes may have made, if it keeps one.
    origins: Option<Arc<git::Origins>>,
    #[cfg(target_os = "linux")]
    sockets: sockets::UserSockets,
}

/// The program or kernel feature that enforces a policy.
#[derive(Clone, Default)]
enum Engine {
    #[default]
    None,
    /// This holds the path of the `bwrap` program.
    #[cfg(target_os = "linux")]
    Bubblewrap(PathBuf),
    #[cfg(target_os = "linux")]
    Landlock,
    #[cfg_attr(
        target_os = "linux",
        expect(dead_code, reason = "compiled everywhere, so that it stays correct")
    )]
    Seatbelt,
}

impl Engine {
    fn kind(&self) -> SandboxKind {
        match self {
            Self::None => SandboxKind::None,
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(_) => SandboxKind::Bubblewrap,
            #[cfg(target_os = "linux")]
            Self::Landlock => SandboxKind::Landlock,
            Self::Seatbelt => SandboxKind::Seatbelt,
        }
    }
}

impl Sandbox {
    /// Makes a sandbox that knows the machine's places, but has no engine to confine a process.
    pub fn none(places: Places) -> Self {
        Self {
            places,
            ..Self::default()
        }
    }

    /// Has the sandbox record in `folder` which repositories its processes may have made.
    pub fn keeping_origins_in(mut self, folder: PathBuf) -> io::Result<Self> {
        self.origins = Some(Arc::new(git::Origins::open(folder)?));
        Ok(self)
    }

    /// Says whether an agent's command may have made the git directory or the `.git` file at `path`,
    /// now or under an earlier host. The folders on the way to it must be no links.
    pub fn may_have_made(&self, path: &Path) -> bool {
        // Every space is in the sandbox's own folder.
        let is_in_space = self.folder.is_absolute() && path.starts_with(&self.folder);
        let origins = self.origins.as_ref();
        is_in_space || origins.is_some_and(|origins| origins.may_have_made(path))
    }

    /// Says whether a command has ever been given this very folder to write to.
    pub fn has_opened(&self, folder: &Path) -> bool {
        let origins = self.origins.as_ref();
        origins.is_some_and(|origins| origins.has_opened(folder))
    }

    /// Returns the folders that every confined command can write to, besides its workspace.
    pub fn writable(&self) -> Vec<PathBuf> {
        places::existing(&self.places.writable).collect()
    }

    /// Returns the engine that is in use.
    pub fn kind(&self) -> SandboxKind {
        self.engine.kind()
    }

    /// Returns the engine that is in use, and why no stronger one is, for a client to show.
    pub fn info(&self) -> SandboxInfo {
        SandboxInfo {
            kind: self.kind().into(),
            reason: self.reason.to_string(),
            reason_translation: Translation::of(&self.reason),
            has_overlays: self.has_overlays,
            remedy: self.remedy.clone(),
        }
    }

    /// Says whether an outside agent can be confined, which takes mounts and a network of its own.
    pub fn can_confine_agents(&self) -> bool {
        self.kind() == SandboxKind::Bubblewrap
    }

    /// Says whether a command can be given a [`ThrowawayCopy`] of its workspace.
    pub fn has_overlays(&self) -> bool {
        self.has_overlays
    }

    /// Returns a space that keeps its files in `folder`, which nothing else may use. It sets itself
    /// up when it is first used.
    pub fn space(&self, folder: PathBuf) -> Space {
        Space::new(self.engine.clone(), folder)
    }

    /// Returns the user's home folder.
    pub fn home(&self) -> Option<&Path> {
        self.places.home.as_deref()
    }

    /// Returns the folders from the top of the repository that commands see around a workspace down
    /// to the workspace itself. Outside a repository, that is only the workspace.
    pub fn project_folders(&self, workspace: &Path) -> Vec<PathBuf> {
        let mut top = None;
        if !workspace.join(".git").exists() {
            let homes = view::homes(&self.places);
            let around = git::surroundings(workspace, |folder| view::is_personal(folder, &homes));
            top = around.into_iter().next();
        }
        let top = top.as_deref().unwrap_or(workspace);
        let inside = workspace.ancestors().filter(|it| it.starts_with(top));
        let mut folders: Vec<PathBuf> = inside.map(Path::to_owned).collect();
        folders.reverse();
        folders
    }

    /// Returns the files and folders that no tool may read.
    pub fn hidden(&self) -> Vec<PathBuf> {
        self.places.existing_hidden_paths()
    }

    /// Returns the files and folders that no tool may change.
    pub fn frozen(&self) -> Vec<PathBuf> {
        places::existing(&self.places.frozen).collect()
    }

    /// Returns what makes git run programs in this workspace, which file tools must leave alone.
    pub fn git_paths(&self, workspace: &Path) -> Vec<PathBuf> {
        git::protected_paths(workspace, self.home())
    }

    /// Returns what makes an outside agent run programs in this workspace, whether or not it exists.
    pub fn agent_paths(&self, workspace: &Path) -> Vec<PathBuf> {
        protection::AgentFiles::find(workspace).paths(workspace)
    }
}
