//! Completing the word at the caret: `@` for a file, and `/` at the start for a command.

use protocol::SlashCommand;

const SHOWN: usize = 8;

/// With what has been typed after the sign.
#[derive(Clone, Debug, PartialEq)]
pub enum Completion {
    File(String),
    Command(String),
}

impl Completion {
    pub fn at(before_caret: &str) -> Option<Self> {
        let word = before_caret.rsplit(char::is_whitespace).next()?;
        if let Some(name) = word
            .strip_prefix('/')
            .filter(|name| word == before_caret && !name.contains('/'))
        {
            return Some(Self::Command(name.to_owned()));
        }
        // Chinese has no space before it, and a mail address has a letter.
        let (start, _) = word
            .match_indices('@')
            .find(|(at, _)| !word[..*at].ends_with(|c: char| c.is_ascii_alphanumeric()))?;
        Some(Self::File(word[start + 1..].to_owned()))
    }

    /// What takes the place of the word, and the word's length in UTF-16 units.
    pub fn replacement(&self, choice: &str) -> (String, u32) {
        let (text, typed) = match self {
            Self::File(typed) if choice.contains(char::is_whitespace) => {
                (format!("@\"{choice}\" "), typed)
            }
            Self::File(typed) => (format!("@{choice} "), typed),
            Self::Command(typed) => (format!("/{choice} "), typed),
        };
        (text, typed.encode_utf16().count() as u32 + 1)
    }
}

/// Those whose names have `typed` in them. The very name comes first, and then those that start with it.
pub fn fitting(commands: &[SlashCommand], typed: &str) -> Vec<SlashCommand> {
    let (typed, mut found) = (typed.to_lowercase(), Vec::<SlashCommand>::new());
    let ranks: [&dyn Fn(&str) -> bool; 3] = [
        &|name| name == typed,
        &|name| name.starts_with(&typed),
        &|name| name.contains(&typed),
    ];
    for fits in ranks {
        for command in commands.iter().filter(|command| fits(&command.name)) {
            if found.len() < SHOWN && found.iter().all(|known| known.name != command.name) {
                found.push(command.clone());
            }
        }
    }
    found
}

/// Whether each typed word starts a word of a name, as in a search of messages.
pub fn has_words(name: &str, typed: &str) -> bool {
    let name = name.to_lowercase();
    let starts_a_word = |word: &str| {
        name.match_indices(word).any(|(at, _)| {
            !word.is_ascii() || !name[..at].ends_with(|c: char| c.is_ascii_alphanumeric())
        })
    };
    typed.to_lowercase().split_whitespace().all(starts_a_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_by_the_starts_of_its_words() {
        assert!(
            has_words("Share or export", "EXP sh")
                && has_words("给API加限流", "限流 api")
                && has_words("Any", "")
        );
        assert!(!has_words("Share or export", "port"));
    }

    #[test]
    fn only_a_sign_that_starts_a_word_completes() {
        let (file, command) = (
            |typed: &str| Some(Completion::File(typed.into())),
            |typed: &str| Some(Completion::Command(typed.into())),
        );
        for (before, expected) in [
            ("see @", file("")),
            ("看看@src/@types", file("src/@types")),
            ("/re", command("re")),
            ("a@b.test", None),
            ("@a ", None),
            ("a /re", None),
            ("/usr/bin", None),
        ] {
            assert_eq!(Completion::at(before), expected, "{before}");
        }
        assert_eq!(
            Completion::File("😀".into()).replacement("a b"),
            ("@\"a b\" ".to_owned(), 3)
        );
    }
}
