//! Makes refusals, and gives the stable codes by which the JSON API reports them.

use std::fmt;

use i18n::Message;

use crate::{Reason, Refusal, Translation};

impl Refusal {
    /// Makes a refusal that carries `message` both in English and as a translation.
    pub fn new(reason: Reason, message: impl Into<Message>) -> Self {
        let message = message.into();
        Self {
            reason: reason.into(),
            message: message.to_string(),
            message_translation: Translation::of(&message),
        }
    }

    /// Returns what the refusal says, to translate it or to make it the cause in another message.
    pub fn to_message(&self) -> Message {
        Translation::to_message(&self.message, self.message_translation.as_ref())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

impl Reason {
    /// Returns the JSON API's code for this reason. Several reasons share each code.
    pub fn code(self) -> &'static str {
        match self {
            Self::Unspecified
            | Self::Invalid
            | Self::EmptyMessage
            | Self::Version
            | Self::AttachmentType => "invalid",
            Self::Unauthorized | Self::UnknownDevice | Self::BadLink | Self::Forbidden => {
                "unauthorized"
            }
            Self::TooLarge | Self::QueueFull | Self::AttachmentSize => "too_large",
            Self::NoSuchSession
            | Self::NoSuchPlan
            | Self::NoSuchAsk
            | Self::ItemGone
            | Self::RunEnded
            | Self::NotFound => "not_found",
            Self::AlreadySettled => "already_settled",
            Self::Busy | Self::Overloaded | Self::StalePreview => "busy",
            Self::Storage => "storage",
            Self::Model | Self::HostAway => "unavailable",
        }
    }
}
