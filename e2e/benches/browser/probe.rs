//! Reads times from a page.

use std::time::Duration;

use countersign_e2e::Tab;
use playwright_rs::protocol::{CDPSession, TracingStopOptions};
use serde_json::{Value, json};

/// A tab whose times can be read.
pub struct Probe {
    pub tab: Tab,
    devtools: CDPSession,
}

impl Probe {
    /// From now on, each load of the page notes the first frame in which the JavaScript expression
    /// `is_ready` is true.
    pub async fn attach(tab: Tab, is_ready: &str) -> Self {
        // The page would pay for a trace.
        let tracing = tab.context.tracing().await.unwrap();
        tracing.stop(TracingStopOptions::default()).await.unwrap();

        let note_when_ready = format!(
            "window.readyAt = new Promise((resolve) => {{
                const look = () =>
                    ({is_ready}) ? resolve(performance.now()) : requestAnimationFrame(look);
                look();
            }})"
        );
        tab.page.add_init_script(&note_when_ready).await.unwrap();
        tab.until_true("!!navigator.serviceWorker.controller").await;

        let devtools = tab.context.new_cdp_session(&tab.page).await.unwrap();
        let probe = Self { tab, devtools };
        probe
            .send("Performance.enable", json!({"timeDomain": "threadTicks"}))
            .await;
        probe
    }

    /// Sends a command of Chromium's DevTools protocol.
    pub async fn send(&self, method: &str, parameters: Value) -> Value {
        self.devtools.send(method, Some(parameters)).await.unwrap()
    }

    /// Leaves the app, so that the next opening loads it again.
    pub async fn leave(&self) {
        self.tab.page.goto("about:blank", None).await.unwrap();
    }

    /// Opens a session, and returns the time from the start of the navigation until the page was
    /// ready. The app comes from the service worker's cache.
    pub async fn time_opening(&self, session_id: &str) -> Duration {
        self.tab.goto(&format!("/session/{session_id}")).await;
        let milliseconds = self.tab.evaluate("readyAt").await.as_f64().unwrap();
        Duration::from_secs_f64(milliseconds / 1000.0)
    }

    /// Waits until a word has streamed into the transcript. It does not poll, because that would be
    /// counted as the page's work.
    pub async fn until_streamed(&self, word: &str) {
        let has_word = format!(
            "changes.some(({{ target }}) => target.textContent.slice(-200).includes({word:?}))"
        );
        let observer = format!(
            "new MutationObserver((changes, self) => {has_word} && \
             (self.disconnect(), resolve(true)))"
        );
        let observe = format!(
            "{observer}.observe(document.querySelector('.transcript'), {{ childList: true, \
             subtree: true }})"
        );
        self.tab
            .evaluate(&format!("new Promise((resolve) => {observe})"))
            .await;
    }

    /// Returns the processor time of the page's main thread so far.
    pub async fn page_time(&self) -> Duration {
        let answer = self.send("Performance.getMetrics", json!({})).await;
        let result = answer.get("result").unwrap_or(&answer);
        let metrics = result["metrics"].as_array().unwrap();
        let tasks = metrics
            .iter()
            .find(|metric| metric["name"] == "TaskDuration")
            .unwrap();
        Duration::from_secs_f64(tasks["value"].as_f64().unwrap())
    }
}

/// Returns an expression for [`Probe::attach`] that is true once the transcript has a word.
pub fn shows(word: &str) -> String {
    format!("document.querySelector('.transcript')?.textContent.includes({word:?})")
}
