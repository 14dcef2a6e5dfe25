//! Runs commands under the kernel's confinement. `docs/security.md` says what each sandbox enforces.
//!
//! This crate is internal, and its interface may change in any release.

mod advice;
#[cfg(target_os = "linux")]
mod bubblewrap;
#[cfg(target_os = "linux")]
mod covers;
mod detect;
mod git;
#[cfg(target_os = "linux")]
mod landlock;
mod layout;
mod places;
mod process;
mod scratch;
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
mod tether;
mod variables;
mod view;

use std::io;
use std::path::{Path, PathBuf};

use protocol::{Access, SandboxInfo};

pub use crate::advice::Confinement;
pub use crate::git::git_directory;
use crate::layout::Layout;
pub use crate::places::Places;
pub use crate::process::Process;
use crate::scratch::Quota;
pub use crate::scratch::empty_folder;
pub use crate::tether::{Tethered, path_outside};
pub use crate::variables::credentials;

/// The default one confines nothing.
#[derive(Clone, Default)]
pub struct Sandbox {
    engine: Engine,
    reason: String,
    places: Places,
    /// Where it keeps files of its own.
    folder: PathBuf,
}

#[derive(Clone, Default)]
enum Engine {
    #[default]
    None,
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

/// One command, and how far it may reach. Its paths hold no symbolic link.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub command: &'a str,
    pub access: Access,
    pub workspace: &'a Path,
    /// The private temporary folder.
    pub scratch: &'a Path,
    /// For the host's own commands that add or remove a worktree: the folder that holds it.
    pub worktree_folder: Option<&'a Path>,
    /// The git directories of the user's other repositories in the workspace. They are protected like its own.
    pub inner_repositories: &'a [PathBuf],
    /// Only bubblewrap can show these.
    pub substitutes: &'a [Substitute],
}

/// A folder of the workspace in whose place a command finds another.
#[derive(Clone, Debug, PartialEq)]
pub struct Substitute {
    pub place: PathBuf,
    pub source: PathBuf,
}

impl<'a> Launch<'a> {
    pub fn new(command: &'a str, access: Access, workspace: &'a Path, scratch: &'a Path) -> Self {
        Self {
            command,
            access,
            workspace,
            scratch,
            worktree_folder: None,
            inner_repositories: &[],
            substitutes: &[],
        }
    }
}

impl Sandbox {
    /// For the places alone, with no sandbox.
    pub fn none(places: Places) -> Self {
        Self {
            places,
            ..Self::default()
        }
    }

    pub fn info(&self) -> SandboxInfo {
        SandboxInfo {
            reason_translation: None,
            kind: self.engine.kind().into(),
            reason: self.reason.clone(),
        }
    }

    /// The files and folders that no tool may read.
    pub fn hidden(&self) -> Vec<PathBuf> {
        self.places.hidden_now()
    }

    pub fn home(&self) -> Option<&Path> {
        self.places.home.as_deref()
    }

    /// Those that no tool may change.
    pub fn frozen(&self) -> Vec<PathBuf> {
        places::existing(self.places.frozen.clone()).collect()
    }

    /// What makes git run programs in this workspace, and so what file tools must leave alone.
    pub fn git_paths(&self, workspace: &Path) -> Vec<PathBuf> {
        git::paths(workspace, self.home())
    }

    /// Never falls back: a command that should be confined and cannot be is not started.
    pub fn spawn(&self, launch: Launch<'_>) -> io::Result<Process> {
        let shell = ["bash", "-c", launch.command];
        let mut command = process::launcher(launch.workspace);
        command.env("TMPDIR", launch.scratch);
        for name in &self.places.hidden_variables {
            command.env_remove(name);
        }
        let quota = Quota::new(launch.scratch);
        if launch.access == Access::Unconfined {
            command.args(shell);
            return Ok(Process::spawn(command)?.limited(quota));
        }
        let (layout, watch) = Layout::new(&self.places, &launch, &self.folder)?;
        let withheld = self.places.withheld_variables();
        for name in &withheld {
            command.env_remove(name);
        }
        let process = match &self.engine {
            #[cfg(target_os = "linux")]
            Engine::Bubblewrap(program) => {
                let protected = Some(layout.protected_paths()).filter(|paths| !paths.is_empty());
                let covers = protected.map(covers::Covers::new).transpose()?;
                bubblewrap::wrap(&mut command, program, &layout, launch.substitutes)?;
                command.args(shell);
                Process::spawn_confined(command, seccomp::apply_beside_bubblewrap)?
                    .covered(covers)?
            }
            #[cfg(target_os = "linux")]
            Engine::Landlock => {
                command.args(shell).envs(layout.variables());
                Process::spawn_confined(command, || {
                    landlock::apply(&layout)?;
                    seccomp::apply_beside_landlock(launch.access)
                })?
            }
            Engine::None => return Err(io::Error::other("there is no sandbox")),
            Engine::Seatbelt => {
                command
                    .args(seatbelt::arguments(&layout))
                    .args(shell)
                    .envs(layout.variables());
                Process::spawn(command)?
            }
        };
        Ok(process.limited(quota).confined(
            watch,
            Confinement {
                access: launch.access,
                layout,
                withheld,
            },
        ))
    }
}
