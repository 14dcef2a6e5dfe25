//! Calls the JSON API of the host that is running on a data directory.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use api::{Call, Envelope};
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use crate::data_dir::DataDir;

const TIMEOUT: Duration = Duration::from_secs(60);

/// The answer to a call, and where it came from.
pub struct Reply<C: Call> {
    /// The host's address on this machine.
    pub host_url: String,
    pub answer: C::Answer,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("No host is running on {}. Start one with `countersign`.", .0.display())]
    NoHost(PathBuf),
    #[error("The host on {} does not answer. If it is starting, try again", .data_dir.display())]
    NoAnswer {
        data_dir: PathBuf,
        source: Box<dyn Error + Send + Sync>,
    },
    /// The host was reached, and said no.
    #[error("{0}")]
    Refused(String),
    /// The HTTP client could not be set up.
    #[error(transparent)]
    Client(reqwest::Error),
    /// The request cannot be written as JSON, or the answer is not what the call declares.
    #[error(transparent)]
    Json(serde_json::Error),
}

impl CallError {
    /// Says whether the same call may succeed a moment later, as it does once a host has started.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::NoHost(_) | Self::NoAnswer { .. } | Self::Client(_) => true,
            Self::Refused(_) | Self::Json(_) => false,
        }
    }

    fn no_answer(data_dir: &DataDir, cause: impl Error + Send + Sync + 'static) -> Self {
        Self::NoAnswer {
            data_dir: data_dir.path().to_owned(),
            source: Box::new(cause),
        }
    }
}

/// Makes one call to the host that holds `data_dir`.
pub async fn call<C: Call>(data_dir: &DataDir, body: &Envelope<C>) -> Result<Reply<C>, CallError> {
    let body = serde_json::to_vec(body).map_err(CallError::Json)?;

    // With no host, the port may be anyone's by now, and must not be sent the token.
    if !data_dir.is_locked() {
        return Err(CallError::NoHost(data_dir.path().to_owned()));
    }
    let address = data_dir
        .host_address()
        .map_err(|error| CallError::no_answer(data_dir, error))?;

    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(TIMEOUT)
        .build()
        .map_err(CallError::Client)?;
    let response = client
        .post(format!("{}/api/{}", address.url, C::NAME))
        .bearer_auth(address.token)
        .header(CONTENT_TYPE, "application/json")
        .body(body)
        .send()
        .await
        .map_err(|error| CallError::no_answer(data_dir, error))?;

    let status = response.status();
    let json: Value = response
        .json()
        .await
        .map_err(|error| CallError::no_answer(data_dir, error))?;
    if !status.is_success() {
        return Err(refusal(json));
    }
    Ok(Reply {
        host_url: address.url,
        answer: serde_json::from_value(json).map_err(CallError::Json)?,
    })
}

fn refusal(json: Value) -> CallError {
    match serde_json::from_value::<api::Error>(json) {
        Ok(error) => CallError::Refused(error.message),
        Err(_) => CallError::Refused("The host refused.".to_owned()),
    }
}
