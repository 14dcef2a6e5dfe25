//! The webhook. Its body is plain text, and its headers are those that ntfy reads.

use std::time::Duration;

use reqwest::header;

use super::{News, in_english};
use crate::host::Host;

const PATIENCE: Duration = Duration::from_secs(30);

impl Host {
    pub(super) async fn call_webhook(&self, news: &News) {
        let Some(url) = &self.notifier.webhook else {
            return;
        };
        let title = if self.notifier.webhook_titles {
            format!(": {}", news.session.title)
        } else {
            String::new()
        };
        let request = async || {
            let client = reqwest::Client::builder().timeout(PATIENCE);
            let client = if url.scheme() == "http" {
                client.tls_certs_only([])
            } else {
                client
            };
            let request = client
                .build()
                .map_err(|error| error.to_string())?
                .post(url.clone())
                .header("title", "Countersign");
            let request = request
                .header(header::CONTENT_TYPE, "text/plain; charset=utf-8")
                .body(format!("{}{title}", in_english(news.notice)));
            Ok(match &self.public_url {
                Some(base) => request.header(
                    "click",
                    format!("{base}/#/session/{}", news.session.session_id),
                ),
                None => request,
            })
        };
        if let Err((_, error)) = self.post_until_taken(news, request).await {
            tracing::error!("The webhook failed. {error}");
        }
    }
}
