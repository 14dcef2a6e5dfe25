//! Ids that come from outside, checked once at the edge.

use std::fmt;
use std::str::FromStr;

use crate::{Reason, Refusal};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $is_valid:expr, $rule:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Refusal;

            fn from_str(text: &str) -> Result<Self, Refusal> {
                if (1..=128).contains(&text.len()) && text.chars().all($is_valid) {
                    Ok(Self(text.to_owned()))
                } else {
                    Err(Refusal::new(Reason::Invalid, $rule))
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    };
}

id!(
    /// Names a session. Safe in a URL, a storage key and a file name.
    SessionId,
    |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_',
    "A session id is 1 to 128 letters, digits, hyphens or underscores."
);

id!(
    /// Names a command, so that a repeat has no second effect.
    CommandId,
    |c: char| !c.is_control(),
    "A request id is 1 to 128 bytes of text, with no control characters."
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_id_cannot_be_a_path() {
        assert_eq!("a1-B_".parse::<SessionId>().unwrap().as_str(), "a1-B_");
        for text in ["", "../x", "a/b", "a b", &"x".repeat(129)] {
            assert_eq!(
                text.parse::<SessionId>().unwrap_err().reason(),
                Reason::Invalid,
                "{text}"
            );
        }
    }
}
