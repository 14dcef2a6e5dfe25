//! Finds what an agent's program needs in order to run, wherever it has been installed.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::search_path::is_program;
use crate::view::View;

const PACKAGES: &str = "node_modules";
const NODE_EXTENSIONS: [&str; 4] = ["cjs", "js", "mjs", "ts"];

/// No more of a script than this is searched for what it starts.
const SCRIPT_BYTES: u64 = 8 << 10;

/// A script's own package starts at most this many folders above it.
const PACKAGE_DEPTH: usize = 3;

impl View<'_> {
    /// Shows what is needed to run `path`, if it is a program or a script. Its links stay links,
    /// since a script looks for its packages beside the real file.
    pub(super) fn show_to_run(&mut self, path: &Path, home: Option<&Path>) {
        let Some(real) = self.resolve(path).filter(|real| real.is_file()) else {
            return;
        };
        let extension = real.extension().and_then(OsStr::to_str);
        let is_for_node = extension.is_some_and(|it| NODE_EXTENSIONS.contains(&it));
        if !is_program(&real) && !is_for_node {
            return;
        }
        self.show_with_packages(path);

        if is_for_node && let Some(package) = own_package(&real) {
            self.show_unless_personal(package);
        }
        // A script that an agent can write must not choose what it is shown.
        if !self.is_writable(&real) {
            for started in started_by(&real, home) {
                self.show_with_packages(&started);
            }
        }
    }

    /// Shows a file, with the tree of packages or the installation that it is in.
    fn show_with_packages(&mut self, path: &Path) {
        let Some(real) = self.follow(path) else {
            return;
        };
        let trees = real.ancestors().filter(|it| it.ends_with(PACKAGES));
        if let Some(outermost) = trees.last() {
            self.show_unless_personal(outermost);
        } else if real.is_file() {
            self.show_unless_personal(&real);
            if let Some(folder) = real.parent() {
                self.show_installation(folder);
            }
        }
    }
}

/// Returns the package that a script is a part of, if that has packages of its own.
fn own_package(script: &Path) -> Option<&Path> {
    let mut folders = script.ancestors().skip(1).take(PACKAGE_DEPTH);
    folders.find(|folder| folder.join("package.json").is_file() && folder.join(PACKAGES).is_dir())
}

/// Returns a script's interpreter and the packages that it names, as the wrappers of pnpm do.
fn started_by(script: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let mut bytes = Vec::new();
    let _ = File::open(script).and_then(|file| file.take(SCRIPT_BYTES).read_to_end(&mut bytes));
    let text = String::from_utf8_lossy(&bytes);
    let (Some(text), Some(folder)) = (text.strip_prefix("#!"), script.parent()) else {
        return Vec::new();
    };

    let mut paths = Vec::from_iter(text.split_whitespace().next().map(PathBuf::from));
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'()=:;".contains(letter));
    for word in words.filter(|word| word.contains(PACKAGES)) {
        match word.split_once('/') {
            Some(("~" | "$HOME" | "${HOME}", rest)) => paths.extend(home.map(|it| it.join(rest))),
            // Any other variable is taken for the script's folder. It may end before the word.
            Some(("", rest)) => paths.extend([word.into(), folder.join(rest)]),
            Some((first, rest)) if first.starts_with('$') => paths.push(folder.join(rest)),
            _ => {}
        }
    }
    paths.retain(|path| is_program(path) || path.iter().any(|name| name == PACKAGES));
    paths
}
