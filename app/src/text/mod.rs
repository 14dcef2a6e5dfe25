//! Words in the user's language. The app's own texts are in `crates/i18n/locales/*/app.ftl`.
//!
//! Everything here tracks the language, so a closure in a view follows a change of it.

pub mod format;

use i18n::Message;
use protocol::{Reason, Refusal, Translation};

use crate::settings;

/// Gives the text of a key in the current language: `t!("page-of", page = 1, pages = 3)`.
macro_rules! t {
    ($($message:tt)*) => {
        $crate::text::translate(&::i18n::message!($($message)*))
    };
}

pub(crate) use t;

/// Puts a message into the current language.
pub fn translate(message: &Message) -> String {
    message.translate(settings::language())
}

/// Puts a text of the host's, which comes as English and its twin field, into the current language.
pub fn from_host(english: &str, translation: &Option<Translation>) -> String {
    translate(&Translation::to_message(english, translation.as_ref()))
}

/// Says why something was refused: in the app's words if it has any, and else in the host's.
pub fn explain(refusal: &Refusal) -> String {
    match refusal.reason() {
        Reason::EmptyMessage => t!("error-empty"),
        Reason::TooLarge => t!("error-too-large"),
        Reason::QueueFull => t!("error-queue-full"),
        Reason::NoSuchSession => t!("error-no-session"),
        Reason::NoSuchPlan => t!("error-no-plan"),
        Reason::NoSuchAsk => t!("error-no-ask"),
        Reason::ItemGone => t!("error-item-gone"),
        Reason::AlreadySettled => t!("error-settled"),
        Reason::Busy => t!("error-busy"),
        Reason::RunEnded => t!("error-run-ended"),
        Reason::StalePreview => t!("error-stale-preview"),
        Reason::Storage => t!("error-storage"),
        Reason::Forbidden => t!("error-forbidden"),
        Reason::BadLink => t!("error-bad-link"),
        Reason::UnknownDevice => t!("error-unknown-device"),
        Reason::AttachmentSize => t!("error-attachment-size"),
        Reason::AttachmentType => t!("error-attachment-type"),
        _ => translate(&refusal.to_message()),
    }
}
