//! Runs commands under the kernel's confinement. `docs/security.md` says what each sandbox enforces.
//!
//! This crate is internal, and its interface may change in any release.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod detect;
mod git;
#[cfg(target_os = "linux")]
mod landlock;
mod layout;
mod places;
mod process;
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
mod tether;

use std::io;
use std::path::{Path, PathBuf};

use protocol::{Access, SandboxInfo};

pub use crate::git::git_paths;
use crate::layout::Layout;
pub use crate::places::Places;
pub use crate::process::Process;
pub use crate::tether::{Tethered, path_outside};

/// The default one confines nothing.
#[derive(Clone, Default)]
pub struct Sandbox {
    engine: Engine,
    reason: String,
    places: Places,
}

#[derive(Clone, Default)]
enum Engine {
    #[default]
    None,
    #[cfg(target_os = "linux")]
    Bubblewrap(PathBuf),
    #[cfg(target_os = "linux")]
    Landlock,
    #[cfg_attr(target_os = "linux", expect(dead_code, reason = "compiled everywhere, so that it stays correct"))]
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
}

impl Sandbox {
    /// For the places alone, with no sandbox.
    pub fn none(places: Places) -> Self {
        Self { places, ..Self::default() }
    }

    pub fn info(&self) -> SandboxInfo {
        SandboxInfo { kind: self.engine.kind().into(), reason: self.reason.clone() }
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

    /// Never falls back: a command that should be confined and cannot be is not started.
    pub fn spawn(&self, launch: Launch<'_>) -> io::Result<Process> {
        let shell = ["bash", "-c", launch.command];
        let mut command = process::launcher(launch.workspace);
        for name in &self.places.hidden_variables {
            command.env_remove(name);
        }
        if launch.access == Access::Unconfined {
            command.args(shell);
            return Process::spawn(command);
        }
        let (layout, watch) = Layout::new(&self.places, &launch)?;
        let process = match &self.engine {
            Engine::None => Err(io::Error::other("there is no sandbox")),
            #[cfg(target_os = "linux")]
            Engine::Bubblewrap(program) => {
                bubblewrap::wrap(&mut command, program, &layout)?;
                command.args(shell);
                Process::spawn_confined(command, seccomp::apply_beside_bubblewrap)
            }
            #[cfg(target_os = "linux")]
            Engine::Landlock => {
                command.args(shell).envs(layout.variables(launch.scratch));
                Process::spawn_confined(command, || {
                    landlock::apply(&layout)?;
                    seccomp::apply_beside_landlock(launch.access)
                })
            }
            Engine::Seatbelt => {
                command.args(seatbelt::arguments(&layout)).args(shell).envs(layout.variables(launch.scratch));
                Process::spawn(command)
            }
        };
        process.map(|process| process.watching(watch))
    }
}
