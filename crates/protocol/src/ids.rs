//! Checks ids that come from outside, once, where they come in.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::{Reason, Refusal};

const ID_BYTES: RangeInclusive<usize> = 1..=128;

/// The name of a session. It is safe in a URL, a storage key and a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SessionId(String);

impl SessionId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SessionId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        if !ID_BYTES.contains(&text.len()) || !text.chars().all(is_allowed) {
            return Err(Refusal::new(
                Reason::Invalid,
                "A session id is 1 to 128 letters, digits, hyphens or underscores.",
            ));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The name of a command, by which the host makes sure that a repeat has no second effect.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CommandId(String);

impl CommandId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for CommandId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        if !ID_BYTES.contains(&text.len()) || text.contains(char::is_control) {
            return Err(Refusal::new(
                Reason::Invalid,
                "A request id is 1 to 128 bytes of text, with no control characters.",
            ));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for CommandId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_id_cannot_be_a_path() {
        assert_eq!("a1-B_".parse::<SessionId>().unwrap().as_str(), "a1-B_");

        for text in ["", "../x", "a/b", "a b", &"x".repeat(129)] {
            let refusal = text.parse::<SessionId>().unwrap_err();
            assert_eq!(refusal.reason(), Reason::Invalid, "{text}");
        }
    }
}
