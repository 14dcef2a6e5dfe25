//! Holds the dependency graph to the "It must not know" column of `docs/architecture.md`.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The libraries that a word of the column stands for.
const WORDS: [(&str, &[&str]); 4] = [
    (
        "I/O",
        &["tokio", "mio", "rustix", "rusqlite", "hyper", "web-sys"],
    ),
    ("clocks", &["chrono", "jiff", "time", "js-sys"]),
    ("randomness", &["getrandom", "rand", "fastrand"]),
    ("the DOM", &["web-sys", "leptos"]),
];

/// What a package is built from.
#[derive(Default)]
struct Dependencies {
    /// Our own crates, by their folders' names.
    ours: BTreeSet<String>,
    libraries: BTreeSet<String>,
}

/// Lists all that the package in `folder` depends on, without looking into the crate `unseen`.
fn dependencies(folder: &str, unseen: Option<&str>) -> Dependencies {
    let mut tree = Command::new("cargo");
    tree.args(["tree", "--locked", "--edges=normal", "--prefix=none"]);
    tree.current_dir(Path::new(ROOT).join(folder));
    if let Some(name) = unseen {
        tree.arg(format!("--prune=countersign-{name}"));
    }

    let mut found = Dependencies::default();
    for line in toolchain::printed(&mut tree).unwrap().lines().skip(1) {
        let name = line.split(' ').next().unwrap();
        match name.strip_prefix("countersign-") {
            Some(ours) => found.ours.insert(ours.to_owned()),
            None => found.libraries.insert(name.to_owned()),
        };
    }
    found
}

fn breaches(folder: &str, rule: &str) -> Vec<String> {
    let (rule, unseen) = match rule.split_once(", except through ") {
        Some((rule, name)) => (rule, Some(name.trim_matches('`'))),
        None => (rule, None),
    };
    let known = dependencies(folder, unseen);

    let mut forbidden: Vec<&str> = Vec::new();
    for word in rule.split(", ") {
        if let Some((_, libraries)) = WORDS.iter().find(|(name, _)| *name == word) {
            forbidden.extend(
                libraries
                    .iter()
                    .filter(|name| known.libraries.contains(**name)),
            );
        } else if word == "any other crate" {
            let ours = known.ours.iter().map(String::as_str);
            forbidden.extend(ours.filter(|name| *name != "toolchain"));
        } else {
            let name = word.trim_matches('`');
            assert!(
                Path::new(ROOT).join("crates").join(name).is_dir(),
                "{folder}: {word:?} names nothing"
            );
            if known.ours.contains(name) {
                forbidden.push(name);
            }
        }
    }
    forbidden
        .iter()
        .map(|name| format!("{folder} knows {name}"))
        .collect()
}

fn package_folders() -> Vec<String> {
    let mut folders = vec!["app".to_owned(), "app/scanner".to_owned(), "e2e".to_owned()];
    for parent in ["crates", "dev"] {
        for entry in fs::read_dir(Path::new(ROOT).join(parent)).unwrap() {
            folders.push(format!("{parent}/{}", entry.unwrap().file_name().display()));
        }
    }
    folders
}

#[test]
fn no_crate_knows_what_the_architecture_forbids() {
    let page = fs::read_to_string(format!("{ROOT}/docs/architecture.md")).unwrap();
    let mut found = Vec::new();
    for folder in package_folders() {
        let row = page
            .lines()
            .find(|line| line.starts_with(&format!("| `{folder}` |")));
        let row = row.unwrap_or_else(|| panic!("{folder} has no row"));
        found.extend(breaches(&folder, row.split('|').nth(3).unwrap().trim()));
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_breach_is_found_however_far_away() {
    assert_eq!(
        breaches("crates/cli", "`session`, the DOM"),
        ["crates/cli knows session"]
    );
    assert!(breaches("crates/cli", "I/O").contains(&"crates/cli knows rusqlite".to_owned()));
}
