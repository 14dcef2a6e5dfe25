//! Keeps other sites' pages out. Any page can send requests to loopback, and DNS rebinding can
//! make those requests same-origin.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};

/// Says whether a name, in lower case, is one of this server's.
type IsListed = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// These texts go into JSON as they are, so they must hold no quote and no backslash.
#[derive(Debug, thiserror::Error)]
enum GuardError {
    #[error("The Host header is not a name of this server. --public-url adds one.")]
    UnknownHost,
    #[error(
        "Requests from pages of other origins are refused. A proxy must pass the Host header on."
    )]
    OtherOrigin,
}

/// Makes `router` refuse a request whose Host is not listed, or that comes from a page of another
/// origin.
///
/// `is_listed` gets the name in lower case. Any port will do, so that an SSH tunnel works.
pub fn only_from(
    is_listed: impl Fn(&str) -> bool + Send + Sync + 'static,
    router: Router,
) -> Router {
    let is_listed: IsListed = Arc::new(is_listed);
    router.layer(from_fn_with_state(is_listed, guard))
}

async fn guard(State(is_listed): State<IsListed>, request: Request, next: Next) -> Response {
    if let Err(error) = check(&is_listed, request.headers()) {
        let headers = [(header::CONTENT_TYPE, "application/json")];
        let body = format!(r#"{{"code":"unauthorized","message":"{error}"}}"#);
        return (StatusCode::FORBIDDEN, headers, body).into_response();
    }
    next.run(request).await
}

fn check(is_listed: &IsListed, headers: &HeaderMap) -> Result<(), GuardError> {
    let host = header_text(headers, header::HOST).unwrap_or_default();
    let authority: Authority = host.parse().map_err(|_| GuardError::UnknownHost)?;
    if host.contains('@') || !is_listed(&authority.host().to_ascii_lowercase()) {
        return Err(GuardError::UnknownHost);
    }

    // Scripts and a browser's own navigations name no origin.
    let Some(origin) = header_text(headers, header::ORIGIN) else {
        return Ok(());
    };
    match origin.split_once("://") {
        Some(("http" | "https", origin_host)) if origin_host.eq_ignore_ascii_case(host) => Ok(()),
        _ => Err(GuardError::OtherOrigin),
    }
}

/// Returns a header's value. One that is not text counts as empty, and not as absent.
fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let value = headers.get(name)?;
    Some(value.to_str().unwrap_or_default())
}
