//! Replacing secrets by masks, and masks by secrets.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

/// A shorter value could be in any text by chance.
const SHORTEST_BYTES: usize = 12;
const LONGEST_BYTES: usize = 16 << 10;
const NAME_CHARS: usize = 60;

static MASK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[masked-secret:[A-Za-z0-9_.-]+\]").expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Secret {
    /// What takes its place.
    mask: String,
    pub value: String,
}

impl Secret {
    /// `None` if the value is too short to be masked.
    pub fn new(name: &str, value: &str) -> Option<Self> {
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || "_.-".contains(*c);
        let name: String = name.chars().filter(is_plain).take(NAME_CHARS).collect();
        let value = value.trim();
        let secret = Self {
            mask: format!("[masked-secret:{name}]"),
            value: value.to_owned(),
        };
        (SHORTEST_BYTES..=LONGEST_BYTES)
            .contains(&value.len())
            .then_some(secret)
    }
}

/// A set of secrets. It is cheap to clone, and the default one masks nothing.
#[derive(Clone, Default)]
pub struct Masks(Option<Arc<Known>>);

struct Known {
    secrets: Vec<Secret>,
    searcher: AhoCorasick,
}

impl Masks {
    /// Two values of one name get masks that differ, so that each can be put back.
    pub fn new(secrets: impl IntoIterator<Item = Secret>) -> Self {
        let mut values = HashSet::new();
        let mut masks = HashSet::new();
        let mut distinct = Vec::new();
        for Secret { mask, value } in secrets
            .into_iter()
            .filter(|secret| values.insert(secret.value.clone()))
        {
            let numbered = (2..).map(|number| format!("{}-{number}]", mask.trim_end_matches(']')));
            let free = [mask.clone()]
                .into_iter()
                .chain(numbered)
                .find(|mask| masks.insert(mask.clone()));
            distinct.extend(free.map(|mask| Secret { mask, value }));
        }
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(distinct.iter().map(|secret| &secret.value))
            .expect("the values are few and short");
        Self((!distinct.is_empty()).then(|| {
            Arc::new(Known {
                secrets: distinct,
                searcher,
            })
        }))
    }

    fn secrets(&self) -> &[Secret] {
        self.0.as_ref().map_or(&[], |known| &known.secrets)
    }

    pub fn apply(&self, text: &str) -> String {
        let Some(known) = &self.0 else {
            return text.to_owned();
        };
        let masks: Vec<&str> = known
            .secrets
            .iter()
            .map(|secret| secret.mask.as_str())
            .collect();
        known.searcher.replace_all(text, &masks)
    }

    /// The values that are in these bytes.
    pub fn found_in<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = &'a str> {
        self.0.iter().flat_map(move |known| {
            known
                .searcher
                .find_iter(bytes)
                .map(|found| known.secrets[found.pattern()].value.as_str())
        })
    }

    /// Puts back those secrets that the file `old` holds, in a text that the model wrote for that file. Any other mask
    /// would be written in a secret's place, so it is the error, unless the file has it as it is.
    pub fn unmask(&self, text: &str, old: &str) -> Result<String, String> {
        let mut result = String::new();
        let mut copied = 0;
        for mask in MASK.find_iter(text) {
            let secret = self
                .secrets()
                .iter()
                .find(|secret| secret.mask == mask.as_str() && old.contains(&secret.value));
            let value = match secret {
                Some(secret) => &secret.value,
                None if old.contains(mask.as_str()) => mask.as_str(),
                None => return Err(mask.as_str().to_owned()),
            };
            result += &text[copied..mask.start()];
            result += value;
            copied = mask.end();
        }
        Ok(result + &text[copied..])
    }
}

/// The first mask in a text, whether or not its secret is still known.
pub fn first_mask(text: &str) -> Option<&str> {
    MASK.find(text).map(|mask| mask.as_str())
}

/// Where the masks in a text are.
pub fn mask_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    MASK.find_iter(text).map(|mask| mask.range())
}

/// Masks bytes that come in pieces, any of which may end in the middle of a secret.
#[derive(Default)]
pub struct MaskingStream {
    masks: Masks,
    /// These bytes are the start of a secret, if the rest of it follows.
    held_back: Vec<u8>,
}

impl MaskingStream {
    pub fn new(masks: Masks) -> Self {
        Self {
            masks,
            held_back: Vec::new(),
        }
    }

    /// Gives the bytes that can be shown by now.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut pending = std::mem::take(&mut self.held_back);
        pending.extend(bytes);
        let undecided = self.start_of_unfinished_secret(&pending);
        self.mask_up_to(pending, undecided)
    }

    /// Gives the rest, once no more will come.
    pub fn finish(&mut self) -> Vec<u8> {
        let pending = std::mem::take(&mut self.held_back);
        let end = pending.len();
        self.mask_up_to(pending, end)
    }

    fn start_of_unfinished_secret(&self, bytes: &[u8]) -> usize {
        let start = |secret: &Secret| {
            let value = secret.value.as_bytes();
            (bytes.len().saturating_sub(value.len() - 1)..bytes.len())
                .find(|start| value.starts_with(&bytes[*start..]))
        };
        self.masks
            .secrets()
            .iter()
            .filter_map(start)
            .min()
            .unwrap_or(bytes.len())
    }

    fn mask_up_to(&mut self, bytes: Vec<u8>, end: usize) -> Vec<u8> {
        let Some(known) = &self.masks.0 else {
            return bytes;
        };
        let mut shown = Vec::new();
        let mut copied = 0;
        for found in known
            .searcher
            .find_iter(&bytes)
            .take_while(|found| found.start() < end)
        {
            shown.extend(&bytes[copied..found.start()]);
            shown.extend(known.secrets[found.pattern()].mask.bytes());
            copied = found.end();
        }
        let end = end.max(copied);
        shown.extend(&bytes[copied..end]);
        self.held_back = bytes[end..].to_vec();
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masks() -> Masks {
        let secrets = [
            ("A", "0123456789abcdef"),
            ("A", "fedcba9876543210"),
            ("LONG", "0123456789abcdef-more"),
            ("B", "short"),
        ];
        Masks::new(
            secrets
                .into_iter()
                .filter_map(|(name, value)| Secret::new(name, value)),
        )
    }

    #[test]
    fn a_secret_is_masked_wherever_the_pieces_are_cut() {
        let text = "a 0123456789abcdef, 0123456789abcdef-more 短 fedcba9876543210 short 01234";
        let masked = "a [masked-secret:A], [masked-secret:LONG] 短 [masked-secret:A-2] short 01234";
        assert_eq!(masks().apply(text), masked);
        for size in 1..text.len() {
            let mut stream = MaskingStream::new(masks());
            let mut shown: Vec<u8> = text
                .as_bytes()
                .chunks(size)
                .flat_map(|piece| stream.push(piece))
                .collect();
            shown.extend(stream.finish());
            assert_eq!(
                String::from_utf8(shown).unwrap(),
                masked,
                "in pieces of {size}"
            );
        }
    }

    #[test]
    fn a_mask_becomes_its_secret_only_in_the_file_that_holds_it() {
        let old = "A=0123456789abcdef\n";
        assert_eq!(
            masks().unmask("A=[masked-secret:A]\nB=1\n", old).unwrap(),
            "A=0123456789abcdef\nB=1\n"
        );
        assert_eq!(
            masks().unmask("A=[masked-secret:A-2]", old),
            Err("[masked-secret:A-2]".to_owned())
        );
        assert_eq!(
            masks().unmask("[masked-secret:GONE]", ""),
            Err("[masked-secret:GONE]".to_owned())
        );
        assert!(
            masks()
                .unmask("See [masked-secret:X].", "It reads [masked-secret:X].")
                .is_ok()
        );
    }
}
