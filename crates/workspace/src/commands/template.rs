//! The text of a slash command: its front matter, and the placeholders for its arguments.

use protocol::limits::MESSAGE_BYTES;

/// The placeholders for single words run from `$1` to `$9`.
const MAX_NUMBERED_ARGUMENTS: usize = 9;

/// A command's text, split into its two parts.
pub(super) struct Template<'a> {
    /// What stands between two lines of `---` at the start. It is empty if there are none.
    front_matter: &'a str,
    body: &'a str,
}

impl<'a> Template<'a> {
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim();
        if let Some((first_line, _)) = text.split_once('\n')
            && first_line.trim() == "---"
            && let Some(rest) = text.strip_prefix("---")
            && let Some((front_matter, body)) = rest.split_once("\n---")
        {
            return Self {
                front_matter,
                body: body.trim(),
            };
        }
        Self {
            front_matter: "",
            body: text,
        }
    }

    /// Says whether there is no text apart from the front matter.
    pub fn is_empty(&self) -> bool {
        self.body.is_empty()
    }

    /// Returns the description in the front matter, or else the first line of the body.
    pub fn description(&self) -> String {
        if let Some(description) = self.declared_description() {
            return description;
        }
        let first_line = self.body.lines().next().unwrap_or_default();
        first_line.trim_start_matches('#').trim().to_owned()
    }

    /// Front matter is often not valid YAML, as in `argument-hint: [a] [b]`, so this looks only for
    /// the one key.
    fn declared_description(&self) -> Option<String> {
        let mut lines = self.front_matter.lines();
        let (_, value) = lines
            .by_ref()
            .filter_map(|line| line.split_once(':'))
            .find(|(key, _)| key.trim().eq_ignore_ascii_case("description"))?;

        // A value may go on in indented lines, which YAML announces with `>`, `|`, `>-` or `|-`.
        let value = value.trim().trim_start_matches(['>', '|', '-']);
        let mut words: Vec<&str> = value.split_whitespace().collect();
        for line in lines.take_while(|line| line.starts_with([' ', '\t'])) {
            words.extend(line.split_whitespace());
        }
        Some(words.join(" ").trim_matches(['"', '\'']).to_owned())
    }

    /// Returns the body with the arguments in it, or `None` if that is too long for a message.
    ///
    /// `$ARGUMENTS` stands for all of the arguments, and `$1` to `$9` for each word of them. If the
    /// body has no placeholder for them, they go at its end.
    pub fn fill(&self, arguments: &str) -> Option<String> {
        let words: Vec<&str> = arguments
            .split_whitespace()
            .take(MAX_NUMBERED_ARGUMENTS)
            .collect();

        let mut pieces = self.body.split('$');
        let mut text = pieces.next()?.to_owned();
        let mut has_placeholder = false;
        for piece in pieces {
            if let Some((value, rest)) = read_placeholder(piece, arguments, &words) {
                has_placeholder = true;
                text.push_str(value);
                text.push_str(rest);
            } else {
                text.push('$');
                text.push_str(piece);
            }
            if text.len() > MESSAGE_BYTES {
                return None;
            }
        }

        if !has_placeholder && !arguments.is_empty() {
            text.push_str("\n\n");
            text.push_str(arguments);
        }
        Some(text)
    }
}

/// Reads the text after a `$`. If it starts with a placeholder, returns the placeholder's value and
/// the rest of the text.
fn read_placeholder<'a>(
    text: &'a str,
    arguments: &'a str,
    words: &[&'a str],
) -> Option<(&'a str, &'a str)> {
    if let Some(rest) = text.strip_prefix("ARGUMENTS") {
        return Some((arguments, rest));
    }
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let number: usize = digits.parse().ok()?;
    let word = words.get(number.checked_sub(1)?)?;
    Some((word, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(template: &str, arguments: &str) -> Option<String> {
        Template::parse(template).fill(arguments)
    }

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
    }

    #[test]
    fn a_text_that_outgrows_a_message_is_refused() {
        assert_eq!(
            fill(&"$ARGUMENTS".repeat(20_000), &"a".repeat(100_000)),
            None
        );
    }
}
