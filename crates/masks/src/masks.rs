//! Replaces secrets by masks, and masks by secrets.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

/// A shorter value is not masked, because it could be in any text by chance.
const MIN_SECRET_BYTES: usize = 12;
const MAX_SECRET_BYTES: usize = 16 << 10;
const MAX_NAME_CHARS: usize = 60;

static MASK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[masked-secret:[A-Za-z0-9_.-]+\]").expect("the pattern is valid")
});

/// A value that must not be shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Secret {
    /// The text that takes the value's place.
    pub(crate) mask: String,
    pub value: String,
}

impl Secret {
    /// Makes a secret whose mask has this name. Returns `None` if the value is too short or too
    /// long to be masked.
    pub fn new(name: &str, value: &str) -> Option<Self> {
        let value = value.trim();
        if !(MIN_SECRET_BYTES..=MAX_SECRET_BYTES).contains(&value.len()) {
            return None;
        }
        let name: String = name
            .chars()
            .filter(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(*letter))
            .take(MAX_NAME_CHARS)
            .collect();
        Some(Self {
            mask: format!("[masked-secret:{name}]"),
            value: value.to_owned(),
        })
    }
}

/// A set of secrets. It is cheap to clone, and the default one masks nothing.
#[derive(Clone, Default)]
pub struct Masks(Option<Arc<SecretSet>>);

/// At least one secret, and what finds them all in one pass.
struct SecretSet {
    secrets: Vec<Secret>,
    /// Its patterns are the secrets' values, in the same order.
    searcher: AhoCorasick,
}

/// A mask that stands for a secret which the file does not hold.
#[derive(Debug, PartialEq, Eq)]
pub struct ForeignMask(pub String);

impl Masks {
    /// Makes a set of secrets. A value that is given twice keeps its first mask. Two values with
    /// one name get masks that differ, so that each can be put back.
    pub fn new(secrets: impl IntoIterator<Item = Secret>) -> Self {
        let mut used_values = HashSet::new();
        let mut used_masks = HashSet::new();
        let mut distinct = Vec::new();
        for Secret { mask, value } in secrets {
            if used_values.insert(value.clone()) {
                let mask = claim_mask(&mask, &mut used_masks);
                distinct.push(Secret { mask, value });
            }
        }
        if distinct.is_empty() {
            return Self::default();
        }

        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(distinct.iter().map(|secret| &secret.value))
            .expect("the values are few and short");
        Self(Some(Arc::new(SecretSet {
            secrets: distinct,
            searcher,
        })))
    }

    /// Replaces every secret in a text by its mask.
    pub fn apply(&self, text: &str) -> String {
        let Some(set) = &self.0 else {
            return text.to_owned();
        };
        let masks: Vec<&String> = set.secrets.iter().map(|secret| &secret.mask).collect();
        set.searcher.replace_all(text, &masks)
    }

    /// Masks a host's name. That is in lower case, whatever the case of a secret in it was.
    pub fn apply_to_domain(&self, domain: &str) -> String {
        let mut masked = domain.to_owned();
        for secret in self.0.iter().flat_map(|set| &set.secrets) {
            masked = masked.replace(&secret.value.to_lowercase(), &secret.mask);
        }
        masked
    }

    /// Returns the secret values that are in these bytes, once for each time that they occur.
    pub fn found_in<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = &'a str> {
        self.find(bytes).map(|(_, secret)| secret.value.as_str())
    }

    /// Puts secrets back into a text that the model wrote for a file, whose text so far is `old`.
    ///
    /// Only the secrets that `old` holds are put back, and a mask that `old` has as it is stays a
    /// mask. Any other mask would be written in a secret's place, so it is an error.
    pub fn unmask(&self, text: &str, old: &str) -> Result<String, ForeignMask> {
        let mut unmasked = String::new();
        let mut copied = 0;
        for found in MASK.find_iter(text) {
            let mask = found.as_str();
            let secret = self
                .secrets()
                .iter()
                .find(|secret| secret.mask == mask && old.contains(&secret.value));
            let replacement = match secret {
                Some(secret) => &secret.value,
                None if old.contains(mask) => mask,
                None => return Err(ForeignMask(mask.to_owned())),
            };
            unmasked.push_str(&text[copied..found.start()]);
            unmasked.push_str(replacement);
            copied = found.end();
        }
        unmasked.push_str(&text[copied..]);
        Ok(unmasked)
    }

    pub(crate) fn secrets(&self) -> &[Secret] {
        match &self.0 {
            Some(set) => &set.secrets,
            None => &[],
        }
    }

    /// Returns each secret that is in these bytes, with where it is.
    pub(crate) fn find<'a>(
        &'a self,
        bytes: &'a [u8],
    ) -> impl Iterator<Item = (Range<usize>, &'a Secret)> {
        self.0.iter().flat_map(move |set| {
            set.searcher
                .find_iter(bytes)
                .map(|found| (found.range(), &set.secrets[found.pattern()]))
        })
    }
}

/// Returns `wanted`, or that mask with a number if it is taken, and marks the result as used.
fn claim_mask(wanted: &str, used: &mut HashSet<String>) -> String {
    let mut mask = wanted.to_owned();
    let mut number = 1;
    while used.contains(&mask) {
        number += 1;
        mask = format!("{}-{number}]", wanted.trim_end_matches(']'));
    }
    used.insert(mask.clone());
    mask
}

/// Returns the first mask in a text, whether or not its secret is still known.
pub fn first_mask(text: &str) -> Option<&str> {
    MASK.find(text).map(|mask| mask.as_str())
}

/// Returns where the masks in a text are.
pub fn mask_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    MASK.find_iter(text).map(|mask| mask.range())
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn example_masks() -> Masks {
        let secrets = [
            Secret::new("A", "0123456789abcdef"),
            Secret::new("A", "fedcba9876543210"),
            Secret::new("LONG", "0123456789abcdef-more"),
            Secret::new("B", "short"),
        ];
        Masks::new(secrets.into_iter().flatten())
    }

    #[test]
    fn a_mask_becomes_its_secret_only_in_the_file_that_holds_it() {
        let masks = example_masks();
        let old = "A=0123456789abcdef\n";

        assert_eq!(
            masks.unmask("A=[masked-secret:A]\nB=1\n", old).unwrap(),
            "A=0123456789abcdef\nB=1\n"
        );
        assert_eq!(
            masks.unmask("A=[masked-secret:A-2]", old).unwrap_err().0,
            "[masked-secret:A-2]"
        );
        assert_eq!(
            masks.unmask("[masked-secret:GONE]", "").unwrap_err().0,
            "[masked-secret:GONE]"
        );
    }

    #[test]
    fn a_mask_that_a_file_already_has_may_stay_in_it() {
        let unmasked =
            example_masks().unmask("See [masked-secret:X].", "It reads [masked-secret:X].");
        assert_eq!(unmasked.unwrap(), "See [masked-secret:X].");
    }
}
