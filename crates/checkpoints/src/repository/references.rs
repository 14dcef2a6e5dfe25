//! Git's branches, tags and stashes, as its files hold them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};

use super::history::History;
use crate::objects::Id;

pub(super) const STASH: &str = "refs/stash/";
const STASH_LOG: &str = "logs/refs/stash";
const KINDS: [&str; 2] = ["refs/heads/", "refs/tags/"];

/// `files` is a vault's copy of a git directory.
pub(super) fn read(files: &Path) -> BTreeMap<String, Id> {
    let text = |path: &Path| fs::read_to_string(path).unwrap_or_default();
    let id = |hex: &str| Id::from_hex(hex.trim().as_bytes()).ok();
    let mut references = BTreeMap::new();
    for (hex, name) in text(&files.join("packed-refs"))
        .lines()
        .filter_map(|line| line.split_once(' '))
    {
        references.extend(id(hex).map(|id| (name.to_owned(), id)));
    }
    for entry in KINDS
        .iter()
        .flat_map(|kind| walkdir::WalkDir::new(files.join(kind)))
        .flatten()
    {
        let name = entry.path().strip_prefix(files).ok().and_then(Path::to_str);
        references.extend(name.map(str::to_owned).zip(id(&text(entry.path()))));
    }
    let has_stash = references.contains_key("refs/stash") || files.join("refs/stash").is_file();
    references.retain(|name, _| KINDS.iter().any(|kind| name.starts_with(kind)) && is_plain(name));
    for line in text(&files.join(STASH_LOG)).lines().filter(|_| has_stash) {
        references.extend(
            line.split(' ')
                .nth(1)
                .and_then(id)
                .map(|id| (format!("{STASH}{id}"), id)),
        );
    }
    references
}

/// The branch that the checkout with this git directory is on.
pub(super) fn checked_out(git_dir: &Path) -> Option<String> {
    Some(
        fs::read_to_string(git_dir.join("HEAD"))
            .ok()?
            .strip_prefix("ref: ")?
            .trim()
            .to_owned(),
    )
}

pub(super) fn write(repository: &Dir, name: &str, id: Id) -> io::Result<()> {
    write_locked(repository, Path::new(name), format!("{id}\n").as_bytes())
}

/// Puts a stash back among the others by its age, so that theirs keep their order. `files` is as for [`read`].
pub(super) fn add_stash(
    repository: &Dir,
    files: &Path,
    history: &History,
    id: Id,
) -> io::Result<()> {
    let commit = history.commit(id).ok_or(io::ErrorKind::NotFound)?;
    let log = fs::read_to_string(files.join(STASH_LOG)).unwrap_or_default();
    let without_old_id = log
        .lines()
        .filter_map(|line| Some(line.split_once(' ')?.1.to_owned()));
    let mut lines: Vec<String> = without_old_id
        .filter(|line| !line.starts_with(&id.to_string()))
        .collect();
    let seconds = |line: &String| {
        line.split('\t')
            .next()?
            .rsplit(' ')
            .nth(1)?
            .parse::<i64>()
            .ok()
    };
    let place = lines
        .iter()
        .position(|line| seconds(line) >= Some(commit.seconds))
        .unwrap_or(lines.len());
    lines.insert(
        place,
        format!("{id} {}\t{}", commit.signature, commit.title),
    );

    let mut text = String::new();
    let mut newest = Id::null(gix_hash::Kind::Sha1).to_string();
    for line in &lines {
        text += &format!("{newest} {line}\n");
        line.split(' ')
            .next()
            .unwrap_or_default()
            .clone_into(&mut newest);
    }
    write_locked(repository, Path::new(STASH_LOG), text.as_bytes())?;
    write_locked(
        repository,
        Path::new("refs/stash"),
        format!("{newest}\n").as_bytes(),
    )
}

/// Replaces a file in the way that git does, so that it fails if git is changing that file too.
pub(super) fn write_locked(repository: &Dir, path: &Path, contents: &[u8]) -> io::Result<()> {
    let lock = path.with_added_extension("lock");
    if let Some(folder) = path.parent() {
        repository.create_dir_all(folder)?;
    }
    let mut file = repository.open_with(&lock, OpenOptions::new().write(true).create_new(true))?;
    let written = file
        .write_all(contents)
        .and_then(|()| repository.rename(&lock, repository, path));
    written.inspect_err(|_| drop(repository.remove_file(&lock)))
}

/// `packed-refs` may have been written by a command, and a name in it becomes a path.
fn is_plain(name: &str) -> bool {
    !name.contains("..") && !name.contains(char::is_control)
}
