//! A slash command's text: its front matter, and the places for its arguments.

use protocol::limits::MESSAGE_BYTES;

/// The front matter and the body.
fn split(text: &str) -> (&str, &str) {
    let text = text.trim();
    let parts = text
        .split_once('\n')
        .filter(|(first, _)| first.trim() == "---")
        .and_then(|_| text[3..].split_once("\n---"));
    parts.map_or(("", text), |(front, body)| (front, body.trim()))
}

pub(super) fn body(text: &str) -> &str {
    split(text).1
}

/// Front matter is often not valid YAML, as in `argument-hint: [a] [b]`, so only this one key is looked for.
pub(super) fn description(text: &str) -> String {
    let (front, body) = split(text);
    let key = |line: &str| {
        line.split_once(':')
            .is_some_and(|(key, _)| key.trim().eq_ignore_ascii_case("description"))
    };
    let mut lines = front.lines().skip_while(|line| !key(line));
    let Some((_, first)) = lines.next().and_then(|line| line.split_once(':')) else {
        return body
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches('#')
            .trim()
            .to_owned();
    };
    let lines = [first.trim().trim_start_matches(['>', '|', '-'])]
        .into_iter()
        .chain(lines.take_while(|line| line.starts_with([' ', '\t'])));
    lines
        .flat_map(str::split_whitespace)
        .collect::<Vec<&str>>()
        .join(" ")
        .trim_matches(['"', '\''])
        .to_owned()
}

/// `$ARGUMENTS` is all of them and `$1` to `$9` each word. Arguments that have no place go at the end.
pub(super) fn fill(template: &str, arguments: &str) -> Option<String> {
    let words: Vec<&str> = arguments.split_whitespace().take(9).collect();
    let mut pieces = template.split('$');
    let (mut text, mut are_placed) = (pieces.next()?.to_owned(), arguments.is_empty());
    for piece in pieces {
        let digits = piece.bytes().take_while(u8::is_ascii_digit).count();
        let word = piece[..digits]
            .parse::<usize>()
            .ok()
            .and_then(|number| words.get(number.checked_sub(1)?));
        let placed = piece
            .strip_prefix("ARGUMENTS")
            .map(|rest| [arguments, rest])
            .or(word.map(|word| [*word, &piece[digits..]]));
        are_placed |= placed.is_some();
        text.extend(placed.unwrap_or(["$", piece]));
        if text.len() > MESSAGE_BYTES {
            return None;
        }
    }
    Some(if are_placed {
        text
    } else {
        format!("{text}\n\n{arguments}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_take_their_places_once() {
        for (template, arguments, text) in [
            ("Fix $1 in $2: $ARGUMENTS", "$2 b", "Fix $2 in b: $2 b"),
            (
                "It costs $10 or $5, in $HOME.",
                "now",
                "It costs $10 or $5, in $HOME.\n\nnow",
            ),
            ("Review $ARGUMENTS.", "", "Review ."),
        ] {
            assert_eq!(fill(template, arguments).unwrap(), text);
        }
        assert_eq!(
            fill(&"$ARGUMENTS".repeat(20_000), &"a".repeat(100_000)),
            None
        );
    }
}
