//! A message that has not been put into a language yet.

use std::borrow::Cow;
use std::error::Error;
use std::{fmt, io};

use crate::catalogue::{self, Language};

// These are codes of the system's errors. The last is Linux's, and macOS does not use that number.
const NO_SUCH_FILE: i32 = 2;
const ACCESS_DENIED: i32 = 13;
const CONNECTION_REFUSED: i32 = 111;

/// Makes a [`Message`] from a key of the catalogue and its named arguments.
#[macro_export]
macro_rules! message {
    ($key:literal $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::Message::Keyed {
            key: ::std::borrow::Cow::Borrowed($key),
            arguments: ::std::vec![$((
                ::std::borrow::Cow::Borrowed(::std::stringify!($name)),
                $crate::Argument::from($value),
            )),*],
        }
    };
}

/// Something to tell a user. It displays in English, as logs, scripts and models read it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// Text that is the same in every language, such as a path or another program's words.
    Text(String),
    /// A text of the catalogue. [`message!`] makes one.
    Keyed {
        key: Cow<'static, str>,
        arguments: Vec<(Cow<'static, str>, Argument)>,
    },
}

/// A value that is put into a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A number, by which the catalogue can choose a plural.
    Number(i64),
    /// Plain text, or another message such as a cause.
    Message(Message),
}

impl Message {
    /// Puts the message into `language`. A key that the catalogue lacks is shown as it is.
    pub fn translate(&self, language: Language) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Keyed { key, .. } => {
                catalogue::format(self, language).unwrap_or_else(|| key.to_string())
            }
        }
    }

    /// Says whether the catalogue has every key of the message, and needs no argument that it
    /// lacks.
    pub fn is_in_catalogue(&self) -> bool {
        catalogue::format(self, Language::English).is_some()
    }

    /// Returns the message that `error` is, or that an [`io::Error`] holds. Most other errors are
    /// plain text.
    pub fn from_error(error: &(dyn Error + 'static)) -> Self {
        if let Some(message) = error.downcast_ref::<Self>() {
            return message.clone();
        }
        let Some(error) = error.downcast_ref::<io::Error>() else {
            return Self::Text(error.to_string());
        };
        if let Some(inner) = error.get_ref() {
            return Self::from_error(inner);
        }
        // The system speaks English, so its commonest errors have texts of ours.
        match error.raw_os_error() {
            Some(NO_SUCH_FILE) => message!("common-no-such-file"),
            Some(ACCESS_DENIED) => message!("common-permission-denied"),
            Some(CONNECTION_REFUSED) => message!("common-connection-refused"),
            _ => Self::Text(error.to_string()),
        }
    }

    /// Changes all plain text in the message, however deep it is.
    ///
    /// Masking or shortening must be done with this, since the arguments are sent along with the
    /// English.
    #[must_use]
    pub fn map_text(self, change: &dyn Fn(&str) -> String) -> Self {
        match self {
            Self::Text(text) => Self::Text(change(&text)),
            Self::Keyed { key, arguments } => {
                let arguments = arguments
                    .into_iter()
                    .map(|(name, argument)| match argument {
                        Argument::Message(message) => (name, message.map_text(change).into()),
                        Argument::Number(_) => (name, argument),
                    })
                    .collect();
                Self::Keyed { key, arguments }
            }
        }
    }

    /// Puts sentences one after another. No sentences make an empty text.
    pub fn join(sentences: impl IntoIterator<Item = Self>) -> Self {
        let mut first: Vec<Self> = sentences.into_iter().collect();
        if first.len() <= 1 {
            return first.pop().unwrap_or_default();
        }
        // Halving keeps the message shallow, and protobuf decoders refuse what is nested too
        // deeply.
        let second = first.split_off(first.len() / 2);
        message!(
            "common-pair",
            first = Self::join(first),
            second = Self::join(second)
        )
    }
}

impl Default for Message {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.translate(Language::English))
    }
}

impl Error for Message {}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl<T: Into<Message>> From<T> for Argument {
    fn from(message: T) -> Self {
        Self::Message(message.into())
    }
}

macro_rules! number_arguments {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Argument {
            fn from(number: $integer) -> Self {
                Self::Number(i64::try_from(number).unwrap_or(i64::MAX))
            }
        }
    )*};
}

number_arguments!(i32, i64, u16, u32, u64, usize);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_stays_text_whatever_it_looks_like() {
        let message = message!("common-pair", first = "{ $second }", second = "<b>");
        assert_eq!(message.to_string(), "{ $second } <b>");
    }

    #[test]
    fn masking_reaches_the_text_of_a_cause() {
        let message = Message::join(["a key".into(), "b".into(), "the key".into()]);
        let masked = message.map_text(&|text| text.replace("key", "***"));
        assert_eq!(masked.to_string(), "a *** b the ***");
    }

    #[test]
    fn a_common_system_error_keeps_its_english_and_has_chinese() {
        for code in [NO_SUCH_FILE, ACCESS_DENIED] {
            let error = io::Error::from_raw_os_error(code);
            let message = Message::from_error(&error);
            assert_eq!(message.to_string(), error.to_string());
            assert!(!message.translate(Language::Chinese).is_ascii());
        }
    }

    #[test]
    fn a_message_survives_inside_an_io_error() {
        let message = message!("common-pair", first = 1, second = 2);
        let error = io::Error::other(message.clone());
        assert_eq!(Message::from_error(&error), message);
        assert_eq!(Message::from_error(&io::Error::other("no")), "no".into());
    }
}
