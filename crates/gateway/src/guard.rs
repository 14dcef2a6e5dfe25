//! Keeps other sites' pages out. Any page can send requests to loopback, and DNS rebinding can make them same-origin.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};

type Names = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// Refuses a request whose Host is not listed, or that comes from a page of another origin. `is_listed` gets the name
/// in lower case. Any port will do, so that an SSH tunnel works.
pub fn only_from(
    is_listed: impl Fn(&str) -> bool + Send + Sync + 'static,
    router: Router,
) -> Router {
    router.layer(from_fn_with_state(Arc::new(is_listed) as Names, guard))
}

async fn guard(State(names): State<Names>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let text = |name: header::HeaderName| {
        headers
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    match check(
        &names,
        text(header::HOST).unwrap_or_default(),
        text(header::ORIGIN),
    ) {
        Ok(()) => next.run(request).await,
        Err(message) => {
            let body = format!(r#"{{"code":"unauthorized","message":"{message}"}}"#);
            (
                StatusCode::FORBIDDEN,
                [(header::CONTENT_TYPE, "application/json")],
                body,
            )
                .into_response()
        }
    }
}

fn check(names: &Names, host: &str, origin: Option<&str>) -> Result<(), &'static str> {
    let is_listed = |authority: Authority| names(&authority.host().to_ascii_lowercase());
    if host.contains('@') || !host.parse().is_ok_and(is_listed) {
        return Err("The Host header is not a name of this server. --public-url adds one.");
    }
    match origin.map(|origin| origin.split_once("://")) {
        None => Ok(()),
        Some(Some(("http" | "https", authority))) if authority.eq_ignore_ascii_case(host) => Ok(()),
        Some(_) => Err(
            "Requests from pages of other origins are refused. A proxy must pass the Host header on.",
        ),
    }
}
