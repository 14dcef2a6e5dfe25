//! Finds a program by its name, as a shell would.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// Returns the first program of this name in the folders of `search_path`, which has PATH's form.
/// A folder that is not a full path is passed over, since it could be in a workspace.
pub fn find_program(name: &str, search_path: &OsStr) -> Option<PathBuf> {
    env::split_paths(search_path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|path| is_program(path))
}

/// Says whether `path` is a file that this user may run.
pub(crate) fn is_program(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn what_cannot_be_run_is_passed_over() {
        let root = tempfile::tempdir().unwrap();
        let folders = ["folder", "text", "first", "second"].map(|name| root.path().join(name));
        fs::create_dir_all(folders[0].join("git")).unwrap();
        for (folder, mode) in folders[1..].iter().zip([0o644, 0o755, 0o755]) {
            fs::create_dir(folder).unwrap();
            fs::write(folder.join("git"), "").unwrap();
            fs::set_permissions(folder.join("git"), Permissions::from_mode(mode)).unwrap();
        }
        let search_path = env::join_paths(&folders).unwrap();

        assert_eq!(
            find_program("git", &search_path),
            Some(folders[2].join("git"))
        );
        assert_eq!(find_program("gh", &search_path), None);
    }
}
