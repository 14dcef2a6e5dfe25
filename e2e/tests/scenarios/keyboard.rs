//! The app with no mouse.

use countersign_e2e::{Device, Reply, Scenario, Tab};

use crate::session_management::noted;
use crate::{APPROVED, ASK, SECOND_PLAN, change_port, contract};

/// Presses Tab until the control with this name has the focus.
async fn tab_to(tab: &Tab, name: &str) {
    let has_focus = format!(
        "((it) => (it.ariaLabel ?? it.textContent).trim() === {name:?})(document.activeElement)"
    );
    tab.sees(name).await;

    for _ in 0..60 {
        if tab.evaluate(&has_focus).await == true {
            return;
        }
        tab.press_key("Tab").await;
    }
    panic!("Tab never reaches {name}");
}

/// Reaches a control with Tab, and presses Enter on it.
async fn press(tab: &Tab, name: &str) {
    tab_to(tab, name).await;
    tab.press_key("Enter").await;
}

#[tokio::test]
async fn the_whole_plan_flow_passes_by_keyboard_alone() {
    let second = Reply::to("Mind the docs").calls(
        "ExitPlanMode",
        serde_json::json!({"plan": SECOND_PLAN, "files": ["README.md"]}),
    );
    let replies = [
        contract(),
        second,
        change_port(APPROVED, "8080", "9090"),
        Reply::to("").says("Done."),
    ];

    Scenario::run(replies, async |scenario| {
        let tab = scenario.sign_in(Device::DESKTOP).await;
        tab.press_key("Alt+p").await;
        tab.type_text(ASK).await;
        tab.press_key("Enter").await;
        tab.sees("Needs your approval").await;

        tab.press_key("Alt+r").await;
        tab.until_true("document.activeElement.id === 'open-plan'")
            .await;
        press(&tab, "Step 2").await;
        press(&tab, "Comment").await;
        tab.until_true("document.activeElement.matches('.sheet textarea')")
            .await;

        tab.type_text("Mind the docs").await;
        press(&tab, "Refine").await;

        tab.sees("Revision 2").await;
        tab.press_key("Alt+r").await;
        press(&tab, "Approve and start").await;
        tab.sees("button \"Allow\"").await;

        tab.press_key("Alt+r").await;
        tab.until_true("document.activeElement.matches('.ask')")
            .await;
        press(&tab, "Allow").await;
        tab.sees("host’s own records").await;
        assert!(scenario.host.file("src/server.rs").contains("9090"));

        tab.press_key("Alt+g").await;
        press(&tab, "Rewind…").await;
        tab.until_true("!!document.querySelector('dialog .actions:enabled')")
            .await;

        press(&tab, "Rewind").await;
        tab.has_draft(ASK).await;
        tab.sees("Undo").await;
    })
    .await;
}

#[tokio::test]
async fn the_palette_and_the_shortcuts_reach_sessions_and_their_actions() {
    Scenario::run(noted(), async |scenario| {
        let first = scenario.host.start_session("First").await;
        scenario.host.until(&first, "/status", "idle").await;
        let (tab, _) = scenario.begin("Second").await;
        tab.sees("Copy reply").await;
        tab.sees_no("button \"Stop\"").await;

        tab.press_key("Control+/").await;
        tab.golden_of("shortcuts", "dialog").await;
        tab.press_key("Escape").await;
        tab.sees_no("dialog").await;

        tab.press_key("Control+k").await;
        tab.golden_of("palette", "dialog").await;
        tab.type_text("pin").await;
        tab.sees_no("option \"Rename").await;

        tab.press_key("Enter").await;
        tab.sees("Pinned").await;
        tab.until_true("document.activeElement.matches('.composer textarea')")
            .await;

        for (keys, title) in [
            ("Alt+ArrowDown", "First"),
            ("Alt+ArrowUp", "Second"),
            ("Control+Shift+o", "New session"),
        ] {
            tab.press_key(keys).await;
            tab.sees(&format!("heading \"{title}\" [level=1]")).await;
        }
    })
    .await;
}
