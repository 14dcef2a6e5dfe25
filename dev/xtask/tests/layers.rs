//! Holds the imports inside a crate to the table of layers in `docs/architecture.md`.
//!
//! A row names a folder and lists its modules from the lowest to the highest. A module may use
//! those before it, and those that it is joined to by "and". It may not use the folder's own top
//! file, which is above them all.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::WalkDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const FOLDERS: [&str; 5] = [
    "crates/session/src",
    "crates/host/src",
    "crates/host/src/services",
    "app/src",
    "app/src/features",
];

/// A path from the crate's root, such as `["services", "models"]`.
type ModulePath = Vec<String>;

/// Returns the module that a file or a folder is, given its path under `src`.
fn module_of(path: &Path) -> ModulePath {
    let path = path.with_extension("");
    let names = path.iter().map(|name| name.to_str().unwrap().to_owned());
    names
        .filter(|name| name != "mod" && name != "lib")
        .collect()
}

/// Returns every path in `code` that starts with `crate` or `super`. Reading tokens, rather than
/// `use` items, also finds those in expressions and in macros such as `view!`.
fn used_paths(code: TokenStream, module: &[String]) -> Vec<ModulePath> {
    let tokens: Vec<TokenTree> = code.into_iter().collect();
    let mut paths = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let before = &tokens[..index];
        match token {
            TokenTree::Ident(name) if name == "crate" || name == "super" => {
                let continues_path =
                    matches!(before, [.., TokenTree::Ident(last), _, _] if last == "super");
                if !continues_path && is_separator(&tokens[index + 1..]) {
                    paths.extend(follow(&tokens[index..], module.to_vec()));
                }
            }
            TokenTree::Group(group) => {
                let mut inner = module.to_vec();
                if let [.., TokenTree::Ident(keyword), TokenTree::Ident(name)] = before
                    && keyword == "mod"
                {
                    inner.push(name.to_string());
                }
                paths.extend(used_paths(group.stream(), &inner));
            }
            _ => {}
        }
    }
    paths
}

/// Follows the path that `tokens` start with. A `{a, b}` in it makes several.
fn follow(tokens: &[TokenTree], mut path: ModulePath) -> Vec<ModulePath> {
    match tokens.first() {
        Some(TokenTree::Ident(name)) if name == "crate" => path.clear(),
        Some(TokenTree::Ident(name)) if name == "super" => drop(path.pop()),
        Some(TokenTree::Ident(name)) if name == "self" => {}
        Some(TokenTree::Ident(name)) => path.push(name.to_string()),
        Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<TokenTree> = group.stream().into_iter().collect();
            return inner
                .split(|token| token.to_string() == ",")
                .filter(|branch| !branch.is_empty())
                .flat_map(|branch| follow(branch, path.clone()))
                .collect();
        }
        _ => return vec![path],
    }
    if is_separator(&tokens[1..]) {
        follow(&tokens[3..], path)
    } else {
        vec![path]
    }
}

fn is_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [first, second, ..] if first.to_string() == ":" && second.to_string() == ":")
}

/// Returns the place of a module in a row's list, counted from the lowest layer.
fn rank(layers: &str, name: &str) -> Option<usize> {
    layers
        .split(", ")
        .position(|layer| layer.contains(&format!("`{name}`")))
}

/// Says what the code of `module` uses that is above it, among the modules of `parent`.
fn breaches(code: &str, module: &[String], parent: &[String], layers: &str) -> Vec<String> {
    let Some(own) = module.get(parent.len()) else {
        return Vec::new();
    };
    let Some(own_rank) = rank(layers, own) else {
        return vec![format!("{own} is in no layer")];
    };

    let mut found = Vec::new();
    for path in used_paths(code.parse().unwrap(), module) {
        let Some(inside) = path.strip_prefix(parent) else {
            continue;
        };
        let used_rank = inside.first().and_then(|name| rank(layers, name));
        if used_rank.is_none_or(|used_rank| used_rank > own_rank) {
            found.push(format!("{} uses {}", module.join("::"), path.join("::")));
        }
    }
    found
}

#[test]
fn no_module_uses_one_above_it() {
    let page = fs::read_to_string(format!("{ROOT}/docs/architecture.md")).unwrap();
    let mut found = Vec::new();
    for folder in FOLDERS {
        let row = page
            .lines()
            .find(|line| line.starts_with(&format!("| `{folder}` |")));
        let row = row.unwrap_or_else(|| panic!("{folder} has no row"));
        let layers = row.split('|').nth(2).unwrap();

        let (package, _) = folder.split_once("/src").unwrap();
        let source = Path::new(ROOT).join(package).join("src");
        let folder = Path::new(ROOT).join(folder);
        let parent = module_of(folder.strip_prefix(&source).unwrap());
        for entry in WalkDir::new(&folder) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                let module = module_of(path.strip_prefix(&source).unwrap());
                found.extend(breaches(
                    &fs::read_to_string(path).unwrap(),
                    &module,
                    &parent,
                    layers,
                ));
            }
        }
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    let module = module_of(Path::new("middle/file.rs"));
    let breaches = |code| breaches(code, &module, &[], "`low`, `middle` and `peer`, `high`");

    for code in [
        "use crate::high::Thing;",
        "use crate::{low, high::{self, Thing}};",
        "use super::super::high::Thing;",
        "fn view() { view! { <p>{crate::high::text()}</p> } }",
        "use crate::ReExported;",
        "use crate::*;",
    ] {
        assert!(!breaches(code).is_empty(), "{code}");
    }
    for code in [
        "use crate::{low::Thing, peer}; pub(crate) fn own() {}",
        "use super::sibling; pub(super) fn own() {}",
        "mod tests { use super::super::sibling; }",
    ] {
        assert_eq!(breaches(code), [""; 0], "{code}");
    }
}
