//! Reads and writes git's branches, tags and stashes, in the files in which git keeps them.
//!
//! They are read from `copy`, which is a backup's copy of a git directory, and are written to the
//! repository itself.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};
use walkdir::WalkDir;

use super::history::History;
use crate::objects::Id;

/// A stash is named by this, followed by its id.
pub(super) const STASH_PREFIX: &str = "refs/stash/";
/// This reference points to the newest stash, and its log lists them all.
const STASH_REF: &str = "refs/stash";
const STASH_LOG: &str = "logs/refs/stash";
const BRANCHES_AND_TAGS: [&str; 2] = ["refs/heads/", "refs/tags/"];

/// Returns the branches, tags and stashes, by name.
pub(super) fn read(copy: &Path) -> BTreeMap<String, Id> {
    // A reference's own file is newer than its line in `packed-refs`, so it is read later.
    let mut references = read_packed(copy);
    for folder in BRANCHES_AND_TAGS {
        for entry in WalkDir::new(copy.join(folder)).into_iter().flatten() {
            if let Ok(path) = entry.path().strip_prefix(copy)
                && let Some(name) = path.to_str()
                && let Some(id) = parse_hex(&read_text(entry.path()))
            {
                references.insert(name.to_owned(), id);
            }
        }
    }

    let has_stash = references.contains_key(STASH_REF) || copy.join(STASH_REF).is_file();
    references.retain(|name, _| is_branch_or_tag(name) && is_safe_as_path(name));
    if has_stash {
        for line in read_text(&copy.join(STASH_LOG)).lines() {
            if let Some(id) = line.split(' ').nth(1).and_then(parse_hex) {
                references.insert(format!("{STASH_PREFIX}{id}"), id);
            }
        }
    }
    references
}

fn read_packed(copy: &Path) -> BTreeMap<String, Id> {
    let mut references = BTreeMap::new();
    for line in read_text(&copy.join("packed-refs")).lines() {
        if let Some((hex, name)) = line.split_once(' ')
            && let Some(id) = parse_hex(hex)
        {
            references.insert(name.to_owned(), id);
        }
    }
    references
}

/// Returns the branch that the checkout with this git directory is on.
pub(super) fn checked_out_branch(git_dir: &Path) -> Option<String> {
    let head = read_text(&git_dir.join("HEAD"));
    Some(head.strip_prefix("ref: ")?.trim().to_owned())
}

/// Points a branch or a tag at `id`.
pub(super) fn write(repository: &Dir, name: &str, id: Id) -> io::Result<()> {
    write_locked(repository, Path::new(name), format!("{id}\n").as_bytes())
}

/// Puts a stash back among the others by its age, so that they keep their order.
///
/// A line of the log is `OLD_ID NEW_ID NAME <EMAIL> SECONDS ZONE`, a tab and a title. Each old id
/// is the new id of the line before, so the old ids are taken off and worked out again.
pub(super) fn add_stash(
    repository: &Dir,
    copy: &Path,
    history: &History,
    id: Id,
) -> io::Result<()> {
    let commit = history.commit(id).ok_or(io::ErrorKind::NotFound)?;
    let hex = id.to_string();
    let added = format!("{hex} {}\t{}", commit.signature, commit.title);

    let old_log = read_text(&copy.join(STASH_LOG));
    let mut stashes = Vec::new();
    for line in old_log.lines() {
        if let Some((_old_id, stash)) = line.split_once(' ')
            && !stash.starts_with(&hex)
        {
            stashes.push(stash);
        }
    }
    let first_not_older = stashes
        .iter()
        .position(|stash| seconds_of(stash).is_some_and(|seconds| seconds >= commit.seconds));
    stashes.insert(first_not_older.unwrap_or(stashes.len()), &added);

    let null_id = Id::null(gix_hash::Kind::Sha1).to_string();
    let mut latest_id = null_id.as_str();
    let mut log = String::new();
    for stash in stashes {
        log += &format!("{latest_id} {stash}\n");
        latest_id = stash.split(' ').next().unwrap_or_default();
    }
    write_locked(repository, Path::new(STASH_LOG), log.as_bytes())?;
    let stash_ref = format!("{latest_id}\n");
    write_locked(repository, Path::new(STASH_REF), stash_ref.as_bytes())
}

/// Returns the time in a line of a log, in seconds since the Unix epoch.
fn seconds_of(line: &str) -> Option<i64> {
    let before_title = line.split('\t').next()?;
    before_title.rsplit(' ').nth(1)?.parse().ok()
}

/// Replaces a file in the way that git does, so that it fails if git is changing that file too.
pub(super) fn write_locked(repository: &Dir, path: &Path, contents: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        repository.create_dir_all(folder)?;
    }
    let lock = path.with_added_extension("lock");
    let mut file = repository.open_with(&lock, OpenOptions::new().write(true).create_new(true))?;

    let outcome = file
        .write_all(contents)
        .and_then(|()| repository.rename(&lock, repository, path));
    if outcome.is_err() {
        let _ = repository.remove_file(&lock);
    }
    outcome
}

fn is_branch_or_tag(name: &str) -> bool {
    BRANCHES_AND_TAGS
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

/// A command may have written `packed-refs`, and a name in it becomes a path when it is restored.
fn is_safe_as_path(name: &str) -> bool {
    !name.contains("..") && !name.contains(char::is_control)
}

/// Returns a file's text, which is empty if the file cannot be read.
fn read_text(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn parse_hex(hex: &str) -> Option<Id> {
    Id::from_hex(hex.trim().as_bytes()).ok()
}
