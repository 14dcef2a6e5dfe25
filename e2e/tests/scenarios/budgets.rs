//! The budgets that are counts. Those that are times belong to the benchmarks.

use countersign_e2e::{Device, Host, Reply, Scenario, last_word, long_reply};
use regex::Regex;

const WASM_BYTES: usize = 740_000;
/// A first load lasts until the app is signed in and its service worker has its files.
const FIRST_LOAD_BYTES: usize = 830_000;
const ELEMENTS: usize = 2500;
const OPENING_BYTES: usize = 60_000;
/// This is the budget for a reply of 60 KB, with the colours of its code.
const STREAM_BYTES: usize = 250_000;

fn assert_within_budget(what: &str, count: usize, budget: usize) {
    println!("{what}: {count} of {budget}");
    assert!(count <= budget, "{what}: {count}, which is over {budget}");
}

#[tokio::test]
async fn the_compressed_wasm_is_within_its_budget() {
    let host = Host::start(Vec::new()).await;
    let page = host
        .http
        .get(&host.url)
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    let path = Regex::new(r"/[\w-]+\.wasm")
        .unwrap()
        .find(&page)
        .unwrap()
        .as_str();
    let response = host
        .http
        .get(format!("{}{path}", host.url))
        .header("accept-encoding", "gzip, br")
        .send()
        .await
        .unwrap();

    assert_eq!(response.headers()["content-encoding"], "br");
    assert_within_budget(
        "Bytes of wasm",
        response.bytes().await.unwrap().len(),
        WASM_BYTES,
    );
}

#[tokio::test]
async fn a_first_load_a_long_session_and_a_long_reply_are_within_their_budgets() {
    let replies = [Reply::to("Write").says(&long_reply("stream", 100))];
    Scenario::run(replies, async |scenario| {
        let id = scenario.host.long_session(5000).await;
        scenario.follow_host();
        let tab = scenario.sign_in(Device::DESKTOP).await;
        tab.until_true("!!navigator.serviceWorker.controller").await;

        let loaded = tab.network.bytes();
        assert_within_budget("Bytes of a first load", loaded, FIRST_LOAD_BYTES);

        tab.goto(&format!("/session/{id}")).await;
        assert_within_budget(
            "Elements with 5,000 messages",
            tab.settled_elements().await,
            ELEMENTS,
        );
        let opened = tab.network.bytes();
        assert_within_budget("Bytes to open them", opened - loaded, OPENING_BYTES);

        tab.send("Write").await;
        tab.until_true(&format!(
            "document.body.textContent.includes('{}')",
            last_word("stream")
        ))
        .await;
        tab.until_true("!document.querySelector('.spinner')").await;

        tab.settled_elements().await;
        assert_within_budget(
            "Bytes of a streamed reply",
            tab.network.bytes() - opened,
            STREAM_BYTES,
        );
    })
    .await;
}
