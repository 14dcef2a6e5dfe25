//! What a process may do, as plain data.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use protocol::Access;

use crate::{AgentView, Space, ThrowawayCopy};

/// Where a process runs and what it may do. The paths of a confined one hold no symbolic link.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    pub confinement: Confinement,
    /// The folder that the process starts in. A confined process can always read it.
    pub workspace: &'a Path,
    /// What the process shares with other commands. A confined process must have one.
    pub space: Option<&'a Space>,
    /// With [`Writes::ScratchOnly`], the process finds this writable copy in the workspace's place.
    pub copy: Option<&'a ThrowawayCopy>,
    /// The only TCP ports that the process may connect to, if its space has no loopback of its own.
    pub host_ports: &'a [u16],
    /// The proxy that a confined process is told to use, in place of the user's own.
    pub proxy_url: Option<&'a str>,
    /// The variables to set, even if the host's own of the same name would be withheld.
    ///
    /// They also reach the unconfined programs that set the sandbox up, so an agent must not be
    /// able to choose them.
    pub variables: &'a [(String, OsString)],
    /// The folder that holds a worktree, for the host's own commands that add or remove one.
    pub worktree_folder: Option<&'a Path>,
    /// The git directories of the user's other repositories in the workspace. They are protected
    /// like the workspace's own.
    pub inner_repositories: &'a [PathBuf],
    /// The folders to show in place of others. Only bubblewrap can show them.
    pub substitutes: &'a [Substitute],
    /// What the process needs as an outside agent. Only bubblewrap can show it.
    pub agent: Option<&'a AgentView>,
}

/// Whether a process runs in the sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    /// The process can do whatever the user can.
    Unconfined,
    /// The process sees only the system's folders, toolchains, package caches and the workspace.
    Confined(Limits),
}

/// What a confined process may do besides reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub writes: Writes,
}

/// Where a confined process may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// It may write only to what belongs to its space.
    ScratchOnly,
    /// It may write to the workspace too, except for what makes git or an agent run programs.
    Workspace,
    /// It is like [`Self::ScratchOnly`] until [`open_workspace`](crate::ProcessHandle::open_workspace)
    /// is called, and like [`Self::Workspace`] from then on. It needs bubblewrap and piped streams.
    WorkspaceLater,
}

/// A folder of the workspace in whose place a process finds another.
#[derive(Clone, Debug, PartialEq)]
pub struct Substitute {
    /// The path that the process looks at.
    pub place: PathBuf,
    /// The folder that it finds there.
    pub source: PathBuf,
}

impl<'a> Policy<'a> {
    /// Returns the policy of a command that has been given `access`.
    pub fn for_command(access: Access, workspace: &'a Path, space: &'a Space) -> Self {
        Self {
            confinement: Confinement::from(access),
            space: Some(space),
            ..Self::unconfined(workspace, &[])
        }
    }

    /// Returns the policy of a program that runs as the user, such as an MCP server.
    ///
    /// It gets none of the host's hidden variables, except those that are in `variables`.
    pub fn unconfined(workspace: &'a Path, variables: &'a [(String, OsString)]) -> Self {
        Self {
            confinement: Confinement::Unconfined,
            workspace,
            space: None,
            copy: None,
            host_ports: &[],
            proxy_url: None,
            variables,
            worktree_folder: None,
            inner_repositories: &[],
            substitutes: &[],
            agent: None,
        }
    }
}

impl From<Access> for Confinement {
    fn from(access: Access) -> Self {
        let writes = match access {
            Access::Unspecified | Access::ReadOnly | Access::GrantedOnly => Writes::ScratchOnly,
            Access::Workspace | Access::Network => Writes::Workspace,
            Access::Unconfined => return Self::Unconfined,
        };
        Self::Confined(Limits { writes })
    }
}

impl Writes {
    /// Says whether the process may write to the workspace, now or later.
    pub(crate) fn includes_workspace(self) -> bool {
        self != Self::ScratchOnly
    }
}
