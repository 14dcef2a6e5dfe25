//! The folder that file tools are confined to. A path is resolved inside it, checked, and then opened without following
//! any symbolic link, so not even one swapped in at the last moment leads out of it or to something hidden.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File};
use masks::Masks;
use rustix::fs::{Mode, OFlags, openat};
use sandbox::Sandbox;
use wording::{phrase, say};

use crate::edit::FILE_BYTES;

const INSTRUCTIONS_BYTES: u64 = 64 << 10;

pub struct Workspace {
    root: PathBuf,
    dir: Dir,
    hidden: Vec<PathBuf>,
    sandbox: Sandbox,
    /// What the tools must not show of its files.
    pub(crate) masks: Masks,
}

impl Workspace {
    pub fn open(root: &Path, sandbox: &Sandbox) -> Result<Self, String> {
        let unusable = |cause: &str| {
            say!(
                "The workspace {} cannot be opened: {cause}.",
                root.display()
            )
        };
        let dir = Dir::open_ambient_dir(root, ambient_authority())
            .map_err(|error| unusable(&error.to_string()))?;
        let [opened, named] = [rustix::fs::fstat(&dir), rustix::fs::lstat(root)]
            .map(|stat| stat.map(|stat| stat.st_ino));
        if opened != named || root.canonicalize().ok().as_deref() != Some(root) {
            return Err(unusable(phrase!("a symbolic link has taken its place")));
        }
        let hidden = sandbox
            .hidden()
            .into_iter()
            .filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned()));
        Ok(Self {
            root: root.to_owned(),
            dir,
            hidden: hidden.collect(),
            sandbox: sandbox.clone(),
            masks: Masks::default(),
        })
    }

    /// The workspace's `AGENTS.md`, in any letter case.
    pub fn instructions(&self) -> Option<String> {
        let names = self
            .dir
            .entries()
            .ok()?
            .flatten()
            .map(|entry| entry.file_name());
        let name = names
            .filter(|name| name.eq_ignore_ascii_case("AGENTS.md"))
            .min()?;
        let bytes = self.read_start(name.as_ref(), INSTRUCTIONS_BYTES).ok()?;
        let cut = if bytes.len() as u64 == INSTRUCTIONS_BYTES {
            "\n[Cut at 64 KB. Read the file for the rest.]"
        } else {
            ""
        };
        Some(
            String::from_utf8_lossy(&bytes)
                .trim_start_matches('\u{feff}')
                .replace("\r\n", "\n")
                + cut,
        )
    }

    /// The branch that its own repository is on.
    pub fn branch(&self) -> Option<String> {
        let head = String::from_utf8(self.read_start(".git/HEAD".as_ref(), 300).ok()?).ok()?;
        Some(head.strip_prefix("ref: refs/heads/")?.trim().to_owned())
    }

    /// Of a file that could be edited.
    pub fn text(&self, path: &str) -> Option<String> {
        let bytes = self
            .read_start(self.relative(path), FILE_BYTES as u64 + 1)
            .ok()?;
        (bytes.len() <= FILE_BYTES).then(|| String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.open_file(Path::new(path)).is_ok()
    }

    /// Where a path really leads, if that is inside and is neither secret nor git's.
    pub fn locate(&self, path: &str) -> Option<String> {
        let resolved = self
            .follow(path)
            .filter(|resolved| !self.belongs_to_git(resolved))?;
        resolved.into_os_string().into_string().ok()
    }

    /// Where a path really leads, if that is inside and is not secret.
    pub fn follow(&self, path: &str) -> Option<PathBuf> {
        self.resolve(self.relative(path)).ok()
    }

    pub(crate) fn read_start(&self, path: &Path, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_file(path)?
            .take(length)
            .read_to_end(&mut bytes)
            .map(|_| bytes)
    }

    pub fn lacks(&self, path: &str) -> bool {
        self.dir
            .symlink_metadata(path)
            .is_err_and(|error| error.kind() == ErrorKind::NotFound)
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Models like absolute paths. One that is inside the workspace is as good as a relative one.
    pub(crate) fn relative<'a>(&self, path: &'a str) -> &'a Path {
        match Path::new(path)
            .strip_prefix(&self.root)
            .unwrap_or(Path::new(path))
        {
            path if path.as_os_str().is_empty() => Path::new("."),
            path => path,
        }
    }

    /// `path` with its symbolic links followed. Its last parts need not exist.
    pub(crate) fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let (mut existing, mut missing) = (path, Vec::new());
        let mut resolved = loop {
            match self.dir.canonicalize(Path::new(".").join(existing)) {
                Ok(resolved) => break resolved,
                Err(error) => match existing.file_name().zip(existing.parent()) {
                    Some((name, parent)) if error.kind() == ErrorKind::NotFound => {
                        missing.push(name);
                        existing = parent;
                    }
                    _ => return Err(error),
                },
            }
        };
        resolved.extend(missing.into_iter().rev());
        let resolved: PathBuf = resolved
            .components()
            .filter(|part| *part != Component::CurDir)
            .collect();
        if self.is_hidden(&resolved) {
            return Err(io::Error::other(
                "it holds secrets, which no tool may read or change; go on without it",
            ));
        }
        Ok(resolved)
    }

    /// Letter case is ignored, as some file systems do.
    pub(crate) fn is_hidden(&self, resolved: &Path) -> bool {
        self.hidden.iter().any(|hidden| {
            let mut parts = resolved.iter();
            hidden.iter().all(|name| {
                parts
                    .next()
                    .is_some_and(|part| part.eq_ignore_ascii_case(name))
            })
        })
    }

    /// Whether it is in a git directory, or is where the workspace's hooks or config are kept.
    pub(crate) fn belongs_to_git(&self, resolved: &Path) -> bool {
        resolved
            .iter()
            .any(|part| part.eq_ignore_ascii_case(".git"))
            || self
                .sandbox
                .git_paths(&self.root)
                .iter()
                .any(|path| self.root.join(resolved).starts_with(path))
    }

    /// Whether it tells the host which programs to run.
    pub(crate) fn is_frozen(&self, resolved: &Path) -> bool {
        self.sandbox
            .frozen()
            .iter()
            .any(|path| self.root.join(resolved).starts_with(path))
    }

    /// Opens a regular file. A pipe or a device could block for ever.
    pub(crate) fn open_file(&self, path: &Path) -> io::Result<File> {
        self.open_resolved(&self.resolve(path)?)
    }

    pub(crate) fn open_resolved(&self, resolved: &Path) -> io::Result<File> {
        let (folder, name) = self.enter(resolved, false)?;
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = File::from_std(openat(&folder, name, flags, Mode::empty())?.into());
        match file.metadata()? {
            metadata if metadata.is_file() => Ok(file),
            metadata if metadata.is_dir() => {
                Err(io::Error::other("it is a folder; use Glob to list it"))
            }
            _ => Err(io::Error::other("it is not a regular file")),
        }
    }

    /// The folder that a resolved path is in, and its name there.
    pub(crate) fn enter<'a>(
        &self,
        resolved: &'a Path,
        may_create: bool,
    ) -> io::Result<(Dir, &'a OsStr)> {
        let (mut folder, mut parts) = (self.dir.try_clone()?, resolved.iter());
        let name = parts.next_back().unwrap_or(".".as_ref());
        for part in parts {
            if may_create && !folder.exists(part) {
                folder.create_dir(part)?;
            }
            let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            folder = Dir::from_std_file(openat(&folder, part, flags, Mode::empty())?.into());
        }
        Ok((folder, name))
    }
}

/// Tells the model why `path` could not be used.
pub(crate) fn explain(path: &str, error: &io::Error) -> String {
    match (error.kind(), error.raw_os_error()) {
        (io::ErrorKind::NotFound, _) => {
            format!("{path} does not exist. Use Glob to find the right path.")
        }
        // cap-std's own refusal is the one that has no system error behind it.
        (io::ErrorKind::PermissionDenied, None) => {
            format!(
                "Refused: {path} leads outside the workspace. File tools work only inside it; Bash can read elsewhere."
            )
        }
        _ => format!("{path} cannot be used: {error}."),
    }
}
