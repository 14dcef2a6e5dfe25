//! Why a request failed, in words for the user, and whether to try it again.

use std::error::Error;
use std::time::Duration;

use protocol::{ModelSettings, shorten};
use rig_core::ProviderError;

const ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A provider that asks for a longer wait than this is not retried: the session pauses.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const DETAIL_CHARS: usize = 600;

pub(crate) struct Failure {
    pub message: String,
    is_transient: bool,
    retry_after: Option<Duration>,
}

impl Failure {
    pub fn fatal(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_transient: false, retry_after: None }
    }

    pub fn new(error: &ProviderError, settings: &ModelSettings) -> Self {
        let url = &settings.base_url;
        let detail = shorten(&mask(&detail(error), &settings.api_key), DETAIL_CHARS);
        let message = match (error.provider_response_status().map(|status| status.as_u16()), error) {
            (Some(status @ (401 | 403)), _) => {
                format!("{url} refused the API key (HTTP {status}). Check the key. {detail}")
            }
            (Some(404), _) => {
                format!("{url} answered HTTP 404. Check the base URL, the API and the model's name. {detail}")
            }
            (Some(status @ 300..), _) => format!("{url} answered HTTP {status}. {detail}"),
            (_, ProviderError::Http(_)) => format!("The model at {url} could not be reached: {detail}"),
            (_, ProviderError::Truncated) => format!("The reply from {url} broke off before its end."),
            _ => format!("The model at {url} failed: {detail}"),
        };
        let is_out_of_quota = error.provider_response_body().is_some_and(|body| body.contains("insufficient_quota"));
        let header = error.provider_response_headers().and_then(|headers| headers.get("retry-after"));
        Self {
            message: message.trim_end().to_owned(),
            is_transient: error.is_retryable() && !is_out_of_quota,
            retry_after: header.and_then(|value| value.to_str().ok()?.parse().ok()).map(Duration::from_secs),
        }
    }

    /// How long to wait before trying again, after `attempt` (from 0) failed. `None` means give up.
    pub fn wait(&self, attempt: u32) -> Option<Duration> {
        let backoff = || (FIRST_WAIT * (1 << attempt)).mul_f64(1.0 + fastrand::f64() / 2.0);
        let wait = self.retry_after.unwrap_or_else(backoff);
        (self.is_transient && attempt + 1 < ATTEMPTS && wait <= LONGEST_WAIT).then_some(wait)
    }
}

/// The provider's own message, else the deepest cause.
fn detail(error: &ProviderError) -> String {
    let json = error.provider_response_json().ok().flatten().unwrap_or_default();
    let message =
        [&json["error"]["message"], &json["message"], &json["error"]].into_iter().find_map(|value| value.as_str());
    if let Some(message) = message.or(error.provider_response_body()) {
        return message.to_owned();
    }
    let top: &dyn Error = match error {
        ProviderError::Http(transport) => transport.as_ref(),
        other => other,
    };
    std::iter::successors(Some(top), |error| (*error).source()).last().unwrap_or(top).to_string()
}

/// Some servers quote the key that they refuse. Placeholders such as "x" are not worth hiding.
fn mask(text: &str, key: &str) -> String {
    if key.len() < 8 { text.to_owned() } else { text.replace(key, "[key]") }
}
