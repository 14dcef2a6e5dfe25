//! Reads times from a page and from the host's process.

use std::time::Duration;

use countersign_e2e::{Host, Tab};
use playwright_rs::protocol::{CDPSession, TracingStopOptions};
use serde_json::{Value, json};

/// The unit of `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

pub struct Probe {
    pub tab: Tab,
    devtools: CDPSession,
}

impl Probe {
    /// Each later load of the page notes the first frame in which `is_ready`, a JavaScript expression, is true.
    pub async fn attach(tab: Tab, is_ready: &str) -> Self {
        // A trace would be paid for by the page.
        tab.context
            .tracing()
            .await
            .unwrap()
            .stop(TracingStopOptions::default())
            .await
            .unwrap();
        let look = format!(
            "const look = () => ({is_ready}) ? resolve(performance.now()) : requestAnimationFrame(look)"
        );
        tab.page
            .add_init_script(&format!(
                "window.readyAt = new Promise((resolve) => {{ {look}; look() }})"
            ))
            .await
            .unwrap();
        tab.holds("!!navigator.serviceWorker.controller").await;
        let probe = Self {
            devtools: tab.context.new_cdp_session(&tab.page).await.unwrap(),
            tab,
        };
        probe
            .send("Performance.enable", json!({"timeDomain": "threadTicks"}))
            .await;
        probe
    }

    pub async fn send(&self, method: &str, parameters: Value) -> Value {
        self.devtools.send(method, Some(parameters)).await.unwrap()
    }

    pub async fn leave(&self) {
        self.tab.page.goto("about:blank", None).await.unwrap();
    }

    /// From the start of the navigation until the page is ready. The app comes from the service worker's cache.
    pub async fn open(&self, session_id: &str) -> Duration {
        self.tab.goto(&format!("/session/{session_id}")).await;
        Duration::from_secs_f64(self.tab.evaluate("readyAt").await.as_f64().unwrap() / 1000.0)
    }

    /// Waits without polling, which would be counted as the page's work.
    pub async fn streamed(&self, word: &str) {
        let has_word = format!(
            "changes.some(({{ target }}) => target.textContent.slice(-200).includes({word:?}))"
        );
        let observer = format!(
            "new MutationObserver((changes, self) => {has_word} && (self.disconnect(), resolve(true)))"
        );
        let observe = format!(
            "{observer}.observe(document.querySelector('.transcript'), {{ childList: true, subtree: true }})"
        );
        self.tab
            .evaluate(&format!("new Promise((resolve) => {observe})"))
            .await;
    }

    /// The processor time of the page's main thread so far.
    pub async fn page_time(&self) -> Duration {
        let answer = self.send("Performance.getMetrics", json!({})).await;
        let metrics = answer.get("result").unwrap_or(&answer)["metrics"]
            .as_array()
            .unwrap();
        let tasks = metrics
            .iter()
            .find(|metric| metric["name"] == "TaskDuration")
            .unwrap();
        Duration::from_secs_f64(tasks["value"].as_f64().unwrap())
    }
}

/// The processor time of all the host's threads so far.
pub fn host_time(host: &Host) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", host.pid())).unwrap();
    let fields = stat.rsplit(')').next().unwrap().split_whitespace();
    TICK * fields
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<u32>().unwrap())
        .sum::<u32>()
}

/// An expression for [`Probe::attach`].
pub fn shows(word: &str) -> String {
    format!("document.querySelector('.transcript')?.textContent.includes({word:?})")
}
