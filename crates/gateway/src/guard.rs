//! Keeps other sites' pages out. Any page can send requests to loopback, and DNS rebinding can make them same-origin.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};

/// Refuses a request whose Host is not one of `names`, or that comes from a page of another origin.
/// Any port will do, so that an SSH tunnel works.
pub fn only_from(names: &[&str], router: Router) -> Router {
    let names: Arc<[String]> = names.iter().map(|name| name.to_string()).collect();
    router.layer(from_fn_with_state(names, guard))
}

async fn guard(State(names): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let text = |name: header::HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match check(&names, text(header::HOST).unwrap_or_default(), text(header::ORIGIN)) {
        Ok(()) => next.run(request).await,
        Err(message) => {
            let body = format!(r#"{{"code":"unauthorized","message":"{message}"}}"#);
            (StatusCode::FORBIDDEN, [(header::CONTENT_TYPE, "application/json")], body).into_response()
        }
    }
}

fn check(names: &[String], host: &str, origin: Option<&str>) -> Result<(), &'static str> {
    let is_listed = |authority: Authority| names.iter().any(|name| name.eq_ignore_ascii_case(authority.host()));
    if host.contains('@') || !host.parse().is_ok_and(is_listed) {
        return Err("The Host header is not a name of this server.");
    }
    match origin.map(|origin| origin.split_once("://")) {
        None => Ok(()),
        Some(Some(("http" | "https", authority))) if authority.eq_ignore_ascii_case(host) => Ok(()),
        Some(_) => Err("Requests from pages of other origins are refused."),
    }
}
