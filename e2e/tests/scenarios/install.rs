//! The installed app: opening with no network, and updating.

use countersign_e2e::{Fault, Reply, Scenario, Tab, eventually, in_repository, require};
use serde_json::json;

const IS_CONTROLLED: &str = "!!navigator.serviceWorker.controller";

/// Counts the copies of the service worker's script that the host has sent.
fn update_checks_answered(tab: &Tab) -> usize {
    let mut count = 0;
    for bytes in tab.network.recordings() {
        count += String::from_utf8_lossy(&bytes)
            .matches("const VERSION = ")
            .count();
    }
    count
}

/// Has the host serve a changed copy of the app from its next start on.
async fn stage_next_version(scenario: &mut Scenario, tab: &Tab) {
    let folder = scenario.host.home().join("next");
    std::fs::create_dir(&folder).unwrap();
    let paths = tab
        .evaluate(
            "caches.keys().then(([name]) => caches.open(name)).then((cache) => cache.keys())\
                 .then((all) => all.map((request) => new URL(request.url).pathname))",
        )
        .await;

    for path in paths.as_array().unwrap() {
        let path = path.as_str().unwrap();
        let bytes = scenario
            .host
            .http
            .get(format!("{}{path}", scenario.host.url))
            .send()
            .await
            .unwrap()
            .bytes()
            .await
            .unwrap();
        let mark: &[u8] = if path == "/index.html" {
            b"<meta name=next>"
        } else {
            b""
        };
        std::fs::write(folder.join(&path[1..]), [&bytes, mark].concat()).unwrap();
    }

    std::fs::copy(in_repository("app/install/sw.js"), folder.join("sw.js")).unwrap();
    scenario.host.variables = vec![("COUNTERSIGN_WEB_DIST", folder.display().to_string())];
}

#[tokio::test]
async fn the_app_is_installable_and_opens_offline_with_its_outbox() {
    let replies = [
        Reply::to("hello").says("Hello!"),
        Reply::to("On a train").says("Noted."),
    ];
    Scenario::run_in_full_chromium(replies, async |scenario| {
        let (tab, _) = scenario.begin("hello").await;
        tab.sees("Hello!").await;
        tab.until_true(IS_CONTROLLED).await;
        let devtools = tab.context.new_cdp_session(&tab.page).await.unwrap();
        let obstacles = devtools
            .send("Page.getInstallabilityErrors", None)
            .await
            .unwrap();

        // A test's browser is always a private window.
        assert!(
            obstacles.to_string().matches("errorId").count()
                == obstacles.to_string().matches("in-incognito").count(),
            "{obstacles}"
        );

        tab.network.set(Fault::Down);
        tab.send("On a train").await;
        tab.has_stored_commands(1).await;
        scenario.kill_host().await;
        tab.context.set_offline(true).await.unwrap();
        tab.goto("/").await;
        tab.reload().await;
        tab.role("link", "1 not sent yet.")
            .click(None)
            .await
            .unwrap();
        tab.sees("On a train").await;
        tab.golden("opened-offline").await;

        scenario.restart_host().await;
        tab.context.set_offline(false).await.unwrap();
        tab.come_online().await;
        tab.sees("Noted.").await;
    })
    .await;
}

#[tokio::test]
async fn a_new_version_is_offered_and_the_draft_survives_it() {
    let replies = [Reply::to("hello").says("Hello!")];
    Scenario::run_in_full_chromium(replies, async |scenario| {
        let (tab, _) = scenario.begin("hello").await;
        tab.until_true(IS_CONTROLLED).await;
        stage_next_version(scenario, &tab).await;

        // The old host has answered a check for updates, and that answer is still on its way when
        // the new one is reached.
        tab.network.set(Fault::Slow);
        let before = update_checks_answered(&tab);
        eventually(async || {
            tab.evaluate(
                "navigator.serviceWorker.ready.then((registration) => \
                 void registration.update().catch(() => {}))",
            )
            .await;
            require(
                update_checks_answered(&tab) > before,
                "no check was answered",
            )
        })
        .await;

        scenario.kill_host().await;
        tab.sees_no("Connected").await;
        scenario.restart_host().await;
        tab.sees("Connected").await;
        tab.network.set(Fault::None);

        tab.sees("A new version is ready").await;
        tab.fill("Message", "Half a thought").await;
        tab.click("Reload").await;
        tab.page
            .locator("meta[name=next]")
            .get_attribute("name")
            .await
            .unwrap();
        tab.has_draft("Half a thought").await;
        tab.sees("Hello!").await;
        assert_eq!(
            tab.evaluate("caches.keys().then((names) => names.length)")
                .await,
            json!(1)
        );
    })
    .await;
}

#[tokio::test]
async fn a_version_that_came_while_the_app_was_closed_is_offered() {
    let replies = [Reply::to("hello").says("Hello!")];
    Scenario::run_in_full_chromium(replies, async |scenario| {
        let (tab, _) = scenario.begin("hello").await;
        tab.sees("Hello!").await;
        tab.until_true(IS_CONTROLLED).await;
        stage_next_version(scenario, &tab).await;

        tab.page.goto("about:blank", None).await.unwrap();
        scenario.kill_host().await;
        scenario.restart_host().await;
        tab.goto("/").await;

        tab.sees("A new version is ready").await;
    })
    .await;
}
