//! Cleans the settings files that are in TOML, YAML or XML.

use yaml_rust2::scanner::{Scanner, Token, TokenType};
use yaml_rust2::{Yaml, YamlEmitter, YamlLoader};

use super::cleaner::{Cleaner, clean_value, is_clean, is_private_name};

/// The keys in these tables are names that the user has chosen, and not those of settings.
const TABLES_OF_NAMES: [&str; 9] = [
    "custom_channels",
    "custom_multichannels",
    "networkSettings",
    "npmRegistries",
    "npmScopes",
    "registries",
    "scopes",
    "source",
    "tools",
];

/// The YAML and XML parsers recurse, so they are not given a file with more than these.
const MAX_YAML_COLLECTIONS: usize = 200;
const MAX_XML_TAGS: usize = 1000;

const PARTS_OF_A_MIRROR: [&str; 6] = [
    "blocked",
    "id",
    "layout",
    "mirrorOf",
    "mirrorOfLayouts",
    "url",
];

/// Cleans the settings of Cargo, uv, Bun or mise.
pub(super) fn toml(text: &str, cleaner: &mut Cleaner) -> Option<String> {
    let table = clean_table("", text.parse().ok()?, cleaner);
    ::toml::to_string(&table).ok()
}

fn clean_table(name: &str, table: ::toml::Table, cleaner: &mut Cleaner) -> ::toml::Table {
    table
        .into_iter()
        .filter(|(key, _)| is_kept(name, key))
        .filter_map(|(key, value)| Some((key.clone(), clean_toml(&key, value, cleaner)?)))
        .collect()
}

fn clean_toml(name: &str, value: ::toml::Value, cleaner: &mut Cleaner) -> Option<::toml::Value> {
    use ::toml::Value;

    match value {
        Value::String(text) => cleaner.value(name, &text).map(Value::String),
        Value::Table(table) => Some(Value::Table(clean_table(name, table, cleaner))),
        // A list may be a command line, in which a secret follows the option that gives it away.
        Value::Array(items) => items
            .into_iter()
            .map(|item| clean_toml(name, item, cleaner))
            .collect::<Option<_>>()
            .map(Value::Array),
        other => Some(other),
    }
}

/// Cleans the settings of conda, pnpm or a newer Yarn.
pub(super) fn yaml(text: &str, cleaner: &mut Cleaner) -> Option<String> {
    if !is_simple_yaml(text) {
        return None;
    }
    let document = YamlLoader::load_from_str(text).ok()?.into_iter().next()?;
    if !document.is_hash() {
        return None;
    }

    let cleaned = clean_yaml("", document, cleaner)?;
    let mut copy = String::new();
    YamlEmitter::new(&mut copy).dump(&cleaned).ok()?;
    Some(copy + "\n")
}

/// An alias could copy a token to a harmless name, or make a small file fill the memory.
fn is_simple_yaml(text: &str) -> bool {
    let mut collections = 0;
    for Token(_, token) in Scanner::new(text.chars()) {
        match token {
            TokenType::Alias(_) => return false,
            TokenType::BlockMappingStart
            | TokenType::BlockSequenceStart
            | TokenType::FlowMappingStart
            | TokenType::FlowSequenceStart => collections += 1,
            _ => {}
        }
    }
    collections <= MAX_YAML_COLLECTIONS
}

fn clean_yaml(name: &str, value: Yaml, cleaner: &mut Cleaner) -> Option<Yaml> {
    match value {
        Yaml::String(text) => cleaner.value(name, &text).map(Yaml::String),
        Yaml::Array(items) => {
            let kept = items
                .into_iter()
                .filter_map(|item| clean_yaml(name, item, cleaner));
            Some(Yaml::Array(kept.collect()))
        }
        Yaml::Hash(entries) => {
            let kept = entries.into_iter().filter_map(|(key, value)| {
                let key = key.into_string().filter(|key| is_kept(name, key))?;
                let value = clean_yaml(&key, value, cleaner)?;
                Some((Yaml::String(key), value))
            });
            Some(Yaml::Hash(kept.collect()))
        }
        Yaml::Alias(_) | Yaml::BadValue => None,
        other => Some(other),
    }
}

fn is_kept(table: &str, key: &str) -> bool {
    is_clean(key) && (TABLES_OF_NAMES.contains(&table) || !is_private_name(key))
}

/// Copies the mirrors of Maven's `settings.xml`, and nothing else.
pub(super) fn maven(text: &str) -> Option<String> {
    if text.matches('<').count() > MAX_XML_TAGS {
        return None;
    }
    let document = roxmltree::Document::parse(text).ok()?;
    let mirrors: String = document
        .root_element()
        .children()
        .filter(|node| node.has_tag_name("mirrors"))
        .flat_map(|list| list.children())
        .filter(|node| node.has_tag_name("mirror"))
        .filter_map(clean_mirror)
        .collect();
    Some(format!(
        "<settings><mirrors>\n{mirrors}</mirrors></settings>\n"
    ))
}

fn clean_mirror(mirror: roxmltree::Node) -> Option<String> {
    let mut parts = String::new();
    for part in mirror.children() {
        let name = part.tag_name().name();
        if PARTS_OF_A_MIRROR.contains(&name) {
            let value = clean_value(part.text().unwrap_or_default().trim())?;
            let escaped = value.replace('&', "&amp;").replace('<', "&lt;");
            parts += &format!("<{name}>{escaped}</{name}>");
        }
    }
    Some(format!("<mirror>{parts}</mirror>\n"))
}
