//! Checks and lists the licences of the libraries that the binary and its app are made of.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use spdx::{Expression, ParseMode};
use toolchain::printed;

use crate::cargo::{WASM_PACKAGES, cargo};

/// None of these licences asks more of a binary than a notice. MPL-2.0 also wants its library's
/// source named, which each notice does.
const ALLOWED: [&str; 10] = [
    "MIT",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "ISC",
    "MPL-2.0",
    "Unicode-3.0",
    "Zlib",
];

/// A file is a notice if its name starts with one of these, in any case.
const NOTICE_NAMES: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];

/// Libraries keep the code that they bundle in subfolders, with its notices.
const NOTICE_DEPTH: usize = 3;

const INTRODUCTION: &str =
    "Countersign is made with these libraries. Its icons are Lucide's (ISC, https://lucide.dev).";

struct Library {
    /// The name and version, as `cargo tree` prints them: `serde v1.0.0`.
    name: String,
    /// An SPDX expression, such as `MIT OR Apache-2.0`.
    licence: String,
    repository: String,
    folder: PathBuf,
}

impl Library {
    /// Reads one of the `packages` of `cargo metadata`.
    fn from_metadata(package: &Value) -> Self {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        Self {
            name: format!("{} v{}", field("name"), field("version")),
            licence: field("license").to_owned(),
            repository: field("repository").to_owned(),
            folder: Path::new(field("manifest_path")).with_file_name(""),
        }
    }

    fn has_allowed_licence(&self) -> bool {
        let Ok(expression) = Expression::parse_mode(&self.licence, ParseMode::LAX) else {
            return false;
        };
        expression.evaluate(|requirement| {
            let id = requirement.license.id();
            id.is_some_and(|id| ALLOWED.contains(&id.name))
        })
    }
}

/// Fails if a library that ships has a licence that is not allowed.
pub fn check() -> Result<()> {
    let mut refused = Vec::new();
    for library in shipped_libraries()? {
        if !library.has_allowed_licence() {
            refused.push(format!("{} ({})", library.name, library.licence));
        }
    }
    ensure!(
        refused.is_empty(),
        "These libraries' licences are not among the allowed ones: {}",
        refused.join(", ")
    );
    Ok(())
}

/// Returns a list of the libraries, followed by each of their notices once.
pub fn notices() -> Result<String> {
    let mut document = format!("{INTRODUCTION}\n\n");
    let mut libraries_by_notice: BTreeMap<String, Vec<String>> = BTreeMap::new();

    for library in shipped_libraries()? {
        document += &format!(
            "{}: {}. {}\n",
            library.name, library.licence, library.repository
        );
        for file in notice_files(&library.folder, NOTICE_DEPTH) {
            let notice = String::from_utf8_lossy(&fs::read(file)?).trim().to_owned();
            let names = libraries_by_notice.entry(notice).or_default();
            names.push(library.name.clone());
        }
    }

    for (notice, names) in libraries_by_notice {
        document += &format!("\n==== {}\n\n{notice}\n", names.join(", "));
    }
    Ok(document)
}

/// Returns the third-party libraries that are compiled into the binary or the app.
fn shipped_libraries() -> Result<Vec<Library>> {
    let tree_options = ["--locked", "--edges=normal,no-proc-macro", "--prefix=none"];
    let binary_tree = printed(
        cargo("tree")
            .args(tree_options)
            .arg("--package=countersign"),
    )?;
    let app_tree = printed(
        cargo("tree")
            .args(tree_options)
            .args(WASM_PACKAGES)
            .arg("--target=wasm32-unknown-unknown"),
    )?;
    let shipped: HashSet<&str> = binary_tree.lines().chain(app_tree.lines()).collect();

    let metadata = printed(cargo("metadata").args(["--locked", "--format-version=1"]))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let packages = metadata["packages"]
        .as_array()
        .context("Cargo listed no packages")?;

    let mut libraries = Vec::new();
    for package in packages {
        let is_ours = package["source"].is_null();
        let library = Library::from_metadata(package);
        if !is_ours && shipped.contains(library.name.as_str()) {
            libraries.push(library);
        }
    }
    Ok(libraries)
}

/// Finds the notices in a folder. A `depth` of 1 looks into none of its subfolders.
fn notice_files(folder: &Path, depth: usize) -> Vec<PathBuf> {
    if depth == 0 {
        return Vec::new();
    }
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };

    let mut files = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        if is_notice_name(&entry.file_name().to_string_lossy()) && path.is_file() {
            files.push(path);
        } else {
            files.extend(notice_files(&path, depth - 1));
        }
    }
    files
}

fn is_notice_name(file_name: &str) -> bool {
    let name = file_name.to_uppercase();
    NOTICE_NAMES.iter().any(|start| name.starts_with(start)) && !name.ends_with(".RS")
}
