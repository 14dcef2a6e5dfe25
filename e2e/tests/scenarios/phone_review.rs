//! Reviewing work on a phone: the report, a change of ten files, and a list of several projects.

use countersign_e2e::{Api, Device, Fixture, Host, Reply, Scenario, Tab};
use serde_json::json;

use crate::contract::{approved, tick};
use crate::layout::are_in_reach;
use crate::{APPROVED, ASK, CHECK, PLAN, bash, change_port, contract};

const SUMMARY: &str = "The server now listens on **9090**, which `PORT` can override.\n\n\
    - The client, the image and the docs name the new port.\n\
    - The old `start.sh` is gone.";

const FAILING_CHECK: &str = "sh test.sh";

/// This makes the files that the plan will change, besides the server.
const PROJECT: &str = r#"
mkdir -p docs deploy web/src/components/checkout
echo 'Open http://localhost:8080 once the server has started, and sign in with the account that the seed script has made.' > README.md
printf 'FROM rust\nEXPOSE 8080\n' > deploy/Dockerfile
printf 'services:\n  shop:\n    ports: ["8080:8080"]\n' > deploy/compose.yaml
printf 'export function paymentEndpoint(order: Order): string {\n  return `http://localhost:8080/api/orders/${order.id}/payments?currency=${order.currency}`;\n}\n' > web/src/components/checkout/PaymentMethodSelector.ts
echo 'cargo run' > start.sh
printf 'for n in $(seq 30); do echo "test orders::case_$n ... ok"; done\necho "thread listens_on_the_port panicked at tests/server.rs:41: expected 8080, found 9090"\nexit 1\n' > test.sh
"#;

/// This changes nine files. The server is the tenth.
const WORK: &str = r#"
sed -i.old s/8080/9090/g README.md deploy/* web/src/components/checkout/*.ts
find . -name '*.old' -delete
rm start.sh
printf '/// Returns the port to listen on.\npub fn port() -> u16 {\n    std::env::var("PORT").ok().and_then(|port| port.parse().ok()).unwrap_or(9090)\n}\n' > src/config.rs
echo '服务器现在监听 9090 端口。如果这个端口已被占用，可以通过环境变量 PORT 改用其他端口。' > docs/port.zh.md
seq -f 'Route %g answers on port 9090.' 120 > docs/routes.md
printf '\0\1' > docs/diagram.bin
"#;

/// Returns the replies that plan and make a change of ten files, and look at a screenshot.
pub fn ten_files(checks: &[&str]) -> Vec<Reply> {
    let files = [
        "src/**",
        "docs/**",
        "deploy/**",
        "web/**",
        "README.md",
        "start.sh",
    ];
    let terms = json!({"plan": PLAN, "files": files, "checks": checks});
    vec![
        Reply::to(ASK).calls("ExitPlanMode", terms),
        tick(change_port(APPROVED, "8080", "9090"), 1),
        tick(bash("", WORK), 2),
        Reply::to("").calls("Read", json!({"path": "home.png"})),
        Reply::to("").says(SUMMARY),
    ]
}

/// Returns the same replies for a plan with a check that fails.
pub fn ten_files_and_a_failure() -> Vec<Reply> {
    let mut replies = ten_files(&[CHECK, FAILING_CHECK]);
    replies.push(Reply::to("a check failed").says("One test still pins the old port."));
    replies
}

pub fn scripted(replies: Vec<Reply>) -> Fixture {
    Fixture::scripted(Api::Chat, replies)
}

/// Carries out the plan of [`ten_files`] while a browser watches, and returns it and the session's id.
pub async fn until_reported(scenario: &mut Scenario, device: Device) -> (Tab, String) {
    let tab = scenario.sign_in(device).await;
    let host = &scenario.host;
    host.shell(PROJECT);
    let screenshot = host.workspace.join("home.png");
    tab.page
        .screenshot_to_file(&screenshot, None)
        .await
        .unwrap();
    host.make_repository();

    let id = host.start_planning(ASK).await;
    host.until_rehearsed(&id).await;
    tab.goto(&format!("/session/{id}")).await;
    tab.until_true("!!document.querySelector('#open-plan')")
        .await;
    host.prompt(&id, "ok").await;
    tab.until_true("document.querySelector('.screenshots img')?.naturalWidth > 0")
        .await;
    (tab, id)
}

/// Waits until the top of an element is at the top of the transcript, with more of it below the screen.
pub async fn starts_at_top(tab: &Tab, selector: &str) {
    tab.until_true(&format!(
        "((card, page) => !!card && card.top >= page.top && card.top < page.top + 20 && \
         card.bottom > page.bottom)(document.querySelector('{selector}')?.getBoundingClientRect(), \
         document.querySelector('.scroller').getBoundingClientRect())"
    ))
    .await;
}

async fn has_open_files(tab: &Tab, count: usize) {
    tab.until_true(&format!(
        "document.querySelectorAll('.changes details[open] .diff').length === {count}"
    ))
    .await;
}

async fn mark_seen(tab: &Tab, path: &str) {
    let mark = tab.role("checkbox", &format!("Seen: {path}"));
    mark.tap(None).await.unwrap();
}

/// Taps the added line of a file, and types a comment.
pub async fn comment_on(tab: &Tab, path: &str, text: &str) {
    let line = format!(".reviewed:has(summary:has-text('{path}')) .added .text >> nth=0");
    tab.click_selector(&line).await;
    tab.until_true("document.activeElement.matches('.diff textarea')")
        .await;
    tab.type_text(text).await;
}

#[tokio::test]
async fn a_report_opens_at_its_verdict_with_the_summary_and_the_screenshot() {
    Scenario::run(scripted(ten_files(&[CHECK])), async |scenario| {
        let (phone, _) = until_reported(scenario, Device::PHONE).await;
        starts_at_top(&phone, "[aria-label=Report]").await;
        phone
            .golden_of("report-of-ten-files", "[aria-label=Report]")
            .await;

        phone.reload().await;
        starts_at_top(&phone, "[aria-label=Report]").await;
        phone
            .until_true("!!document.querySelector('.screenshots img')")
            .await;
        phone.click("Screenshot: home.png").await;
        phone
            .until_true("document.querySelector('dialog img')?.naturalWidth === 390")
            .await;
        phone.click("Close").await;

        phone.sees_no("dialog").await;
        phone.scroll_up(99_999).await;
        phone.click("Jump to latest").await;
        phone
            .until_true(
                "(box => box.scrollHeight - box.scrollTop - box.clientHeight < 2)\
             (document.querySelector('.scroller'))",
            )
            .await;
    })
    .await;
}

#[tokio::test]
async fn a_report_shows_the_last_line_of_a_failing_check_with_no_tap() {
    Scenario::run(scripted(ten_files_and_a_failure()), async |scenario| {
        let (phone, _) = until_reported(scenario, Device::PHONE).await;
        phone.sees("heading \"A check failed\"").await;
        phone.until_true(
            "((text, box) => text.textContent.includes('expected 8080, found 9090') && \
             !text.textContent.includes('case_1 ') && \
             text.getBoundingClientRect().bottom <= box.getBoundingClientRect().bottom)\
             (document.querySelector('.check-output pre'), document.querySelector('.check-output'))",
        )
        .await;
    })
    .await;
}

#[tokio::test]
async fn a_long_plan_opens_at_its_top_and_the_work_is_followed_once_it_is_approved() {
    let steps: String = (1..=40).map(|step| format!("{step}. Do it.\n")).collect();
    let replies = [
        Reply::to(ASK).plans(&format!("# A long plan\n\n{steps}")),
        Reply::to(APPROVED).says("Starting.").held(),
    ];
    Scenario::run(replies, async |scenario| {
        let phone = scenario.sign_in(Device::PHONE).await;
        phone.send(&format!("/plan {ASK}")).await;
        starts_at_top(&phone, "#open-plan").await;
        are_in_reach(&phone, ".plan-bar button", 2).await;

        phone.click_selector(".plan-bar .primary").await;
        phone
            .until_true(
                "document.querySelector('.reply')?.getBoundingClientRect().bottom <= \
             document.querySelector('.scroller').getBoundingClientRect().bottom",
            )
            .await;
    })
    .await;
}

#[tokio::test]
async fn ten_files_are_read_marked_and_commented_on_across_a_reload() {
    let comments = "README.md:1\n> Open http://localhost:9090 once the server has started, and sign \
        in with the account that the seed script has made.\nMention PORT.\n\n\
        src/server.rs:2\n> serve(\"127.0.0.1:9090\");\nUse the new function.";
    let mut replies = ten_files(&[CHECK]);
    replies.push(bash(comments, "echo 'PORT overrides it.' >> README.md"));
    replies.push(Reply::to("").says("Both are done."));

    Scenario::run(scripted(replies), async |scenario| {
        let (phone, _) = until_reported(scenario, Device::PHONE).await;
        phone.click("Review 10 files").await;
        // The long file and the binary one start closed.
        has_open_files(&phone, 8).await;
        phone
            .until_true(
                "[...document.querySelectorAll('.changes .diff, .changes .files')]\
             .every((box) => box.scrollWidth <= box.clientWidth)",
            )
            .await;

        comment_on(&phone, "src/server.rs", "Use the new function.").await;
        comment_on(&phone, "deploy/Dockerfile", "Never mind.").await;
        phone.click_selector(".comment:has(:focus) button").await;
        comment_on(&phone, "README.md", "Mention PORT.").await;
        mark_seen(&phone, "README.md").await;
        mark_seen(&phone, "deploy/Dockerfile").await;
        phone.sees("2 of 10 seen").await;
        has_open_files(&phone, 6).await;
        are_in_reach(&phone, ".unsent-comments > button", 1).await;

        phone.has_stored_drafts(2).await;
        phone.reload().await;
        phone.sees("2 of 10 seen 2 comments").await;
        phone.click("Changes").await;
        has_open_files(&phone, 6).await;
        phone.sees("textbox \"Your comment on line 2\"").await;
        phone.click("Send to the agent").await;
        phone.sees("Both are done.").await;

        phone.click("Changes").await;
        phone.sees("PORT overrides it.").await;
        phone
            .sees("checkbox \"Seen: deploy/Dockerfile\" [checked]")
            .await;
        phone
            .sees_no("checkbox \"Seen: README.md\" [checked]")
            .await;
        phone.sees_no("Send to the agent").await;
    })
    .await;
}

/// Makes a repository on the branch `drafts`, and returns the folder `site` inside it.
pub fn second_project(host: &Host) -> String {
    let folder = host.workspace.with_file_name("blog").join("site");
    host.shell("mkdir -p ../blog/site && git init -qb drafts ../blog");
    folder.to_string_lossy().into_owned()
}

#[tokio::test]
async fn the_list_names_each_sessions_project_branch_and_outcome_and_narrows_to_a_project() {
    let replies = [
        contract(),
        tick(tick(change_port(APPROVED, "8080", "9090"), 1), 2),
        Reply::to("").says("Done."),
        Reply::to("Hello").says("Hello."),
        Reply::to("Look around").says("Looked."),
        Reply::to("A post").plans("# Write the post\n\n1. Write it.\n2. Read it."),
    ];
    Scenario::run(replies, async |scenario| {
        scenario.host.make_repository();
        let id = approved(scenario).await;
        let host = &scenario.host;
        host.until(&id, "/report/complete", true).await;

        let blog = second_project(host);
        for (options, text, status) in [
            (
                json!({"workspace": blog, "planModeEnabled": false}),
                "Hello",
                "idle",
            ),
            (
                json!({"worktree": true, "planModeEnabled": false}),
                "Look around",
                "idle",
            ),
            (
                json!({"workspace": blog, "planModeEnabled": true}),
                "A post",
                "waiting",
            ),
        ] {
            let other = host.create_session(options).await;
            host.prompt(&other, text).await;
            host.until(&other, "/status", status).await;
        }

        let phone = scenario.join(Device::PHONE, &id).await;
        phone
            .until_true("document.querySelector('.top .place').innerText === 'shop · main'")
            .await;
        phone.click("Show sessions").await;
        phone.sees("shop · main Passed").await;
        phone.sees("Write the post Plan site · drafts").await;
        phone.sees("Hello").await;

        let shop = scenario.host.workspace.to_string_lossy().into_owned();
        phone.select("Project", &shop).await;
        phone.reload().await;
        phone.click("Show sessions").await;
        phone
            .until_true(
                "[...document.querySelectorAll('.session > :first-child > .grow')]\
             .map((title) => title.textContent).join() === \
             'Write the post,Look around,Move to port 9090'",
            )
            .await;

        let commit = json!({"sessionId": id, "message": "Move to port 9090", "branch": "port"});
        scenario.host.call("worktree.commit", commit).await;
        phone.sees("shop · port Committed").await;
    })
    .await;
}
