//! Everything that Countersign says to a user, in English and in Chinese.
//!
//! Code names a text by its key, and gives it arguments:
//!
//! ```
//! use i18n::{Language, message};
//! # use countersign_i18n as i18n;
//!
//! let both = message!("common-pair", first = "One.", second = "Two.");
//! assert_eq!(both.to_string(), "One. Two.");
//! assert_eq!(both.translate(Language::Chinese), "One.Two.");
//! ```
//!
//! The texts are [Fluent](https://projectfluent.org) files in `locales/`. The host does not know
//! its reader's language, so it sends the [`Message`] itself and the app translates it.
//! `tests/catalogue.rs` checks every key and argument in the project against both languages.

mod catalogue;
mod message;

pub use catalogue::Language;
pub use message::{Argument, Message};
