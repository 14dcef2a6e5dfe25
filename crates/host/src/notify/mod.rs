//! Tells the user that a session needs them or has ended: by Web Push to each device, and by a webhook.

mod push;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use protocol::{Notice, SessionSummary, shorten};
use reqwest::{RequestBuilder, StatusCode, Url};
use session::attention::{Delivery, delivery};
use tokio::time::sleep;
use wording::say;

use crate::host::Host;
use crate::now;

const HOLD: Duration = Duration::from_secs(5);
/// The waits between tries, in seconds.
const RETRIES: [u64; 4] = [2, 15, 60, 300];

#[derive(Clone, Default)]
pub struct Notifier {
    /// Origins that may be sent pushes though they are private or not HTTPS.
    pub push_services: Vec<Url>,
    pub webhook: Option<Url>,
    /// The webhook gets the session's title.
    pub webhook_titles: bool,
}

/// A notice, with the session as it was then.
struct News {
    notice: Notice,
    session: SessionSummary,
}

impl Host {
    pub(crate) fn notify(self: &Arc<Self>, notice: Notice, session: SessionSummary) {
        let devices = self.devices.borrow();
        if self.notifier.webhook.is_some() || devices.iter().any(|paired| paired.push.is_some()) {
            let host = self.clone();
            tokio::spawn(async move { host.deliver_news(News { notice, session }).await });
        }
    }

    async fn deliver_news(&self, news: News) {
        let (raised_at, mut is_held) = (now(), false);
        loop {
            match delivery(
                &self.presence.watchers(&news.session.session_id),
                raised_at,
                now(),
            ) {
                Delivery::Skip => return,
                Delivery::Send if is_held && self.is_outdated(&news).await => return,
                Delivery::Send => break,
                Delivery::Hold => is_held = true,
            }
            sleep(HOLD).await;
        }
        let devices = self.devices.borrow().clone();
        tokio::join!(
            join_all(devices.iter().map(|paired| self.push(paired, &news))),
            self.call_webhook(&news)
        );
    }

    async fn is_outdated(&self, news: &News) -> bool {
        let current = self.store.summary(news.session.session_id.clone()).await;
        current.is_ok_and(|current| {
            current.is_none_or(|current| current.changed_at != news.session.changed_at)
        })
    }

    /// Tries again after a failure that may pass, unless the session has moved on. An error has the status, if any.
    async fn post_until_taken<F: Future<Output = Result<RequestBuilder, String>>>(
        &self,
        news: &News,
        request: impl Fn() -> F,
    ) -> Result<(), (Option<StatusCode>, String)> {
        let mut waits = RETRIES.into_iter();
        loop {
            // A URL here is a secret, so no error may quote it.
            let sent = async {
                request()
                    .await?
                    .send()
                    .await
                    .map_err(|error| format!("{:#}.", anyhow::Error::from(error.without_url())))
            };
            let (status, error) = match sent.await.map(|response| response.status()) {
                Ok(status) if status.is_success() => return Ok(()),
                Ok(status) => (Some(status), say!("The service answered {status}.")),
                Err(error) => (None, shorten(&error, 300)),
            };
            let may_pass = status.is_none_or(|status| {
                status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
            });
            let Some(wait) = waits.next().filter(|_| may_pass) else {
                return Err((status, error));
            };
            sleep(Duration::from_secs(wait)).await;
            if self.is_outdated(news).await {
                return Err((status, error));
            }
        }
    }
}

fn in_english(notice: Notice) -> &'static str {
    match notice {
        Notice::Plan => "A plan needs your approval",
        Notice::Question => "A question needs your answer",
        Notice::Approval => "An action needs your approval",
        Notice::Finished => "The agent has finished",
        Notice::Failed => "The run failed",
    }
}
