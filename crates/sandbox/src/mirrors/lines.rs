//! Cleans the settings files that have a setting on each line. Each tool has a dialect of its own.

use super::cleaner::{Cleaner, is_private_name};

/// Cleans an `.npmrc`, which pnpm, Yarn 1 and Bun read too.
pub(super) fn npm(text: &str, cleaner: &mut Cleaner) -> String {
    let mut copy = String::new();
    // npm ignores whatever is in a section.
    for line in settings(text).take_while(|line| !line.starts_with('[')) {
        let is_switch = line.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        let (name, value) = match line.split_once('=') {
            Some((name, value)) => (name.trim_end(), value.trim_start()),
            None if is_switch => (line, "true"),
            None => continue,
        };
        if !is_kept(name) {
            continue;
        }
        let Some(mut value) = cleaner.value(name, value) else {
            continue;
        };
        if !value.starts_with(['"', '\'']) {
            value.truncate(value.find([';', '#']).unwrap_or(value.len()));
        }
        // The last line of a key that was pasted in looks like a name with no value.
        if !value.trim_matches('=').is_empty() {
            copy += &format!("{name}={value}\n");
        }
    }
    copy
}

/// Cleans a `.yarnrc`, in which a space parts a name from its value.
pub(super) fn yarn(text: &str, cleaner: &mut Cleaner) -> String {
    let mut copy = String::new();
    for line in settings(text) {
        if let Some((name, value)) = line.split_once(char::is_whitespace)
            && is_kept(name)
            && let Some(value) = cleaner.value(name, value.trim_start())
        {
            copy += &format!("{name} {value}\n");
        }
    }
    copy
}

/// Cleans the file that `go env -w` writes.
pub(super) fn go(text: &str, cleaner: &mut Cleaner) -> String {
    let mut copy = String::new();
    for line in settings(text) {
        if let Some((name, value)) = line.split_once('=')
            && is_kept(name)
            && let Some(value) = cleaner.value(name, value)
        {
            copy += &format!("{name}={value}\n");
        }
    }
    copy
}

/// Cleans a `pip.conf`. A line that is indented further than a setting continues its value.
pub(super) fn pip(text: &str, cleaner: &mut Cleaner) -> Option<String> {
    let mut copy = String::new();
    let mut lines = text.lines().filter(|line| !is_blank(line)).peekable();
    while let Some(line) = lines.next() {
        let content = without_comment(line);
        if let Some(section) = content.strip_prefix('[') {
            let (section, _) = section.split_once(']')?;
            copy += &format!("[{section}]\n");
            continue;
        }

        let (name, first) = content.split_once(['=', ':'])?;
        let name = name.trim_end();
        let mut values = vec![first.trim_start()];
        while let Some(next) = lines.next_if(|next| indent(next) > indent(line)) {
            values.push(without_comment(next));
        }
        if !is_kept(name) {
            continue;
        }

        let values: Vec<String> = values
            .iter()
            .filter(|value| !value.is_empty())
            .filter_map(|value| cleaner.value(name, value))
            .collect();
        if !values.is_empty() {
            copy += &format!("{name} = {}\n", values.join("\n    "));
        }
    }
    Some(copy)
}

/// Says whether a name is well formed, and is that of a setting which a command may see.
fn is_kept(name: &str) -> bool {
    let name = name.trim_matches(['"', '\'']);
    let is_well_formed = !name.is_empty()
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-_.@:[]".contains(letter));
    // The name of a scope is anybody's choice. Names with a registry's address, which have slashes,
    // are all about signing in.
    let is_scope = name.starts_with('@') && name.ends_with(":registry");
    is_well_formed && (is_scope || !is_private_name(name))
}

/// Returns the lines that hold a setting, without their comments.
fn settings(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter(|line| !is_blank(line))
        .map(without_comment)
}

fn is_blank(line: &str) -> bool {
    let line = line.trim_start();
    line.is_empty() || line.starts_with(['#', ';'])
}

/// Cuts a line at a `#` or `;` that follows a space and is not in double quotes.
fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    let mut follows_space = false;
    for (index, letter) in line.char_indices() {
        match letter {
            '"' => is_quoted = !is_quoted,
            '#' | ';' if follows_space && !is_quoted => return line[..index].trim(),
            _ => {}
        }
        follows_space = letter.is_whitespace();
    }
    line.trim()
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
