//! Passes a request on to a real provider, and makes a reply for a fixture from its answer.

use serde_json::Value;

use crate::fixture::Reply;
use crate::wire::Api;

/// A recorded reply expects at most this many characters of its request.
const EXPECTED_CHARACTERS: usize = 60;

/// The reply keeps no header, and of the request only the start of one text, so no key reaches the
/// fixture.
pub(crate) async fn record_reply(api: Api, url: &str, request: &Value) -> Reply {
    let key =
        std::env::var("COUNTERSIGN_API_KEY").unwrap_or_else(|_| "no-key-was-given".to_owned());
    let post = reqwest::Client::new().post(url).json(request);
    let post = match api {
        Api::Messages => post
            .header("x-api-key", &key)
            .header("anthropic-version", "2023-06-01"),
        Api::Chat | Api::Responses => post.bearer_auth(&key),
    };

    let response = post.send().await.unwrap().error_for_status().unwrap();
    let body = response.text().await.unwrap().replace(&key, "[key]");
    let events = body
        .lines()
        .filter_map(|line| line.strip_prefix("data:"))
        .filter_map(|data| serde_json::from_str(data).ok())
        .collect();

    Reply {
        expects: expected_text(api, request),
        events,
        ..Reply::default()
    }
}

/// Returns the start of the request's longest new text. It stops before any path, since the
/// workspace's is different in every run.
fn expected_text(api: Api, request: &Value) -> String {
    let texts = api.new_texts(request);
    let longest = texts.into_iter().max_by_key(|text| text.len());
    longest
        .unwrap_or_default()
        .chars()
        .take_while(|character| *character != '/')
        .take(EXPECTED_CHARACTERS)
        .collect()
}
