//! What a shared session shows, and what it never does.

use countersign_e2e::{Device, Host, Model, Reply, Scenario, TOKEN, eventually};
use serde_json::{Value, json};

use crate::{APPROVED, ASK, bash, contract};

const KEY: &str = "key-of-a-scripted-model";
const HOSTILE: &str = "<script>alert(1)</script> ![a](http://127.0.0.1:9/a.png) \
    [b](javascript:alert(1)) \u{1b}[2J\n```";

async fn export(host: &Host, id: &str, format: &str, redact: Option<bool>) -> String {
    let body = json!({"sessionId": id, "format": format, "redact": redact});
    host.call("session.export", body).await["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[tokio::test]
async fn tools_are_redacted_unless_asked_for_even_one_added_later_and_keys_are_masked_always() {
    let replies = [
        contract(),
        bash(
            APPROVED,
            &format!(
                "sed -i s/8080/9090/ src/server.rs; echo private-$((6 * 7)) {KEY} > private-name"
            ),
        )
        .calls("AddedLater", json!({"private-field": "private-argument"})),
        Reply::to("").says(&format!("Done with {TOKEN}.")),
    ];

    let model = Model::start(replies).await;
    let host = Host::start(model.flags()).await;
    let id = host
        .start_planning(&format!("{ASK}, as a token that is cut in a title: {KEY}"))
        .await;
    host.until(&id, "/status", "waiting").await;

    let body = json!({"sessionId": id, "text": "private-context", "source": "private-source"});
    host.call("session.inject", body).await;
    let body = json!({"sessionId": id, "kind": "execute", "amendments": "notice"});
    host.call("plan.decide", body).await;
    host.until(&id, "/status", "idle").await;

    for format in ["markdown", "json", "html"] {
        let usual = export(&host, &id, format, None).await;
        let whole = export(&host, &id, format, Some(false)).await;
        assert!(!usual.contains("private"), "{usual}");
        assert!(
            [
                "Move to port 9090",
                "Bash",
                "AddedLater",
                "Done with [key]."
            ]
            .iter()
            .all(|text| usual.contains(text)),
            "{usual}"
        );
        assert!(
            [
                "private-argument",
                "private-context",
                "There is no tool named",
                "private-name"
            ]
            .iter()
            .all(|text| whole.contains(text)),
            "{whole}"
        );
        assert!(
            [usual, whole]
                .iter()
                .all(|text| !text.contains("key-of-a") && !text.contains(TOKEN)),
            "{format}"
        );
    }

    let document: Value = serde_json::from_str(&export(&host, &id, "json", None).await).unwrap();
    let kinds: Vec<&str> = document["transcript"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["kind"].as_str().unwrap())
        .collect();
    assert_eq!(
        kinds,
        [
            "user",
            "plan",
            "context",
            "tool",
            "tool",
            "assistant",
            "tool",
            "report"
        ]
    );

    let body = json!({"sessionId": id, "format": "pdf"});
    assert_eq!(host.try_call("session.export", &body).await.status, 400);
}

#[tokio::test]
async fn the_preview_shows_what_opting_in_adds_and_the_downloaded_page_runs_and_fetches_nothing() {
    let replies = [
        bash("script", "echo '<i>out'put"),
        Reply::to("<i>output").says(HOSTILE),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, id) = scenario.begin(HOSTILE).await;
        scenario.host.until(&id, "/status", "idle").await;
        tab.pick("Session menu", "Share or export").await;
        tab.sees("Tool: Bash").await;
        tab.golden_of("export", "dialog").await;

        tab.click_selector("dialog .option").await;
        tab.sees("<i>output").await;

        let (sender, mut downloads) = tokio::sync::mpsc::unbounded_channel();
        let keep_download = move |download| {
            let _ = sender.send(download);
            std::future::ready(Ok(()))
        };
        tab.page.on_download(keep_download).await.unwrap();
        tab.click("Download").await;
        let download =
            eventually(async || downloads.try_recv().map_err(|error| error.to_string())).await;
        assert!(download.suggested_filename().ends_with(".html"));

        let page = std::fs::read_to_string(download.path().await.unwrap().unwrap()).unwrap();
        assert!(
            !page.contains('\u{1b}')
                && !export(&scenario.host, &id, "markdown", None)
                    .await
                    .contains('\u{1b}')
        );

        let device = Device {
            width: 320,
            ..Device::PHONE
        };
        let reader = scenario.new_browser(device).await;
        reader.page.set_content(&page, None).await.unwrap();
        reader.unfold("Bash").await;
        reader.golden("exported-page").await;
        assert_eq!(
            reader
                .evaluate(
                    "document.querySelectorAll('script, img, i, link, [href^=javascript]').length"
                )
                .await,
            json!(0)
        );
        crate::tour::audit(&reader, "exported-page").await;
    })
    .await;
}
