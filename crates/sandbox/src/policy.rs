//! What a process may do, as plain data.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use protocol::Access;

/// Where a process runs and what it may do. The paths of a confined one hold no symbolic link.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    pub confinement: Confinement,
    /// The folder that the process starts in. A confined process can always read it.
    pub workspace: &'a Path,
    /// The process's private temporary folder, which becomes its `TMPDIR` and has a size limit.
    pub scratch: Option<&'a Path>,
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
    pub network: Network,
}

/// Where a confined process may write. Each variant includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// It may write only to its temporary folder.
    ScratchOnly,
    /// It may write to the workspace, except for git's hooks and config.
    Workspace,
    /// It may write to the caches of package managers too.
    WorkspaceAndCaches,
}

/// What a confined process may connect to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// It can connect to nothing outside the sandbox.
    Blocked,
    /// It shares the host's network.
    Open,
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
    pub fn for_command(access: Access, workspace: &'a Path, scratch: &'a Path) -> Self {
        Self {
            confinement: Confinement::from(access),
            workspace,
            scratch: Some(scratch),
            variables: &[],
            worktree_folder: None,
            inner_repositories: &[],
            substitutes: &[],
        }
    }

    /// Returns the policy of a program that runs as the user, such as an MCP server.
    ///
    /// It gets none of the host's hidden variables, except those that are in `variables`.
    pub fn unconfined(workspace: &'a Path, variables: &'a [(String, OsString)]) -> Self {
        Self {
            confinement: Confinement::Unconfined,
            workspace,
            scratch: None,
            variables,
            worktree_folder: None,
            inner_repositories: &[],
            substitutes: &[],
        }
    }
}

impl From<Access> for Confinement {
    fn from(access: Access) -> Self {
        match access {
            Access::Unspecified | Access::ReadOnly | Access::GrantedOnly => {
                Self::Confined(Limits {
                    writes: Writes::ScratchOnly,
                    network: Network::Blocked,
                })
            }
            Access::Workspace => Self::Confined(Limits {
                writes: Writes::Workspace,
                network: Network::Blocked,
            }),
            Access::Network => Self::Confined(Limits {
                writes: Writes::WorkspaceAndCaches,
                network: Network::Open,
            }),
            Access::Unconfined => Self::Unconfined,
        }
    }
}

impl Writes {
    pub(crate) fn includes_workspace(self) -> bool {
        match self {
            Self::ScratchOnly => false,
            Self::Workspace | Self::WorkspaceAndCaches => true,
        }
    }
}
