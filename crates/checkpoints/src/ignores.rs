//! Ignore rules, as they stand in the workspace or stood in a checkpoint.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use rustix::fd::AsFd;
use rustix::fs::{CWD, Mode, OFlags, openat};

const FILE_BYTES: u64 = 1 << 20;
const MATCHERS_KEPT: usize = 5000;

/// One file of rules, and the folder that they apply in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub folder: PathBuf,
    text: String,
}

/// Compiling rules takes longer than looking at thousands of files.
#[derive(Default)]
pub(crate) struct Matchers(Mutex<HashMap<Source, Arc<Gitignore>>>);

/// All those of one checkpoint: sets of rules, any of which can ignore a file.
pub(crate) struct Ignores(Vec<Set>);

/// By folder.
#[derive(Default)]
struct Set(HashMap<PathBuf, Vec<Arc<Gitignore>>>);

impl Source {
    /// A pipe in its place must not block. As in git, a `.gitignore` that is a symbolic link has no rules.
    pub fn read(at: impl AsFd, path: &Path, folder: &Path) -> Option<Self> {
        let follow = if path.ends_with(".gitignore") && path.is_relative() {
            OFlags::NOFOLLOW
        } else {
            OFlags::empty()
        };
        let file = openat(
            at,
            path,
            OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | follow,
            Mode::empty(),
        )
        .ok()?;
        let mut bytes = Vec::new();
        File::from(file)
            .take(FILE_BYTES)
            .read_to_end(&mut bytes)
            .ok()?;
        let text = String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .replace('\0', "");
        // Only in a file with no line feed does a carriage return end a line: macOS's usual rules have one in a name.
        let text = if text.contains('\n') {
            text
        } else {
            text.replace('\r', "\n")
        };
        Some(Self {
            folder: folder.to_owned(),
            text,
        })
    }

    /// The user's own, and those of the repository that the workspace is a part of, weakest first.
    pub fn around(workspace: &Path, matchers: &Matchers) -> Vec<Self> {
        let top = workspace
            .ancestors()
            .find(|folder| folder.join(".git").exists())
            .unwrap_or(workspace);
        let above = workspace
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(top));
        let mut sources: Vec<Self> = above
            .filter_map(|folder| Self::read(CWD, &folder.join(".gitignore"), folder))
            .collect();
        sources.extend(Self::read(CWD, &top.join(".git/info/exclude"), top));
        sources.reverse();
        // A repository that ignores the whole workspace, as one for dotfiles does, has no say in it.
        let stack: Vec<Arc<Gitignore>> =
            sources.iter().map(|source| matchers.get(source)).collect();
        if workspace
            .ancestors()
            .take_while(|folder| *folder != top)
            .any(|folder| is_ignored(&stack, folder, true))
        {
            sources.clear();
        }
        gitconfig_excludes_path()
            .and_then(|path| Self::read(CWD, &path, top))
            .into_iter()
            .chain(sources)
            .collect()
    }

    pub fn encode(sources: &[Self]) -> Vec<u8> {
        sources
            .iter()
            .flat_map(|source| {
                [
                    source.folder.as_os_str().as_bytes(),
                    b"\0",
                    source.text.as_bytes(),
                    b"\0",
                ]
                .concat()
            })
            .collect()
    }
}

impl Matchers {
    pub fn get(&self, source: &Source) -> Arc<Gitignore> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() > MATCHERS_KEPT {
            known.clear();
        }
        let compile = || {
            let mut builder = GitignoreBuilder::new(&source.folder);
            // Git, too, passes over a line that it cannot read.
            source
                .text
                .lines()
                .for_each(|line| drop(builder.add_line(None, line)));
            Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()))
        };
        known.entry(source.clone()).or_insert_with(compile).clone()
    }
}

impl Ignores {
    /// Each source is its folder and its text, each ended by a zero byte. One with no folder starts the next set,
    /// which only checkpoints of the first format have.
    pub fn decode(bytes: &[u8], matchers: &Matchers) -> Self {
        let (mut parts, mut sets, mut set) =
            (bytes.split(|byte| *byte == 0), Vec::new(), Set::default());
        while let (Some(folder), Some(text)) = (parts.next(), parts.next()) {
            let source = Source {
                folder: OsStr::from_bytes(folder).into(),
                text: String::from_utf8_lossy(text).into(),
            };
            match folder {
                [] => sets.push(std::mem::take(&mut set)),
                _ => set
                    .0
                    .entry(source.folder.clone())
                    .or_default()
                    .push(matchers.get(&source)),
            }
        }
        sets.push(set);
        Self(sets)
    }

    /// Whether they ignore this path in the workspace, or a folder that it is in.
    pub fn ignore(&self, workspace: &Path, path: &Path, is_folder: bool) -> bool {
        self.0
            .iter()
            .any(|set| set.ignores(workspace, path, is_folder))
    }
}

impl Set {
    fn ignores(&self, workspace: &Path, path: &Path, is_folder: bool) -> bool {
        let layers = |folder: &Path| self.0.get(folder).cloned().unwrap_or_default();
        let mut stack: Vec<Arc<Gitignore>> = workspace
            .ancestors()
            .flat_map(|folder| layers(folder).into_iter().rev())
            .collect();
        stack.reverse();
        let (mut reached, mut names) = (workspace.to_owned(), path.iter().peekable());
        while let Some(name) = names.next() {
            reached.push(name);
            if is_ignored(&stack, &reached, is_folder || names.peek().is_some()) {
                return true;
            }
            stack.extend(layers(&reached));
        }
        false
    }
}

/// The last matcher that knows the path decides.
pub(crate) fn is_ignored(stack: &[Arc<Gitignore>], path: &Path, is_folder: bool) -> bool {
    let mut verdicts = stack
        .iter()
        .rev()
        .map(|matcher| matcher.matched(path, is_folder));
    verdicts
        .find(|verdict| !verdict.is_none())
        .is_some_and(|verdict| verdict.is_ignore())
}
