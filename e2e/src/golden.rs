//! Goldens: ARIA snapshots as text files, with times, ports and paths normalised.

use std::sync::LazyLock;
use std::time::Duration;

use playwright_rs::Locator;
use regex::Regex;
use similar::TextDiff;

use crate::{Mode, eventually, in_repository, mode};

static VARIABLE: LazyLock<[(Regex, &str); 10]> = LazyLock::new(|| {
    let machine = format!(
        r"\b{}\b",
        regex::escape(&rustix::system::uname().nodename().to_string_lossy())
    );
    let rules = [
        (machine.as_str(), "[host]"),
        (r"127\.0\.0\.1:\d{5}", "[address]"),
        (r"(?m)\n *- text: \d+ s$| \d+ s\b", ""),
        (r"/\S+/shop\b", "[workspace]"),
        (r"(\w{3} \d+, \d{4}, )?\b\d{1,2}:\d\d\b(\s[AP]M)?", "[time]"),
        (r"\d+%", "[percent]"),
        (r"\b\d{1,3}(,\d{3})+\b", "[count]"),
        (r"[0-9a-f]{32}", "[id]"),
        (r"countersign/[0-9a-f]{10}\b", "[branch]"),
        // Whether it shows depends on the fonts' sizes.
        (r#"\n *- button "Jump to latest""#, ""),
    ];
    rules.map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), replacement))
});

pub(crate) async fn snapshot(region: &Locator) -> String {
    let snapshot = region.aria_snapshot(None).await.unwrap();
    VARIABLE
        .iter()
        .fold(snapshot, |text, (pattern, replacement)| {
            pattern.replace_all(&text, *replacement).into_owned()
        })
        + "\n"
}

/// Waits until the region matches its golden.
pub(crate) async fn check(name: &str, region: &Locator) {
    let path = in_repository(&format!("e2e/goldens/{name}.yml"));
    if mode() != Mode::Replay {
        // There is no golden to wait for, so the page has to come to rest.
        let mut last = String::new();
        while std::mem::replace(&mut last, snapshot(region).await) != last {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        return std::fs::write(path, last).unwrap();
    }
    let golden = std::fs::read_to_string(&path)
        .unwrap_or_else(|_| panic!("The golden {name} is missing. Run `cargo xtask refresh`."));
    eventually(async || match snapshot(region).await {
        actual if actual == golden => Ok(()),
        actual => Err(TextDiff::from_lines(&golden, &actual)
            .unified_diff()
            .header(name, "the page")
            .to_string()),
    })
    .await;
}
