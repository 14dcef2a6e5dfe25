//! Carries a refusal in an HTTP response, for a peer that is turned away before it has a
//! WebSocket. The body is the English, and a header holds the translation.

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost::Message as _;
use protocol::{Refusal, Translation};

const TRANSLATION_HEADER: &str = "countersign-translation";

pub(crate) fn response(status: StatusCode, refusal: Refusal) -> Response {
    let Some(translation) = refusal.message_translation else {
        return (status, refusal.message).into_response();
    };

    let encoded = BASE64_STANDARD.encode(translation.encode_to_vec());
    (status, [(TRANSLATION_HEADER, encoded)], refusal.message).into_response()
}

/// Returns the translation of a response's body, if its headers hold one.
pub(crate) fn translation_in(headers: &HeaderMap) -> Option<Translation> {
    let encoded = headers.get(TRANSLATION_HEADER)?;
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    Translation::decode(bytes.as_slice()).ok()
}
