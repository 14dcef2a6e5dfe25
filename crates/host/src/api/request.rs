//! Reading a call's body, and refusing one that is not right.

use std::str::FromStr;

use protocol::{Reason, Refusal, SessionId, shorten};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use session::State;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    session_id: String,
}

pub(super) fn not_right(cause: &str) -> Refusal {
    Refusal::new(
        Reason::Invalid,
        format!("The request is not right: {cause}."),
    )
}

pub(super) fn target(body: &[u8]) -> Result<SessionId, Refusal> {
    let Target { session_id } = parse(body)?;
    session_id.parse().map_err(|_| State::missing(&session_id))
}

pub(super) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    let invalid = |error: serde_json::Error| {
        format!(
            "The request's JSON is not right: {}.",
            shorten(&error.to_string(), 300)
        )
    };
    serde_json::from_slice(body).map_err(|error| Refusal::new(Reason::Invalid, invalid(error)))
}

/// The value that an optional field spells out, such as an effort. Without the field it is `usual`.
pub(super) fn named<T: FromStr<Err = &'static str>>(
    name: Option<&str>,
    usual: T,
) -> Result<T, Refusal> {
    name.map_or(Ok(usual), str::parse).map_err(not_right)
}
