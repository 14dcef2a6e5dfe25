//! Counts what a gateway does, and serves the counts in Prometheus's text format.
//! They name no host and no address.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use protocol::Reason;

use crate::lock;
use crate::relay::Relay;

#[derive(Default)]
pub(crate) struct Metrics {
    browsers: AtomicUsize,
    frames: AtomicUsize,
    frame_bytes: AtomicUsize,
    /// The number of refusals with each of the JSON API's codes.
    refusals: Mutex<BTreeMap<&'static str, usize>>,
}

/// Keeps one browser counted until it is dropped.
pub(crate) struct CountedBrowser<'a>(&'a Metrics);

impl Drop for CountedBrowser<'_> {
    fn drop(&mut self) {
        self.0.browsers.fetch_sub(1, Relaxed);
    }
}

impl Metrics {
    pub fn count_browser(&self) -> CountedBrowser<'_> {
        self.browsers.fetch_add(1, Relaxed);
        CountedBrowser(self)
    }

    pub fn count_frame(&self, sealed: &[u8]) {
        self.frames.fetch_add(1, Relaxed);
        self.frame_bytes.fetch_add(sealed.len(), Relaxed);
    }

    pub fn count_refusal(&self, reason: Reason) {
        *lock(&self.refusals).entry(reason.code()).or_default() += 1;
    }
}

pub(crate) async fn serve(State(relay): State<Relay>) -> impl IntoResponse {
    let headers = [(header::CONTENT_TYPE, "text/plain; version=0.0.4")];
    (headers, render(&relay))
}

fn render(relay: &Relay) -> String {
    let metrics = &relay.state.metrics;
    let mut page = Page::default();

    page.describe("hosts", "Hosts that are attached here.");
    page.sample("hosts", relay.host_count());

    page.describe("browsers", "Browser connections that are routed here.");
    page.sample("browsers", metrics.browsers.load(Relaxed));

    page.describe("frames_total", "Sealed frames to and from browsers.");
    page.sample("frames_total", metrics.frames.load(Relaxed));

    page.describe("frame_bytes_total", "Their size.");
    page.sample("frame_bytes_total", metrics.frame_bytes.load(Relaxed));

    page.describe(
        "refusals_total",
        "Connections that were refused or cut off.",
    );
    for (code, count) in lock(&metrics.refusals).iter() {
        page.sample(&format!("refusals_total{{code=\"{code}\"}}"), *count);
    }

    page.describe("nats_connected", "Whether NATS can be reached.");
    if let Some(cluster) = &relay.state.cluster {
        page.sample("nats_connected", cluster.is_connected().into());
    }

    page.text
}

#[derive(Default)]
struct Page {
    text: String,
}

impl Page {
    /// Starts a metric. By Prometheus's convention, a counter's name ends in `_total`.
    fn describe(&mut self, name: &str, help: &str) {
        let kind = if name.ends_with("_total") {
            "counter"
        } else {
            "gauge"
        };
        self.text += &format!("# HELP countersign_{name} {help}\n");
        self.text += &format!("# TYPE countersign_{name} {kind}\n");
    }

    fn sample(&mut self, name_and_labels: &str, value: usize) {
        self.text += &format!("countersign_{name_and_labels} {value}\n");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Settings;

    #[tokio::test]
    async fn the_counts_are_printed_in_prometheus_text_format() {
        let relay = Relay::new(Settings::default()).await.unwrap();
        let metrics = &relay.state.metrics;
        let _connected = metrics.count_browser();
        drop(metrics.count_browser());
        metrics.count_frame(b"abc");
        metrics.count_refusal(Reason::Overloaded);

        let expected = "\
# HELP countersign_hosts Hosts that are attached here.
# TYPE countersign_hosts gauge
countersign_hosts 0
# HELP countersign_browsers Browser connections that are routed here.
# TYPE countersign_browsers gauge
countersign_browsers 1
# HELP countersign_frames_total Sealed frames to and from browsers.
# TYPE countersign_frames_total counter
countersign_frames_total 1
# HELP countersign_frame_bytes_total Their size.
# TYPE countersign_frame_bytes_total counter
countersign_frame_bytes_total 3
# HELP countersign_refusals_total Connections that were refused or cut off.
# TYPE countersign_refusals_total counter
countersign_refusals_total{code=\"busy\"} 1
# HELP countersign_nats_connected Whether NATS can be reached.
# TYPE countersign_nats_connected gauge
";
        assert_eq!(render(&relay), expected);
    }
}
