//! Reads the user's settings. One that is missing or damaged counts as empty, and the agent itself
//! says what is wrong with it.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

/// The largest file of settings that is read. Claude Code's grows with every project.
const SETTINGS_BYTES: u64 = 64 * 1024 * 1024;

const SCRIPT_EXTENSIONS: [&str; 14] = [
    "awk", "bash", "cjs", "fish", "jar", "jq", "js", "mjs", "php", "pl", "py", "rb", "sh", "ts",
];

pub(super) fn read_text(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > SETTINGS_BYTES {
        return None;
    }
    let mut text = String::new();
    let mut file = File::open(path).ok()?.take(SETTINGS_BYTES);
    file.read_to_string(&mut text).ok()?;
    Some(text.trim_start_matches('\u{feff}').to_owned())
}

/// Reads JSON, which may have comments and trailing commas.
pub(super) fn read_json(path: &Path) -> Value {
    parse_json(&read_text(path).unwrap_or_default())
}

pub(super) fn parse_json(text: &str) -> Value {
    serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&to_plain_json(text)))
        .unwrap_or_default()
}

/// Leaves out comments and trailing commas.
fn to_plain_json(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        if let Some(comment) = rest.strip_prefix("//") {
            rest = comment.split_once('\n').map_or("", |(_, after)| after);
            continue;
        }
        if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/").map_or("", |(_, after)| after);
            continue;
        }

        if matches!(first, '}' | ']')
            && let Some(before) = plain.trim_end().strip_suffix(',')
        {
            plain.truncate(before.len());
        }
        let length = match first {
            '"' => length_of_string(rest),
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        plain.push_str(token);
        rest = after;
    }
    plain
}

/// Returns the length of the string that a text starts with, both quotes included.
fn length_of_string(text: &str) -> usize {
    let mut is_escaped = false;
    for (index, byte) in text.bytes().enumerate().skip(1) {
        if byte == b'"' && !is_escaped {
            return index + 1;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    text.len()
}

/// Lays settings over others, table by table.
pub(super) fn merge(under: &mut Value, over: Value) {
    match (under, over) {
        (_, Value::Null) => {}
        (Value::Object(under), Value::Object(over)) => {
            for (name, value) in over {
                merge(under.entry(name).or_insert(Value::Null), value);
            }
        }
        (under, over) => *under = over,
    }
}

/// Returns the members of an object, and none of any other value.
pub(super) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Returns every string at any depth, with the name of the member that holds it or its list.
pub(super) fn strings_in(settings: &Value) -> Vec<(&str, &str)> {
    let mut strings = Vec::new();
    let mut unread = vec![("", settings)];
    while let Some((name, value)) = unread.pop() {
        match value {
            Value::String(text) => strings.push((name, text.as_str())),
            Value::Array(items) => unread.extend(items.iter().map(|item| (name, item))),
            _ => unread.extend(members(value).map(|(name, value)| (name.as_str(), value))),
        }
    }
    strings
}

/// Says whether a file is a program, or has the name of a script.
pub(super) fn is_script(path: &Path) -> bool {
    let extension = path.extension().and_then(|it| it.to_str());
    let is_named_so = extension.is_some_and(|it| SCRIPT_EXTENSIONS.contains(&it));
    path.metadata().is_ok_and(|metadata| {
        metadata.is_file() && (is_named_so || metadata.permissions().mode() & 0o111 != 0)
    })
}
