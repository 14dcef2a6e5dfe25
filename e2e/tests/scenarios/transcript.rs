//! Reading: Markdown, code, paths, a command's live output, and keeping one's place.

use countersign_e2e::{Reply, Scenario};
use serde_json::{Value, json};

use crate::bash;

pub const RICH: &str = "The port is set in `src/server.rs:2`, not in `self.port`. \
    See https://example.test/docs.\n\n\
    | Port | Use |\n|---:|---|\n| 9090 | ~~old~~ new |\n\n- [x] Read it\n- [ ] Change it\n\n\
    ```rust\nfn main() {\n    serve(\"<b>\"); // here\n}\n```";

#[tokio::test]
async fn a_reply_has_tables_tasks_coloured_code_to_copy_and_paths_that_open() {
    Scenario::run([Reply::to("Where").says(RICH)], async |scenario| {
        let (tab, _) = scenario.begin("Where").await;
        tab.until_true(
            "[...document.querySelectorAll('pre :is(.keyword, .string, .remark)')]\
             .map((it) => it.textContent).join() === 'fn,\"<b>\",// here'",
        )
        .await;
        tab.sees("button \"src/server.rs:2\"").await;
        tab.golden_of("rich-reply", ".reply").await;

        tab.evaluate("void (navigator.clipboard.writeText = async (text) => window.copied = text)")
            .await;
        tab.click("Copy").await;
        assert_eq!(
            tab.evaluate("copied").await,
            "fn main() {\n    serve(\"<b>\"); // here\n}"
        );

        tab.click("src/server.rs:2").await;
        tab.until_true(
            "!!document.querySelector('dialog .sought')?.textContent.includes('127.0.0.1:8080')",
        )
        .await;
    })
    .await;
}

#[tokio::test]
async fn a_commands_output_shows_live_in_colour_and_no_escape_reaches_the_page_or_the_model() {
    let command = r"printf '\033]0;title\007\033[2J\033[1;31m<b>error\033[0m 1%%\r\033[32mbuilding\033[0m\n'; until [ -e go ]; do sleep 0.02; done; printf '\033[1;31m<b>late'";
    let replies = [
        bash("Build", command),
        Reply::to("building\n<b>late").says("Built."),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin("Build").await;
        let is_live = "document.querySelector('.tail')?.textContent === 'building' && \
            !!document.querySelector('.tail .good')";
        tab.until_true(is_live).await;

        tab.reload().await;
        tab.until_true(is_live).await;

        scenario.host.shell("touch go");
        tab.sees("Built.").await;
        tab.unfold("printf").await;
        tab.until_true(
            "!document.querySelector('.tail') && \
             document.querySelector('.output .bad.bold')?.textContent === '<b>late'",
        )
        .await;
        assert_eq!(
            scenario.model.new_messages(2).await,
            ["tool: building\n<b>late"]
        );
    })
    .await;
}

#[tokio::test]
async fn position_and_selection_hold_while_split_fences_stream_and_a_button_leads_back() {
    let chunk = |text: &str| json!({"choices": [{"index": 0, "delta": {"content": text}}]});
    let start = format!("{}`", "A paragraph.\n\n".repeat(60));
    let events: Vec<Value> = [&start, "``ru", "st\nlet first = 1;\n"].map(chunk).into();
    let rest = format!("let second = 2;\n```\n\n{}The end.", "More.\n\n".repeat(40));
    let reply = Reply::to("Write").streams(events).says(&rest).held();
    Scenario::run([reply], async |scenario| {
        let (tab, _) = scenario.begin("Write").await;
        tab.sees("let first = 1;").await;
        tab.scroll_up(100).await;

        // The selection reaches from a finished block into the one that is still being written.
        tab.evaluate(
            "((code) => getSelection().setBaseAndExtent(code.closest('.markdown > div')\
             .previousElementSibling.firstChild.firstChild, 2, code.firstChild, \
             9))(document.querySelector('pre code'))",
        )
        .await;
        let place = "[document.querySelector('.scroller').scrollTop, getSelection().toString()]";
        let before = tab.evaluate(place).await;
        assert!(
            before[1].as_str().unwrap().ends_with("let first"),
            "{before}"
        );

        scenario.model.release();
        tab.sees("Copy reply").await;
        tab.sees("The end.").await;
        assert_eq!(tab.evaluate(place).await, before);

        tab.evaluate("getSelection().removeAllRanges()").await;
        tab.until_true("document.querySelectorAll('pre .keyword').length === 2")
            .await;
        tab.click("Jump to latest").await;
        tab.until_true(
            "!document.querySelector('.latest button') && !!document.querySelector('.following')",
        )
        .await;
    })
    .await;
}

#[tokio::test]
async fn a_row_that_shrinks_just_before_others_arrive_does_not_stop_the_following() {
    let replies = [Reply::to("Write").says(&"A paragraph.\n\n".repeat(60))];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin("Write").await;
        tab.sees("Copy reply").await;
        let at_end = "((box) => box.scrollTop > 0 && \
            box.scrollHeight - box.scrollTop - box.clientHeight < \
            2)(document.querySelector('.scroller'))";
        tab.until_true(at_end).await;

        // Reading a size lays the page out in between, as measuring a text field does.
        tab.evaluate(
            "((row) => (row.hidden = true, row.parentNode.offsetHeight, row.hidden = false, \
             row.style.paddingBottom = '99px'))(document.querySelector('.reply'))",
        )
        .await;
        tab.until_true(at_end).await;
    })
    .await;
}
