//! The licences of the libraries that the binary and its app are made of.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use spdx::{Expression, ParseMode};
use toolchain::printed;

use crate::{WASM, cargo};

/// None asks more of a binary than a notice. MPL-2.0 also wants its library's source named, as each notice does.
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
const NOTICE_NAMES: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];
/// Libraries keep the code that they bundle in subfolders, with its notices.
const NOTICE_DEPTH: usize = 3;

struct Library {
    /// With its version.
    name: String,
    licence: String,
    origin: String,
    folder: PathBuf,
}

pub fn check() -> Result<()> {
    let is_allowed = |library: &Library| {
        let expression = Expression::parse_mode(&library.licence, ParseMode::LAX);
        expression.is_ok_and(|all| {
            all.evaluate(|one| {
                one.license
                    .id()
                    .is_some_and(|id| ALLOWED.contains(&id.name))
            })
        })
    };
    let refused = libraries()?
        .into_iter()
        .filter(|library| !is_allowed(library));
    let refused: Vec<String> = refused
        .map(|library| format!("{} ({})", library.name, library.licence))
        .collect();
    ensure!(
        refused.is_empty(),
        "These libraries' licences are not among the allowed ones: {}",
        refused.join(", ")
    );
    Ok(())
}

/// A list of the libraries, and then each of their notices once.
pub fn notices() -> Result<String> {
    let (mut list, mut texts) = (String::new(), BTreeMap::<String, Vec<String>>::new());
    for Library {
        name,
        licence,
        origin,
        folder,
    } in libraries()?
    {
        list += &format!("{name}: {licence}. {origin}\n");
        for file in notice_files(&folder, NOTICE_DEPTH) {
            texts
                .entry(String::from_utf8_lossy(&fs::read(file)?).trim().to_owned())
                .or_default()
                .push(name.clone());
        }
    }
    let texts: String = texts
        .iter()
        .map(|(text, names)| format!("\n==== {}\n\n{text}\n", names.join(", ")))
        .collect();
    Ok(format!(
        "Countersign is made with these libraries. Its icons are Lucide's (ISC, https://lucide.dev).\n\n{list}{texts}"
    ))
}

fn libraries() -> Result<Vec<Library>> {
    let tree = ["--locked", "--edges=normal,no-proc-macro", "--prefix=none"];
    let used = printed(cargo("tree").args(tree).arg("--package=countersign"))?
        + "\n"
        + &printed(
            cargo("tree")
                .args(tree)
                .args(WASM)
                .arg("--target=wasm32-unknown-unknown"),
        )?;
    let metadata: Value = serde_json::from_str(&printed(
        cargo("metadata").args(["--locked", "--format-version=1"]),
    )?)?;
    let library = |package: &Value| {
        let field = |name: &str| package[name].as_str().unwrap_or_default().to_owned();
        let (name, folder) = (
            format!("{} v{}", field("name"), field("version")),
            field("manifest_path"),
        );
        let folder = Path::new(&folder).with_file_name("");
        Library {
            name,
            licence: field("license"),
            origin: field("repository"),
            folder,
        }
    };
    let packages = metadata["packages"]
        .as_array()
        .context("Cargo listed no packages")?;
    let all = packages
        .iter()
        .filter(|package| !package["source"].is_null())
        .map(library);
    Ok(all
        .filter(|library| used.lines().any(|line| line == library.name))
        .collect())
}

fn notice_files(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|_| depth > 0);
    let files = entries.flat_map(|entry| {
        let name = entry.file_name().to_string_lossy().to_uppercase();
        let is_notice =
            NOTICE_NAMES.iter().any(|start| name.starts_with(start)) && !name.ends_with(".RS");
        if is_notice && entry.path().is_file() {
            vec![entry.path()]
        } else {
            notice_files(&entry.path(), depth - 1)
        }
    });
    files.collect()
}
