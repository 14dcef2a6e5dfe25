//! The README's picture.

use countersign_e2e::{Device, Scenario, in_repository};

#[tokio::test]
#[ignore = "`cargo xtask screenshots` runs it"]
async fn the_demos_second_revision() {
    Scenario::run([], async |scenario| {
        scenario.host.flags = vec!["--demo".into()];
        scenario.restart_host().await;
        let tab = scenario.sign_in(Device { height: 860, ..Device::DESKTOP }).await;
        tab.click("Try the demo").await;
        tab.sees("Needs your approval").await;
        tab.send("Describe it in the README too.").await;
        tab.sees("Revision 2").await;
        tab.evaluate("document.querySelector('.host-name').textContent = 'workstation'").await;
        tab.page.screenshot_to_file(&in_repository("docs/plan.png"), None).await.unwrap();
    })
    .await;
}
