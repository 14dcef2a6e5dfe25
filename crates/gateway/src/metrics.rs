//! Counts, in Prometheus's text format. They name no host and no address.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use protocol::Reason;

use crate::lock;
use crate::relay::Relay;

#[derive(Default)]
pub(crate) struct Metrics {
    /// Each browser holds a clone.
    browsers: Arc<()>,
    frames: AtomicUsize,
    bytes: AtomicUsize,
    refusals: Mutex<BTreeMap<&'static str, usize>>,
}

impl Metrics {
    pub fn count_browser(&self) -> Arc<()> {
        self.browsers.clone()
    }

    pub fn passed(&self, sealed: &[u8]) {
        self.frames.fetch_add(1, Relaxed);
        self.bytes.fetch_add(sealed.len(), Relaxed);
    }

    pub fn refused(&self, reason: Reason) {
        *lock(&self.refusals).entry(reason.code()).or_default() += 1;
    }
}

pub(crate) async fn serve(State(Relay(routes)): State<Relay>) -> impl IntoResponse {
    let family = |name: &str, help: &str, samples: Vec<(String, usize)>| {
        let kind = if name.ends_with("_total") {
            "counter"
        } else {
            "gauge"
        };
        let samples: String = samples
            .iter()
            .map(|(labels, value)| format!("countersign_{name}{labels} {value}\n"))
            .collect();
        format!("# HELP countersign_{name} {help}\n# TYPE countersign_{name} {kind}\n{samples}")
    };
    let (metrics, one) = (&routes.metrics, |value: usize| vec![(String::new(), value)]);
    let refusals = lock(&metrics.refusals)
        .iter()
        .map(|(code, count)| (format!("{{code=\"{code}\"}}"), *count))
        .collect();
    let nats = routes
        .cluster
        .iter()
        .flat_map(|cluster| one(cluster.is_connected().into()))
        .collect();
    let families = [
        family(
            "hosts",
            "Hosts that are attached here.",
            one(lock(&routes.homes).len()),
        ),
        family(
            "browsers",
            "Browser connections that are routed here.",
            one(Arc::strong_count(&metrics.browsers) - 1),
        ),
        family(
            "frames_total",
            "Sealed frames to and from browsers.",
            one(metrics.frames.load(Relaxed)),
        ),
        family(
            "frame_bytes_total",
            "Their size.",
            one(metrics.bytes.load(Relaxed)),
        ),
        family(
            "refusals_total",
            "Connections that were refused or cut off.",
            refusals,
        ),
        family("nats_connected", "Whether NATS can be reached.", nats),
    ];
    (
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
        families.concat(),
    )
}
