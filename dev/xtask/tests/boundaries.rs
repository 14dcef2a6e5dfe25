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

/// What a package is built from, with ours by their short names. It does not look into `unseen`.
fn known(folder: &str, unseen: Option<&str>) -> (BTreeSet<String>, BTreeSet<String>) {
    let mut tree = Command::new("cargo");
    tree.args(["tree", "--locked", "--edges=normal", "--prefix=none"])
        .current_dir(Path::new(ROOT).join(folder));
    let text =
        toolchain::printed(tree.args(unseen.map(|name| format!("--prune=countersign-{name}"))))
            .unwrap();
    let names = text
        .lines()
        .skip(1)
        .map(|line| line.split(' ').next().unwrap().to_owned());
    let (ours, libraries): (BTreeSet<String>, _) =
        names.partition(|name| name.starts_with("countersign"));
    (
        ours.iter()
            .map(|name| name.trim_start_matches("countersign-").to_owned())
            .collect(),
        libraries,
    )
}

fn breaches(folder: &str, rule: &str) -> Vec<String> {
    let (rule, unseen) = rule
        .split_once(", except through ")
        .map_or((rule, None), |(rule, by)| (rule, Some(by)));
    let (ours, libraries) = known(folder, unseen.map(|name| name.trim_matches('`')));
    let breaches =
        rule.split(", ").flat_map(
            |word| match WORDS.iter().find(|(known, _)| *known == word) {
                Some((_, names)) => libraries
                    .iter()
                    .filter(|name| names.contains(&name.as_str()))
                    .collect::<Vec<&String>>(),
                None if word == "any other crate" => {
                    ours.iter().filter(|name| *name != "toolchain").collect()
                }
                None => {
                    let name = word.trim_matches('`');
                    assert!(
                        Path::new(ROOT).join("crates").join(name).is_dir(),
                        "{folder}: {word:?} names nothing"
                    );
                    ours.get(name).into_iter().collect()
                }
            },
        );
    breaches
        .map(|name| format!("{folder} knows {name}"))
        .collect()
}

#[test]
fn no_crate_knows_what_the_architecture_forbids() {
    let page = fs::read_to_string(format!("{ROOT}/docs/architecture.md")).unwrap();
    let crates = ["crates", "dev"].into_iter().flat_map(|parent| {
        let entries = fs::read_dir(format!("{ROOT}/{parent}")).unwrap();
        entries.map(move |entry| format!("{parent}/{}", entry.unwrap().file_name().display()))
    });
    let check = |folder: String| {
        let row = page
            .lines()
            .find(|line| line.starts_with(&format!("| `{folder}` |")));
        breaches(
            &folder,
            row.unwrap_or_else(|| panic!("{folder} has no row"))
                .split('|')
                .nth(3)
                .unwrap()
                .trim(),
        )
    };
    let found: Vec<String> = crates
        .chain(["app", "app/scanner", "e2e"].map(str::to_owned))
        .flat_map(check)
        .collect();
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_breach_is_found_however_far_away() {
    assert_eq!(
        breaches("crates/cli", "`session`, the DOM"),
        ["crates/cli knows session"]
    );
    assert_eq!(
        breaches("crates/finder", "I/O"),
        ["crates/finder knows rusqlite"]
    );
}
