//! Completes the word at the caret: `@` starts a file's name, and `/` at the start a command's.

use protocol::SlashCommand;

/// The most commands that are suggested at once.
const SUGGESTIONS: usize = 8;

/// What the word at the caret asks for. Each variant holds what has been typed after the sign.
#[derive(Clone, Debug, PartialEq)]
pub enum Completion {
    File(String),
    Command(String),
}

impl Completion {
    /// Returns what the draft's text before the caret asks to complete, if anything.
    pub fn at(before_caret: &str) -> Option<Self> {
        let word = before_caret.rsplit(char::is_whitespace).next()?;
        if word == before_caret
            && let Some(name) = word.strip_prefix('/')
            && !name.contains('/')
        {
            return Some(Self::Command(name.to_owned()));
        }

        // Chinese has no space before the sign, and a mail address has a letter there.
        let (sign, _) = word
            .match_indices('@')
            .find(|(offset, _)| !follows_letter(word, *offset))?;
        Some(Self::File(word[sign + 1..].to_owned()))
    }

    /// Returns the text that takes the place of the word, and the word's length in UTF-16 units.
    pub fn replacement(&self, choice: &str) -> (String, u32) {
        let text = match self {
            Self::File(_) if choice.contains(char::is_whitespace) => format!("@\"{choice}\" "),
            Self::File(_) => format!("@{choice} "),
            Self::Command(_) => format!("/{choice} "),
        };

        let (Self::File(typed) | Self::Command(typed)) = self;
        let length_with_sign = typed.encode_utf16().count() as u32 + 1;
        (text, length_with_sign)
    }
}

/// Returns the commands whose names have `typed` in them. That very name comes first, and then
/// the names that start with it.
pub fn matching_commands(commands: &[SlashCommand], typed: &str) -> Vec<SlashCommand> {
    let typed = typed.to_lowercase();
    let equal = commands.iter().filter(|command| command.name == typed);
    let starting = commands
        .iter()
        .filter(|command| command.name.starts_with(&typed));
    let containing = commands
        .iter()
        .filter(|command| command.name.contains(&typed));

    let mut found: Vec<SlashCommand> = Vec::new();
    for command in equal.chain(starting).chain(containing) {
        let is_new = found.iter().all(|known| known.name != command.name);
        if is_new && found.len() < SUGGESTIONS {
            found.push(command.clone());
        }
    }
    found
}

/// Says whether each typed word starts a word of `name`, as in a search of messages.
pub fn has_words(name: &str, typed: &str) -> bool {
    let name = name.to_lowercase();
    let typed = typed.to_lowercase();
    typed
        .split_whitespace()
        .all(|word| starts_a_word(&name, word))
}

fn starts_a_word(text: &str, word: &str) -> bool {
    // Chinese sets no words apart, so it matches anywhere.
    if !word.is_ascii() {
        return text.contains(word);
    }
    text.match_indices(word)
        .any(|(offset, _)| !follows_letter(text, offset))
}

/// Says whether an ASCII letter or digit stands just before this offset.
fn follows_letter(text: &str, offset: usize) -> bool {
    text[..offset].ends_with(|c: char| c.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_by_the_starts_of_its_words() {
        assert!(has_words("Share or export", "EXP sh"));
        assert!(has_words("给API加限流", "限流 api"));
        assert!(has_words("Any", ""));
        assert!(!has_words("Share or export", "port"));
    }

    #[test]
    fn only_a_sign_that_starts_a_word_completes() {
        for (before_caret, expected) in [
            ("see @", Some(Completion::File("".into()))),
            (
                "看看@src/@types",
                Some(Completion::File("src/@types".into())),
            ),
            ("/re", Some(Completion::Command("re".into()))),
            ("a@b.test", None),
            ("@a ", None),
            ("a /re", None),
            ("/usr/bin", None),
        ] {
            assert_eq!(Completion::at(before_caret), expected, "{before_caret}");
        }
    }

    #[test]
    fn a_path_with_a_space_is_quoted_and_the_typed_word_is_measured_in_utf16() {
        let (text, length) = Completion::File("😀".into()).replacement("a b");

        assert_eq!(text, "@\"a b\" ");
        assert_eq!(length, 3);
    }
}
