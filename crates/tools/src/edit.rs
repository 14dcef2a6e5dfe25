//! `Write` and `Edit`. Both keep a file's line ends, byte-order mark and mode.
//!
//! They work on the text as the model sees it, with its secrets masked, and put those back before they save it.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use protocol::{Access, Amendment, Approval, Grant, GrantKind, Sight};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::Outcome;
use crate::diff::describe_change;
use crate::read::version;
use crate::toolbox::Permit;
use crate::workspace::{Workspace, explain};

pub(crate) const FILE_BYTES: usize = 10 << 20;
const MARK: &str = "\u{feff}";

/// Changes take turns, or one would start from a text that another is about to replace. There is one turn for all files,
/// since a file can have several names and be in several workspaces.
static TURN: Mutex<()> = Mutex::new(());

/// How much of a file a change can destroy.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Whole,
    /// Only text that the model has quoted.
    Quoted,
}

#[derive(Deserialize)]
pub(crate) struct WriteArguments {
    path: String,
    content: String,
}

#[derive(Deserialize)]
pub(crate) struct EditArguments {
    path: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

pub(crate) fn write(
    workspace: &Workspace,
    arguments: WriteArguments,
    permit: &Permit,
) -> Result<Outcome, String> {
    let WriteArguments { path, content } = arguments;
    change(workspace, &path, permit, Extent::Whole, |old| {
        let old = old.unwrap_or_default();
        let mark = if old.starts_with(MARK) && !content.starts_with(MARK) {
            MARK
        } else {
            ""
        };
        let new = if old.contains('\n') {
            with_line_ends(&content, uses_crlf(old))
        } else {
            content
        };
        Ok(format!("{mark}{new}"))
    })
}

pub(crate) fn edit(
    workspace: &Workspace,
    arguments: EditArguments,
    permit: &Permit,
) -> Result<Outcome, String> {
    // The user may have told the model a secret that the file has.
    let arguments = EditArguments {
        old_string: workspace.masks.apply(&arguments.old_string),
        ..arguments
    };
    let missing = || explain(&arguments.path, &io::ErrorKind::NotFound.into());
    change(workspace, &arguments.path, permit, Extent::Quoted, |old| {
        replace(old.ok_or_else(missing)?, &arguments)
    })
}

/// `rewrite` gets `None` if there is no such file.
fn change(
    workspace: &Workspace,
    path: &str,
    permit: &Permit,
    extent: Extent,
    rewrite: impl FnOnce(Option<&str>) -> Result<String, String>,
) -> Result<Outcome, String> {
    let failed = |error: io::Error| explain(path, &error);
    let target = workspace
        .resolve(workspace.relative(path))
        .map_err(failed)?;
    if permit.access != Access::Unconfined && workspace.belongs_to_git(&target) {
        return Err(format!(
            "Refused: {path} is git's own, and git runs what its hooks and config say. Use git commands, or ask for \
             Bash with `access` \"full\" and a `reason`."
        ));
    }
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let old = match load(workspace, &target) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        loaded => Some(loaded.map_err(failed)?),
    };
    let old_text = old.as_deref().unwrap_or_default();
    let old_shown = old.as_deref().map(|old| workspace.masks.apply(old));
    let new_shown = rewrite(old_shown.as_deref())?;
    let new = workspace.masks.unmask(&new_shown, old_text).map_err(|mask| {
        format!(
            "Refused: {mask} stands for a secret that {path} does not hold, so it would be written in the secret's place. \
             Leave it out, and tell the user what to fill in."
        )
    })?;

    let subject = target.to_string_lossy().into_owned();
    let seen = permit.seen.get(&subject);
    let knows_all = old_text.is_empty() || seen == Some(&version(old_text.as_bytes()));
    if extent == Extent::Whole && !knows_all && new != old_text {
        return Err(match seen {
            Some(_) => format!(
                "{path} has changed since you read it, so nothing was saved. Read it again first."
            ),
            None => format!(
                "{path} exists, and you have not seen all of it, so nothing was saved. Read all of it and write it in a later \
                 reply, or change a part with Edit."
            ),
        });
    }
    let [before, after] = [&old_shown.unwrap_or_default(), &workspace.masks.apply(&new)]
        .map(|text| text.trim_start_matches(MARK).to_owned());
    let mut outcome = describe_change(path, &before, &after);

    let basis = Sha256::digest(old_text).to_vec();
    if permit
        .approved
        .as_ref()
        .is_some_and(|approved| (&approved.subject, &approved.basis) != (&subject, &basis))
    {
        return Err(format!(
            "{path} changed while the user was deciding, so nothing was saved. Read it again."
        ));
    }
    let grant = Grant::new(GrantKind::File, &subject);
    let lacks_grant =
        !matches!(permit.access, Access::Workspace | Access::Unconfined) && !permit.covers(&grant);
    let is_allowed = permit
        .approved
        .as_ref()
        .is_some_and(|approved| approved.amendment.is_some());
    let is_stray = !is_allowed && permit.fence.as_ref().is_some_and(|holds| !holds(&subject));
    if lacks_grant || is_stray {
        let (grants, diff) = (
            lacks_grant.then_some(grant).into_iter().collect(),
            outcome.detail.diff,
        );
        if lacks_grant && diff.as_ref().is_some_and(|diff| diff.omitted > 0) {
            return Err("The user has to approve this change, and it is too long to show whole. Make it in parts of under 900 lines.".to_owned());
        }
        let amendment = is_stray.then(|| Amendment {
            paths: vec![subject.clone()],
            ..Amendment::default()
        });
        return Ok(Outcome::needing(Approval {
            subject,
            grants,
            diff,
            basis,
            amendment,
            ..Approval::default()
        }));
    }
    workspace
        .save(&target, old.as_deref(), &new)
        .map_err(failed)?;
    if knows_all || extent == Extent::Whole {
        let version = version(new.as_bytes());
        outcome.summary.sight = Some(Sight {
            path: subject.clone(),
            version,
            is_to_the_end: true,
            ..Sight::default()
        });
    }
    outcome.summary.path = subject;
    Ok(outcome)
}

/// Matches whatever the line ends are, and leaves every byte outside the match as it was.
fn replace(text: &str, arguments: &EditArguments) -> Result<String, String> {
    let EditArguments {
        path,
        old_string,
        new_string,
        replace_all,
    } = arguments;
    let (plain, needle) = (
        with_line_ends(text, false),
        with_line_ends(old_string.trim_start_matches(MARK), false),
    );
    let Some(first_char) = needle.chars().next() else {
        return Err("old_string is empty. Use Write to create a file.".to_owned());
    };
    // A part of a mask is not in the file, and changing it would lose the secret.
    let masks: Vec<Range<usize>> = masks::mask_ranges(&plain).collect();
    let cuts_mask = |offset: usize| {
        masks
            .iter()
            .any(|mask| mask.start < offset && offset < mask.end)
    };
    let matches_from = |from: usize| {
        let starts = plain[from..]
            .match_indices(&needle)
            .map(move |(start, _)| from + start);
        starts.filter(|start| !cuts_mask(*start) && !cuts_mask(start + needle.len()))
    };
    let starts: Vec<usize> = matches_from(0).collect();
    let Some(first) = starts.first() else {
        return Err(format!(
            "old_string is not in {path}. Read the file and copy the text exactly."
        ));
    };
    // Looking again from the next character also finds a match that overlaps the first.
    if !replace_all && matches_from(first + first_char.len_utf8()).next().is_some() {
        return Err(format!(
            "old_string occurs more than once in {path}. Include more lines, or set replace_all."
        ));
    }
    let replacement = with_line_ends(new_string.trim_start_matches(MARK), uses_crlf(text));
    if text.len().saturating_sub(starts.len() * needle.len()) + starts.len() * replacement.len()
        > FILE_BYTES
    {
        return Err(format!("{path} would be over 10 MB."));
    }

    // Where each dropped carriage return stood in `plain`.
    let dropped: Vec<usize> = text
        .match_indices("\r\n")
        .enumerate()
        .map(|(count, (at, _))| at - count)
        .collect();
    let in_text = |offset: usize| offset + dropped.partition_point(|at| *at < offset);
    let (mut result, mut copied) = (String::new(), 0);
    for start in starts {
        result.push_str(&text[copied..in_text(start)]);
        result.push_str(&replacement);
        copied = in_text(start + needle.len());
    }
    Ok(result + &text[copied..])
}

fn uses_crlf(text: &str) -> bool {
    text.matches("\r\n").count() * 2 > text.matches('\n').count()
}

fn with_line_ends(text: &str, crlf: bool) -> String {
    let plain = text.replace("\r\n", "\n");
    if crlf {
        plain.replace('\n', "\r\n")
    } else {
        plain
    }
}

fn load(workspace: &Workspace, target: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    workspace
        .open_resolved(target)?
        .take(FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > FILE_BYTES {
        return Err(io::Error::other(
            "it is over 10 MB, too large to change with this tool",
        ));
    }
    let text = String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'));
    text.ok_or_else(|| {
        io::Error::other("it is binary, or text that is not UTF-8, and would be damaged")
    })
}
