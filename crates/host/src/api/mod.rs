//! The JSON API: a thin adapter onto the commands that browsers send. `docs/api.md` is its reference.

mod calls;
mod contract;
mod decisions;
mod devices;
mod library;
mod prompt;
mod request;
mod setup;
mod view;

use std::sync::Arc;

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use protocol::{Reason, Refusal};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use crate::host::Host;

/// JSON may spend six bytes on each byte of a message.
const BODY_BYTES: usize = 8 << 20;

pub fn router(host: Arc<Host>) -> Router {
    Router::new()
        .route("/api/{*name}", any(respond))
        .with_state(host)
}

async fn respond(State(host): State<Arc<Host>>, request: Request) -> Response {
    match answer(&host, request).await {
        Ok(answer) => Json(answer).into_response(),
        Err(refusal) => {
            let code = refusal.reason().code();
            let status = match code {
                "unauthorized" => StatusCode::UNAUTHORIZED,
                "not_found" => StatusCode::NOT_FOUND,
                "already_settled" | "busy" => StatusCode::CONFLICT,
                "too_large" => StatusCode::PAYLOAD_TOO_LARGE,
                "storage" => StatusCode::INSUFFICIENT_STORAGE,
                _ => StatusCode::BAD_REQUEST,
            };
            (
                status,
                Json(json!({"code": code, "message": refusal.message})),
            )
                .into_response()
        }
    }
}

async fn answer(host: &Arc<Host>, request: Request) -> Result<Value, Refusal> {
    let (head, body) = request.into_parts();
    let authorization = head
        .headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = authorization
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, token)| token.trim());
    if !bool::from(token.as_bytes().ct_eq(host.api_token().as_bytes())) {
        let message = "Send \"Authorization: Bearer TOKEN\". The token is in host.json in the data directory.";
        return Err(Refusal::new(Reason::Unauthorized, message));
    }
    if head.method != Method::POST {
        return Err(Refusal::new(Reason::Invalid, "Every call is a POST."));
    }
    let too_large = |_| {
        Refusal::new(
            Reason::TooLarge,
            "The request is over 8 MB. A message holds up to 1 MB.",
        )
    };
    let body = to_bytes(body, BODY_BYTES).await.map_err(too_large)?;
    let json = Some(
        body.strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&body)
            .trim_ascii(),
    )
    .filter(|json| !json.is_empty());
    calls::call(
        host,
        head.uri.path().trim_start_matches("/api/"),
        json.unwrap_or(b"{}"),
    )
    .await
}
