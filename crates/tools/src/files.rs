//! What the file tools share, above all the one way in which they change a file.
//!
//! A tool works on the text as the model sees it, with its secrets masked. Those are put back
//! before the file is saved.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use policy::{FileSave, Need};
use protocol::Sight;
use sha2::{Digest, Sha256};
use workspace::{FileChange, MAX_EDITABLE_BYTES, Workspace};

use crate::{Outcome, ToolContext, ToolError};

pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';

/// Changes take turns, or one would start from a text that another is about to replace. There is
/// one lock for all files, since a file can have several names and be in several workspaces.
static CHANGE_LOCK: Mutex<()> = Mutex::new(());

/// How much of a file a change can destroy.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    Whole,
    /// Only text that the model has quoted.
    Quoted,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LineEnds {
    Lf,
    CrLf,
}

impl LineEnds {
    /// Returns the line ends that most of the lines of `text` have.
    pub fn of(text: &str) -> Self {
        if text.matches("\r\n").count() * 2 > text.matches('\n').count() {
            Self::CrLf
        } else {
            Self::Lf
        }
    }

    /// Gives every line of `text` these ends.
    pub fn apply_to(self, text: &str) -> String {
        let plain = text.replace("\r\n", "\n");
        match self {
            Self::Lf => plain,
            Self::CrLf => plain.replace('\n', "\r\n"),
        }
    }
}

/// Why a path that the model gave cannot be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PathError {
    #[error("{0} does not exist. Use Glob to find the right path.")]
    Missing(String),
    #[error(
        "Refused: {0} leads outside the workspace. File tools work only inside it; Bash can read \
         elsewhere."
    )]
    Outside(String),
    #[error("{path} cannot be used: {cause}.")]
    Unusable { path: String, cause: io::Error },
}

impl PathError {
    pub fn new(path: &str, cause: io::Error) -> Self {
        let path = path.to_owned();
        match cause.kind() {
            io::ErrorKind::NotFound => Self::Missing(path),
            // cap-std's own refusal is the one that has no system error behind it.
            io::ErrorKind::PermissionDenied if cause.raw_os_error().is_none() => {
                Self::Outside(path)
            }
            _ => Self::Unusable { path, cause },
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum ChangeError {
    #[error(
        "Refused: {mask} stands for a secret that {path} does not hold, so it would be written in \
         the secret's place. Leave it out, and tell the user what to fill in."
    )]
    ForeignMask { mask: String, path: String },
    #[error("{0} has changed since you read it, so nothing was saved. Read it again first.")]
    ChangedSinceRead(String),
    #[error(
        "{0} exists, and you have not seen all of it, so nothing was saved. Read all of it and \
         write it in a later reply, or change a part with Edit."
    )]
    NotSeen(String),
}

/// Returns a number that tells one text of a file from another.
pub(crate) fn version(bytes: &[u8]) -> u64 {
    let digest = Sha256::digest(bytes);
    digest
        .first_chunk()
        .map_or(0, |start| u64::from_be_bytes(*start))
}

/// Changes the file that the model calls `name`, if the policy allows it.
///
/// `rewrite` gets the file's masked text, or `None` if there is no such file, and returns the new
/// text.
pub(crate) fn change(
    context: &ToolContext,
    workspace: &Workspace,
    name: &str,
    extent: Extent,
    rewrite: impl FnOnce(Option<&str>) -> Result<String, ToolError>,
) -> Result<Outcome, ToolError> {
    let failed = |cause: io::Error| PathError::new(name, cause);
    let masks = &context.shell.masks;
    let target = workspace
        .resolve(workspace.relative(name))
        .map_err(failed)?;
    let path = target.to_string_lossy().into_owned();
    if workspace.belongs_to_git(&target) {
        context.require(Need::ChangeGitFile { path: name })?;
    }
    if workspace.belongs_to_agent(&target) {
        context.require(Need::ChangeAgentFile { path: name })?;
    }

    let _guard = CHANGE_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let old = load(workspace, &target).map_err(failed)?;
    let old_text = old.as_deref().unwrap_or_default();
    let old_shown = old.as_deref().map(|old| masks.apply(old));
    let new_shown = rewrite(old_shown.as_deref())?;
    let new = masks
        .unmask(&new_shown, old_text)
        .map_err(|foreign| ChangeError::ForeignMask {
            mask: foreign.0,
            path: name.to_owned(),
        })?;

    // A write never destroys what the model has not seen.
    let seen_version = context.seen.get(&path).copied();
    let knows_old_text = old_text.is_empty() || seen_version == Some(version(old_text.as_bytes()));
    if extent == Extent::Whole && !knows_old_text && new != old_text {
        return Err(match seen_version {
            Some(_) => ChangeError::ChangedSinceRead(name.to_owned()).into(),
            None => ChangeError::NotSeen(name.to_owned()).into(),
        });
    }

    let change = FileChange::new(
        old_shown
            .unwrap_or_default()
            .trim_start_matches(BYTE_ORDER_MARK),
        masks.apply(&new).trim_start_matches(BYTE_ORDER_MARK),
    );
    context.require(Need::SaveFile(FileSave {
        name,
        path: &path,
        basis: &Sha256::digest(old_text),
        diff: Some(&change.diff),
    }))?;
    #[expect(clippy::disallowed_methods, reason = "the policy has just allowed it")]
    workspace
        .save(&target, old.as_deref(), &new)
        .map_err(failed)?;

    let mut outcome = saved(name, change);
    if knows_old_text || extent == Extent::Whole {
        outcome.summary.sight = Some(Sight {
            path: path.clone(),
            version: version(new.as_bytes()),
            is_to_the_end: true,
            ..Sight::default()
        });
    }
    outcome.summary.path = path;
    Ok(outcome)
}

fn saved(name: &str, change: FileChange) -> Outcome {
    let mut outcome = Outcome::success(format!(
        "Saved {name}: {} lines added, {} removed.",
        change.lines_added, change.lines_removed
    ));
    outcome.summary.lines_added = change.lines_added;
    outcome.summary.lines_removed = change.lines_removed;
    outcome.detail.diff = Some(change.diff);
    outcome
}

/// Returns the text of a file that can be changed, or `None` if there is no such file.
fn load(workspace: &Workspace, target: &Path) -> io::Result<Option<String>> {
    let file = match workspace.open_resolved(target) {
        Ok(file) => file,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error),
    };
    let mut bytes = Vec::new();
    file.take(MAX_EDITABLE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > MAX_EDITABLE_BYTES {
        return Err(io::Error::other(
            "it is over 10 MB, too large to change with this tool",
        ));
    }
    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(Some(text)),
        _ => Err(io::Error::other(
            "it is binary, or text that is not UTF-8, and would be damaged",
        )),
    }
}
