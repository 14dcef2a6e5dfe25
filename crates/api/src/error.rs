//! The answer to a call that is refused.

use protocol::{Reason, Refusal};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a call was refused.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Error {
    pub code: ErrorCode,
    /// What failed, why, and what to do, in English.
    pub message: String,
}

/// The kind of a refusal. Codes are stable, so a script can branch on them.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum ErrorCode {
    /// The message says what is wrong with the request.
    Invalid,
    /// The token is missing or wrong, or the `Origin` or `Host` header is foreign.
    Unauthorized,
    /// There is no such call, session, plan, check, approval, question or device.
    NotFound,
    /// The plan, approval or question was decided, replaced or withdrawn first.
    AlreadySettled,
    /// A run is active, so there can be no rewind and no decision on a plan; or files have changed
    /// since the `basis` of a rewind.
    Busy,
    /// A message, its attachments, the body or the queue is over its limit.
    TooLarge,
    /// The host cannot write to its disk. Nothing was applied, and the same `requestId` may be
    /// tried again.
    Storage,
    /// A model or a host that the call needs cannot be used.
    Unavailable,
}

impl ErrorCode {
    /// Returns the HTTP status that the host answers with.
    pub fn status(self) -> u16 {
        match self {
            Self::Invalid | Self::Unavailable => 400,
            Self::Unauthorized => 401,
            Self::NotFound => 404,
            Self::AlreadySettled | Self::Busy => 409,
            Self::TooLarge => 413,
            Self::Storage => 507,
        }
    }
}

impl From<Reason> for ErrorCode {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Unspecified
            | Reason::Invalid
            | Reason::EmptyMessage
            | Reason::Version
            | Reason::AttachmentType => Self::Invalid,
            Reason::Unauthorized | Reason::UnknownDevice | Reason::BadLink | Reason::Forbidden => {
                Self::Unauthorized
            }
            Reason::TooLarge | Reason::QueueFull | Reason::AttachmentSize => Self::TooLarge,
            Reason::NoSuchSession
            | Reason::NoSuchPlan
            | Reason::NoSuchAsk
            | Reason::ItemGone
            | Reason::RunEnded
            | Reason::NotFound => Self::NotFound,
            Reason::AlreadySettled => Self::AlreadySettled,
            Reason::Busy | Reason::Overloaded | Reason::StalePreview => Self::Busy,
            Reason::Storage => Self::Storage,
            Reason::Model | Reason::HostAway => Self::Unavailable,
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self {
            code: refusal.reason().into(),
            message: refusal.message,
        }
    }
}
