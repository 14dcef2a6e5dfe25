//! Why a request failed, in words for the user, and whether to try it again.

use std::error::Error;
use std::time::{Duration, SystemTime};

use protocol::{ModelSettings, shorten};
use rig_core::ProviderError;
use wording::say;

use crate::lines::too_long;

const ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_secs(1);
/// A provider that asks for a longer wait than this is not retried: the session pauses.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const DETAIL_CHARS: usize = 600;
/// Providers have no common code for these.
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
const NO_QUOTA: [&str; 4] = [
    "insufficient_quota",
    "credit balance is too low",
    "insufficient balance",
    "usage_limit_reached",
];

/// Servers have many words of their own for an ordinary end, so a finish reason counts as a failure only if it has one of these.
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

#[derive(Debug, Default)]
pub struct Failure {
    /// Worded for the user.
    pub message: String,
    /// The request does not fit the context window.
    pub is_overflow: bool,
    /// It has too many bytes, which says nothing about the window.
    pub is_bulky: bool,
    is_transient: bool,
    retry_after: Option<Duration>,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self {
            message,
            ..Self::default()
        }
    }
}

impl Failure {
    /// How long until a limit resets, if that is too long to wait for unasked.
    pub fn resets_in(&self) -> Option<Duration> {
        self.retry_after.filter(|wait| *wait > LONGEST_WAIT)
    }

    pub(crate) fn new(error: &ProviderError, settings: &ModelSettings) -> Self {
        let url = &settings.base_url;
        let detail = shorten(&mask(&detail(error), &settings.api_key), DETAIL_CHARS);
        if detail.ends_with(too_long()) {
            return too_long().to_owned().into();
        }
        let message = match (
            error
                .provider_response_status()
                .map(|status| status.as_u16()),
            error,
        ) {
            (Some(status @ (401 | 403)), _) => {
                say!("{url} refused the API key (HTTP {status}). Check the key. {detail}")
            }
            (Some(404), _) => {
                say!(
                    "{url} answered HTTP 404. Check the base URL, the API and the model's name. {detail}"
                )
            }
            (Some(status @ 300..400), _) => {
                say!(
                    "{url} redirects to another server (HTTP {status}), which is sent nothing. Use that server's URL instead."
                )
            }
            (Some(status @ 400..), _) => say!("{url} answered HTTP {status}. {detail}"),
            (_, ProviderError::Http(_)) => {
                say!("The model at {url} could not be reached: {detail}")
            }
            (_, ProviderError::Truncated) => say!("The reply from {url} broke off before its end."),
            _ => say!("The model at {url} failed: {detail}"),
        };
        let words = format!(
            "{detail} {}",
            error.provider_response_body().unwrap_or_default()
        )
        .to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
        let is_too_large = says(&["request_too_large"])
            || error
                .provider_response_status()
                .is_some_and(|status| status == 413);
        let (is_overflow, is_bulky) = (
            is_too_large || says(&OVERFLOW),
            is_too_large && !says(&OVERFLOW),
        );
        let is_transient = error.is_retryable() && !says(&NO_QUOTA) && !is_overflow;
        Self {
            message: message.trim_end().to_owned(),
            is_overflow,
            is_bulky,
            is_transient,
            retry_after: retry_after(error),
        }
    }

    /// For a stream that ended as if all were well, but with a finish reason which says that it was not.
    pub(crate) fn broken_off(reason: &str, settings: &ModelSettings) -> Self {
        let (url, detail) = (&settings.base_url, shorten(reason, DETAIL_CHARS));
        Self {
            message: say!("The model at {url} failed: {detail}"),
            is_transient: true,
            ..Self::default()
        }
    }

    /// How long to wait before trying again, after `attempt` (from 0) failed. `None` means give up.
    pub(crate) fn wait(&self, attempt: u32) -> Option<Duration> {
        let backoff = || (FIRST_WAIT * (1 << attempt)).mul_f64(1.0 + fastrand::f64() / 2.0);
        let wait = self.retry_after.unwrap_or_else(backoff);
        (self.is_transient && attempt + 1 < ATTEMPTS && wait <= LONGEST_WAIT).then_some(wait)
    }
}

pub(crate) fn is_failure(finish_reason: &str) -> bool {
    let reason = finish_reason.to_ascii_lowercase();
    BAD_ENDINGS.iter().any(|word| reason.contains(word))
}

/// A wait of over a month is taken for a mistake.
fn retry_after(error: &ProviderError) -> Option<Duration> {
    let header = |name: &str| {
        Some(
            error
                .provider_response_headers()?
                .get(name)?
                .to_str()
                .ok()?
                .trim(),
        )
    };
    let seconds = || header("retry-after")?.parse::<f64>().ok();
    let milliseconds = || Some(header("retry-after-ms")?.parse::<f64>().ok()? / 1000.0);
    let until_date = || {
        Some(
            httpdate::parse_http_date(header("retry-after")?)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default()
                .as_secs_f64(),
        )
    };
    let in_body = || error.provider_response_json().ok()??["error"]["resets_in_seconds"].as_f64();
    let wait = milliseconds()
        .or_else(seconds)
        .or_else(until_date)
        .or_else(in_body);
    wait.filter(|wait| (0.0..2_700_000.0).contains(wait))
        .map(Duration::from_secs_f64)
}

/// The provider's own message, else the deepest cause.
fn detail(error: &ProviderError) -> String {
    let json = error
        .provider_response_json()
        .ok()
        .flatten()
        .unwrap_or_default();
    let message = [&json["error"]["message"], &json["message"], &json["error"]]
        .into_iter()
        .find_map(|value| value.as_str());
    if let Some(message) = message.or(error.provider_response_body()) {
        return message.to_owned();
    }
    let top: &dyn Error = match error {
        ProviderError::Http(transport) => transport.as_ref(),
        other => other,
    };
    std::iter::successors(Some(top), |error| (*error).source())
        .last()
        .unwrap_or(top)
        .to_string()
}

/// Some servers quote the key that they refuse. Placeholders such as "x" are not worth hiding.
fn mask(text: &str, key: &str) -> String {
    if key.len() < 8 {
        text.to_owned()
    } else {
        text.replace(key, "[key]")
    }
}
