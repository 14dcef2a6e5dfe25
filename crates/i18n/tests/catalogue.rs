//! Holds the catalogue and the project's code to each other.
#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use countersign_i18n::{Argument, Message};
use fluent_syntax::ast::Entry;
use proc_macro2::{TokenStream, TokenTree};
use walkdir::WalkDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The macros whose first argument is a key. `t!` is the app's.
const MACROS: [&str; 2] = ["message", "t"];

type Names = BTreeSet<String>;

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    WalkDir::new(Path::new(ROOT).join(folder))
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

/// Returns every key of a language, with the names of the arguments that its text uses.
fn catalogue(language: &str) -> BTreeMap<String, Names> {
    let mut keys = BTreeMap::new();
    for path in files(&format!("crates/i18n/locales/{language}"), "ftl") {
        let source = fs::read_to_string(&path).unwrap();
        let resource = fluent_syntax::parser::parse(source.as_str())
            .unwrap_or_else(|(_, errors)| panic!("{}: {errors:?}", path.display()));
        for entry in resource.body {
            let Entry::Message(mut message) = entry else {
                continue;
            };
            let key = message.id.name;
            message.comment = None;
            let text = fluent_syntax::serializer::serialize(&fluent_syntax::ast::Resource {
                body: vec![Entry::Message(message)],
            });
            let earlier = keys.insert(key.to_owned(), variables(&text));
            assert!(earlier.is_none(), "{key} is defined twice in {language}");
        }
    }
    keys
}

fn variables(text: &str) -> Names {
    let is_in_name = |letter: &char| letter.is_ascii_alphanumeric() || *letter == '_';
    text.split("{ $")
        .skip(1)
        .map(|rest| rest.chars().take_while(is_in_name).collect())
        .collect()
}

/// Returns every use of a key in the project's code, with the names of the arguments that it gives.
fn uses() -> Vec<(String, Names)> {
    let mut found = Vec::new();
    for path in [files("crates", "rs"), files("app/src", "rs")].concat() {
        find_uses(
            fs::read_to_string(path).unwrap().parse().unwrap(),
            &mut found,
        );
    }
    found
}

fn find_uses(code: TokenStream, found: &mut Vec<(String, Names)>) {
    let tokens: Vec<TokenTree> = code.into_iter().collect();
    for window in tokens.windows(3) {
        if let [
            TokenTree::Ident(name),
            TokenTree::Punct(mark),
            TokenTree::Group(call),
        ] = window
            && MACROS.iter().any(|known| name == known)
            && mark.as_char() == '!'
        {
            found.extend(read_call(call.stream()));
        }
    }
    for token in tokens {
        if let TokenTree::Group(group) = token {
            find_uses(group.stream(), found);
        }
    }
}

/// Reads `"key", name = value, …`.
fn read_call(call: TokenStream) -> Option<(String, Names)> {
    let tokens: Vec<String> = call.into_iter().map(|token| token.to_string()).collect();
    let key = tokens.first()?.strip_prefix('"')?.strip_suffix('"')?;
    let names = tokens
        .windows(3)
        .filter(|window| window[0] == "," && window[2] == "=")
        .map(|window| window[1].clone());
    Some((key.to_owned(), names.collect()))
}

#[test]
fn both_languages_have_the_same_keys_and_arguments() {
    let english = catalogue("en");
    let chinese = catalogue("zh");
    let different: BTreeSet<&String> = (english.keys().chain(chinese.keys()))
        .filter(|key| english.get(*key) != chinese.get(*key))
        .collect();
    assert_eq!(different, BTreeSet::new());
}

#[test]
fn the_code_gives_each_key_the_arguments_that_its_text_uses() {
    let english = catalogue("en");
    let mut wrong = uses();
    wrong.retain(|(key, names)| english.get(key) != Some(names));
    assert_eq!(wrong, []);
}

#[test]
fn every_key_is_used() {
    let used: Names = uses().into_iter().map(|(key, _)| key).collect();
    let mut unused: Vec<String> = catalogue("en").into_keys().collect();
    unused.retain(|key| !used.contains(key));
    assert_eq!(unused, [""; 0]);
}

#[test]
fn every_file_is_built_in() {
    for (key, names) in catalogue("en") {
        let arguments = names
            .into_iter()
            .map(|name| (name.into(), Argument::Number(1)));
        let message = Message::Keyed {
            key: key.into(),
            arguments: arguments.collect(),
        };
        assert!(message.is_in_catalogue(), "{message:?}");
    }
}
