//! Pairing from the app, rights, and revoking.

use countersign_e2e::{Device, Network, Reply, Scenario, Server};
use serde_json::json;

use crate::ASK;

/// This script gives the page a camera that is pointed at a QR code, a little askew.
const CAMERA: &str = "navigator.mediaDevices.getUserMedia = async () => {
    const canvas = Object.assign(document.createElement('canvas'), {width: 720, height: 960});
    const context = canvas.getContext('2d');
    const draw = () => {
        context.reset();
        context.fillStyle = '#ddd';
        context.fillRect(0, 0, 720, 960);
        context.transform(9, 1, -1, 9, 170, 220);
        context.fillStyle = '#222';
        context.fill(new Path2D(window.code));
        requestAnimationFrame(draw);
    };
    draw();
    return window.camera = canvas.captureStream();
}; true";

#[tokio::test]
async fn a_scanned_phone_views_then_approves_and_is_then_cut_off() {
    let install = json!({
        "command": "echo ran >> log",
        "access": "full",
        "reason": "It installs a system package.",
    });
    let replies = [
        Reply::to(ASK).calls("Bash", install),
        Reply::to("").says("Done."),
    ];

    Scenario::run(replies, async |scenario| {
        let gateway = Server::gateway(&[]).await;
        scenario.dial(&gateway.front.url, &gateway).await;
        let (desktop, id) = scenario.begin(ASK).await;
        desktop.click("Devices").await;
        desktop.select("Rights of a new device", "view").await;
        desktop.click("Make a link").await;
        desktop.sees("QR code").await;
        let code = desktop
            .evaluate("document.querySelector('.qr path').getAttribute('d')")
            .await;

        let network = Network::start(gateway.url.subscribe()).await;
        let phone = scenario.new_browser_on(Device::PHONE, network).await;
        phone.goto("/").await;
        phone
            .evaluate(&format!("window.code = {code}; {CAMERA}"))
            .await;
        phone.click("Scan a QR code").await;
        desktop.sees("Android Chrome").await;
        desktop.sees_no("QR code").await;
        desktop.golden_of("devices", "dialog").await;

        phone.goto(&format!("/session/{id}")).await;
        phone.sees("Needs your approval").await;
        phone.golden("view-only").await;

        desktop.select("Rights", "approve").await;
        desktop
            .role("textbox", "Device name")
            .last()
            .fill("Pocket", None)
            .await
            .unwrap();
        desktop.press_key("Enter").await;
        phone.click("Permissions: Workspace").await;
        phone
            .sees("Full access Needs a device with full control.\" [disabled]")
            .await;

        phone.click("Close").await;
        phone.sees_no("Always in this workspace").await;
        phone.click("Allow once").await;
        desktop.sees("on Pocket").await;

        let listing = scenario.host.run(&["devices"]).await.printed;
        assert!(listing.contains("approve  connected     Pocket"));

        desktop.click("Revoke").await;
        desktop.click("Revoke").await;
        phone.sees("This device was revoked").await;
        phone.reload().await;
        phone.sees("This device was revoked").await;
        scenario.host.until(&id, "/status", "idle").await;
    })
    .await;
}

#[tokio::test]
async fn a_qr_reader_that_cannot_be_fetched_says_so() {
    Scenario::run([], async |scenario| {
        let phone = scenario.new_browser(Device::PHONE).await;
        phone.goto("/").await;
        phone.sees("Scan a QR code").await;
        phone.evaluate(CAMERA).await;
        scenario.kill_host().await;

        phone.click("Scan a QR code").await;
        phone.sees("The QR reader could not be loaded.").await;
        phone.until_true("!window.camera.active").await;
        scenario.restart_host().await;
    })
    .await;
}
