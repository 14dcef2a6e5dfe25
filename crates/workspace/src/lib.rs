//! What Countersign knows about a user's folder. It knows nothing of sessions or of tool calls.
//!
//! - [`Workspace`] reads, lists and saves files, and never leaves the folder.
//! - [`VisibleFiles`] reads whatever a sandboxed command could, which is more than the folder.
//! - [`Shell`] runs a command in the folder, and [`Worktree`] uses it to manage git worktrees.
//! - [`Commands`] finds the user's slash commands, and [`InstructionReader`] their instruction files
//!   and skills.
//! - [`Comparison`], [`highlight_code`] and [`styled`] prepare diffs, code and output for the app.
//! - [`best_paths`] finds files as the user types.
//!
//! This crate is internal, and its interface may change in any release.

mod commands;
mod diff;
mod files;
mod instructions;
mod line_ends;
mod lines;
mod markdown_file;
mod network;
mod output;
mod path_search;
mod shell;
mod syntax;
mod terminal;
mod tree_status;
mod worktree;

pub use commands::{CommandError, CommandFileError, Commands};
pub use diff::{Comparison, FileChange};
pub use files::{
    FileError, FileText, FileWrite, Location, MAX_EDITABLE_BYTES, OpenError, SaveError,
    VisibleFiles, WALK_TIMEOUT, WalkEnd, Workspace,
};
pub use instructions::{
    FolderFiles, InstructionReader, InstructionText, Skill, nested_instruction_files,
};
pub use network::{CommandNetwork, NetworkStatus};
pub use output::Output;
pub use path_search::best_paths;
pub use shell::{Finished, MAX_COMMAND_SECONDS, Shell, SpawnError};
pub use syntax::highlight_code;
pub use terminal::styled;
pub use terminal::without_escapes;
pub use tree_status::TreeStatus;
pub use worktree::{Worktree, WorktreeError, offer_worktree_settings};
