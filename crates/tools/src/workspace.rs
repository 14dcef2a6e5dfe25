//! The folder that file tools are confined to. Every path is opened relative to its handle, so neither `..` nor a
//! symbolic link, even one swapped in at the last moment, leads out of it.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, OpenOptions, OpenOptionsExt};
use cap_tempfile::TempFile;
use rustix::fs::OFlags;

const INSTRUCTIONS_BYTES: u64 = 64 << 10;

pub struct Workspace {
    root: PathBuf,
    dir: Dir,
}

impl Workspace {
    pub fn open(root: &Path) -> Result<Self, String> {
        let dir = Dir::open_ambient_dir(root, ambient_authority())
            .map_err(|error| format!("The workspace {} cannot be opened: {error}.", root.display()))?;
        Ok(Self { root: root.to_owned(), dir })
    }

    /// The workspace's `AGENTS.md`, in any letter case.
    pub fn instructions(&self) -> Option<String> {
        let names = self.dir.entries().ok()?.flatten().map(|entry| entry.file_name());
        let name = names.filter(|name| name.eq_ignore_ascii_case("AGENTS.md")).min()?;
        let mut bytes = Vec::new();
        self.open_file(name.as_ref()).ok()?.take(INSTRUCTIONS_BYTES).read_to_end(&mut bytes).ok()?;
        let cut =
            if bytes.len() as u64 == INSTRUCTIONS_BYTES { "\n[Cut at 64 KB. Read the file for the rest.]" } else { "" };
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n") + cut)
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Models like absolute paths. One that is inside the workspace is as good as a relative one.
    pub(crate) fn relative<'a>(&self, path: &'a str) -> &'a Path {
        match Path::new(path).strip_prefix(&self.root).unwrap_or(Path::new(path)) {
            path if path.as_os_str().is_empty() => Path::new("."),
            path => path,
        }
    }

    /// `path` with its symbolic links followed.
    pub(crate) fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.dir.canonicalize(path)
    }

    /// Opens a regular file. A pipe or a device could block for ever.
    pub(crate) fn open_file(&self, path: &Path) -> io::Result<File> {
        let file =
            self.dir.open_with(path, OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32))?;
        match file.metadata()? {
            metadata if metadata.is_file() => Ok(file),
            metadata if metadata.is_dir() => Err(io::Error::other("it is a folder; use Glob to list it")),
            _ => Err(io::Error::other("it is not a regular file")),
        }
    }

    /// Creates or replaces a file in one step, so that a crash or a full disk never leaves half of it.
    pub(crate) fn replace_file(&self, path: &Path, text: &str) -> io::Result<()> {
        let (target, permissions) = match self.resolve(path) {
            Ok(target) => (target, Some(self.dir.metadata(path)?.permissions())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => (path.to_owned(), None),
            Err(error) => return Err(error),
        };
        if permissions.as_ref().is_some_and(|permissions| permissions.readonly()) {
            return Err(io::Error::other("it is read-only"));
        }
        let name = target.file_name().ok_or_else(|| io::Error::other("it names no file"))?;
        let parent = Path::new(".").join(target.parent().unwrap_or(Path::new("")));
        if parent.components().any(|part| part == Component::ParentDir) {
            // Creating "new/../../outside" would leave "new" behind before it failed.
            self.resolve(&parent)?;
        }
        self.dir.create_dir_all(&parent)?;
        let folder = self.dir.open_dir(&parent)?;
        let mut file = TempFile::new(&folder)?;
        if let Some(permissions) = permissions {
            file.as_file().set_permissions(permissions)?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.replace(name)
    }
}

/// Tells the model why `path` could not be used.
pub(crate) fn explain(path: &str, error: &io::Error) -> String {
    match (error.kind(), error.raw_os_error()) {
        (io::ErrorKind::NotFound, _) => format!("{path} does not exist. Use Glob to find the right path."),
        // cap-std's own refusal is the one that has no system error behind it.
        (io::ErrorKind::PermissionDenied, None) => {
            format!("Refused: {path} leads outside the workspace. File tools work only inside it.")
        }
        _ => format!("{path} cannot be used: {error}."),
    }
}
