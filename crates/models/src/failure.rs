//! Why a request failed, in words for the user, and whether to try it again.

use std::error::Error;
use std::time::{Duration, SystemTime};

use i18n::{Message, message};
use protocol::{ModelSettings, shorten};
use rig_core::ProviderError;

use crate::lines::reply_too_long;

const MAX_ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_secs(1);

/// A provider that asks for a longer wait than this is not retried: the session pauses.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A wait of more than these seconds, which are about a month, is taken for a mistake.
const LONGEST_BELIEVED_SECONDS: f64 = 2_700_000.0;

const MAX_DETAIL_CHARS: usize = 600;

/// A key that is shorter than this is a placeholder such as "x", which is not worth hiding.
const SHORTEST_KEY: usize = 8;

/// Providers say one of these of a request that does not fit the window. They have no common code.
const OVERFLOW: [&str; 9] = [
    "prompt is too long",
    "maximum context length",
    "context_length_exceeded",
    "exceeds the available context size",
    "exceed_context_size",
    "exceeds the context window",
    "exceed context limit",
    "exceeds the maximum number of tokens",
    "greater than the context length",
];

/// Providers say one of these of an account that is used up, which waiting does not mend.
const NO_QUOTA: [&str; 4] = [
    "insufficient_quota",
    "credit balance is too low",
    "insufficient balance",
    "usage_limit_reached",
];

/// Servers have many words of their own for an ordinary end, so a finish reason counts as a failure
/// only if it has one of these.
const BAD_ENDINGS: [&str; 11] = [
    "abort",
    "cancel",
    "error",
    "fail",
    "insufficient",
    "malformed",
    "missing",
    "overload",
    "timeout",
    "too_many",
    "unexpected",
];

/// A request that failed.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// What to tell the user. It never holds the API key.
    pub message: Message,
    pub kind: FailureKind,
    /// How long the provider asks us to wait.
    retry_after: Option<Duration>,
}

/// What can be done about a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The same request would fail again.
    Permanent,
    /// The same request may work later.
    Transient,
    /// The request does not fit the context window.
    TooManyTokens,
    /// The request has too many bytes for the server, which says nothing about the window.
    TooManyBytes,
}

impl From<Message> for Failure {
    fn from(message: Message) -> Self {
        Self {
            message,
            kind: FailureKind::Permanent,
            retry_after: None,
        }
    }
}

impl From<&Failure> for Message {
    fn from(failure: &Failure) -> Self {
        failure.message.clone()
    }
}

impl From<Failure> for Message {
    fn from(failure: Failure) -> Self {
        failure.message
    }
}

impl Failure {
    /// Says whether a smaller request might work.
    pub fn is_overflow(&self) -> bool {
        matches!(
            self.kind,
            FailureKind::TooManyTokens | FailureKind::TooManyBytes
        )
    }

    /// Returns the time until a limit resets, if that is too long to wait for unasked.
    pub fn resets_in(&self) -> Option<Duration> {
        self.retry_after.filter(|wait| *wait > LONGEST_WAIT)
    }

    pub(crate) fn new(error: &ProviderError, settings: &ModelSettings) -> Self {
        let detail = detail(error)
            .map_text(&|text| shorten(&mask(text, &settings.api_key), MAX_DETAIL_CHARS));
        let english = detail.to_string();

        // Our own limit on a line comes back from rig as text.
        if english.ends_with(&reply_too_long().to_string()) {
            return reply_too_long().into();
        }
        Self {
            message: describe(error, &settings.base_url, detail),
            kind: classify(error, &english),
            retry_after: retry_after(error),
        }
    }

    /// Makes the failure of a stream that ended as if all were well, but with a finish reason which
    /// says that it was not.
    pub(crate) fn bad_ending(reason: &str, settings: &ModelSettings) -> Self {
        let summary = message!("models-failed", url = &settings.base_url);
        let reason = shorten(&mask(reason, &settings.api_key), MAX_DETAIL_CHARS);
        Self {
            message: Message::join([summary, reason.into()]),
            kind: FailureKind::Transient,
            retry_after: None,
        }
    }

    /// Returns how long to wait after `attempt`, which counts from 0, or `None` to give up.
    pub(crate) fn wait_before_retry(&self, attempt: u32) -> Option<Duration> {
        if self.kind != FailureKind::Transient || attempt + 1 >= MAX_ATTEMPTS {
            return None;
        }
        let wait = self.retry_after.unwrap_or_else(|| backoff(attempt));
        if wait > LONGEST_WAIT {
            return None;
        }
        Some(wait)
    }
}

/// Says whether a finish reason that rig does not know means that the reply failed.
pub(crate) fn is_bad_ending(finish_reason: &str) -> bool {
    contains_any(&finish_reason.to_ascii_lowercase(), &BAD_ENDINGS)
}

/// Returns a wait that doubles with each attempt, and is up to half as long again by chance.
fn backoff(attempt: u32) -> Duration {
    let doubled = FIRST_WAIT * (1 << attempt);
    doubled.mul_f64(1.0 + fastrand::f64() / 2.0)
}

fn describe(error: &ProviderError, url: &str, detail: Message) -> Message {
    let summary = match (http_status(error), error) {
        (Some(status @ (401 | 403)), _) => {
            message!("models-key-refused", url = url, status = status)
        }
        (Some(404), _) => message!("models-not-found", url = url),
        (Some(status @ 300..400), _) => {
            return message!("models-redirected", url = url, status = status);
        }
        (Some(status @ 400..), _) => message!("models-http-error", url = url, status = status),
        (_, ProviderError::Http(_)) => message!("models-unreachable", url = url),
        (_, ProviderError::Truncated) => return message!("models-reply-broke-off", url = url),
        _ => message!("models-failed", url = url),
    };

    let detail = detail.map_text(&|text| text.trim_end().to_owned());
    if detail == Message::default() {
        return summary;
    }
    Message::join([summary, detail])
}

fn classify(error: &ProviderError, detail: &str) -> FailureKind {
    let body = error.provider_response_body().unwrap_or_default();
    let words = format!("{detail} {body}").to_lowercase();

    if contains_any(&words, &OVERFLOW) {
        FailureKind::TooManyTokens
    } else if words.contains("request_too_large") || http_status(error) == Some(413) {
        FailureKind::TooManyBytes
    } else if error.is_retryable() && !contains_any(&words, &NO_QUOTA) {
        FailureKind::Transient
    } else {
        FailureKind::Permanent
    }
}

fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

fn http_status(error: &ProviderError) -> Option<u16> {
    error
        .provider_response_status()
        .map(|status| status.as_u16())
}

fn header<'a>(error: &'a ProviderError, name: &str) -> Option<&'a str> {
    let value = error.provider_response_headers()?.get(name)?;
    Some(value.to_str().ok()?.trim())
}

/// Returns how long the provider asks us to wait, if that can be believed.
fn retry_after(error: &ProviderError) -> Option<Duration> {
    let seconds = requested_seconds(error)?;
    if !(0.0..LONGEST_BELIEVED_SECONDS).contains(&seconds) {
        return None;
    }
    Some(Duration::from_secs_f64(seconds))
}

/// Reads the wait from the most exact of the places that providers put it in.
fn requested_seconds(error: &ProviderError) -> Option<f64> {
    if let Some(value) = header(error, "retry-after-ms")
        && let Ok(milliseconds) = value.parse::<f64>()
    {
        return Some(milliseconds / 1000.0);
    }

    if let Some(value) = header(error, "retry-after") {
        if let Ok(seconds) = value.parse() {
            return Some(seconds);
        }
        if let Ok(date) = httpdate::parse_http_date(value) {
            let wait = date.duration_since(SystemTime::now()).unwrap_or_default();
            return Some(wait.as_secs_f64());
        }
    }

    let body = error.provider_response_json().ok().flatten()?;
    body["error"]["resets_in_seconds"].as_f64()
}

/// Returns the provider's own message, or else the deepest cause of the error.
fn detail(error: &ProviderError) -> Message {
    let json = error
        .provider_response_json()
        .ok()
        .flatten()
        .unwrap_or_default();
    let places = [&json["error"]["message"], &json["message"], &json["error"]];
    let in_json = places.into_iter().find_map(|value| value.as_str());
    if let Some(text) = in_json.or(error.provider_response_body()) {
        return text.into();
    }

    let mut cause: &(dyn Error + 'static) = match error {
        ProviderError::Http(transport) => transport.as_ref(),
        other => other,
    };
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    Message::from_error(cause)
}

/// Hides the key, which some servers quote when they refuse it.
fn mask(text: &str, key: &str) -> String {
    if key.len() < SHORTEST_KEY {
        return text.to_owned();
    }
    text.replace(key, "[key]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_in_a_finish_reason_is_masked() {
        let settings = ModelSettings {
            api_key: "sk-0123456789abcdef".to_owned(),
            ..ModelSettings::default()
        };
        let failure = Failure::bad_ending("error: bad key sk-0123456789abcdef", &settings);
        assert!(failure.to_string().ends_with("error: bad key [key]"));
    }
}
