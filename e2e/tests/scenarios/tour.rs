//! Every screen, in both themes: axe-core finds nothing serious, and nothing scrolls sideways.

use countersign_e2e::{
    Device, Fault, Host, Network, Reply, Scenario, Server, Tab, in_repository, node,
};
use serde_json::{Value, json};

use crate::composer::{hand_over, picture};
use crate::transcript::RICH;
use crate::{APPROVED, ASK, SECOND_PLAN, bash, change_port, contract};

/// What is too wide for its box, or is a control that reaches past the page's edge.
const TOO_WIDE: &str = "[
    ...[...document.querySelectorAll('html, body, .scroller, .welcome, dialog, .top, .files')].filter((box) => box.scrollWidth > box.clientWidth + 1),
    ...[...document.querySelectorAll('button, a, input, select, textarea')].filter((it) => it.checkVisibility({visibilityProperty: true})
        && !it.closest('.output, pre, table') && (it.getBoundingClientRect().right > innerWidth + 1 || it.getBoundingClientRect().left < -1)),
].map((it) => it.outerHTML.slice(0, 200))";

/// With `COUNTERSIGN_PICTURES`, it also leaves screenshots in that folder.
pub async fn audit(tab: &Tab, name: &str) {
    if tab.evaluate("!window.axe").await == true {
        tab.devtools(
            "Runtime.evaluate",
            json!({"expression": std::fs::read_to_string(&node("axe-core/axe.min.js")[1]).unwrap()}),
        )
        .await;
    }
    let media = tab.context.new_cdp_session(&tab.page).await.unwrap();
    // Only colours differ between the themes.
    for (theme, rules) in [("dark", "{runOnly: ['color-contrast']}"), ("light", "{}")] {
        let features = json!([{"name": "prefers-color-scheme", "value": theme}, {"name": "prefers-reduced-motion", "value": "reduce"}]);
        media
            .send(
                "Emulation.setEmulatedMedia",
                Some(json!({"features": features})),
            )
            .await
            .unwrap();
        tab.holds(&format!(
            "matchMedia('(prefers-color-scheme: {theme})').matches && !document.getAnimations().length"
        ))
        .await;
        if let Ok(folder) = std::env::var("COUNTERSIGN_PICTURES") {
            let screen = tab
                .evaluate("`${innerWidth}-${document.documentElement.lang.slice(0, 2)}`")
                .await;
            let file = format!("{folder}/{}-{theme}-{name}.png", screen.as_str().unwrap());
            tab.page
                .screenshot_to_file(file.as_ref(), None)
                .await
                .unwrap();
        }
        let serious = "filter((it) => ['serious', 'critical'].includes(it.impact)).flatMap((it) => it.nodes.map((node) => `${it.id}: ${node.html} ${node.failureSummary}`))";
        let found = tab.evaluate(&format!("axe.run({{...{rules}, resultTypes: ['violations'], preload: false}}).then((it) => it.violations.{serious}.concat({TOO_WIDE}))")).await;
        assert_eq!(found, json!([]), "{name}, {theme}");
    }
}

struct Tour {
    tab: Tab,
    texts: Value,
}

impl Tour {
    fn new(tab: Tab, device: Device) -> Self {
        let texts = std::fs::read(in_repository(&format!(
            "app/locales/{}.json",
            &device.locale[..2]
        )))
        .unwrap();
        Self {
            tab,
            texts: serde_json::from_slice(&texts).unwrap(),
        }
    }

    fn text(&self, key: &str) -> &str {
        self.texts[key].as_str().unwrap()
    }

    async fn press(&self, key: &str) {
        self.tab
            .button(self.text(key))
            .last()
            .click(None)
            .await
            .unwrap();
    }

    async fn at(&self, selector: &str, name: &str) {
        self.tab
            .holds(&format!(
                "!!document.querySelector({selector:?})?.checkVisibility()"
            ))
            .await;
        audit(&self.tab, name).await;
    }

    /// Presses buttons, audits the dialog that they lead to, and closes it.
    async fn dialog(&self, keys: &[&str], selector: &str) {
        for key in keys {
            self.press(key).await;
        }
        self.at(&format!("dialog {selector}"), keys[keys.len() - 1])
            .await;
        self.tab
            .page
            .locator("dialog > .row > .square")
            .click(None)
            .await
            .unwrap();
        self.tab.holds("!document.querySelector('dialog')").await;
    }
}

async fn tour(device: Device) {
    let question = json!({"question": "Which **port** should the tests use?", "choices": [{"label": "9090", "description": "As you said."}, {"label": "Any free one"}]});
    let build = r"printf '\033[1;32m   Compiling\033[0m shop v0.1.0\n\033[1;33mwarning\033[0m: unused import\n'; sleep 600";
    let replies = [
        Reply::to("Where").says(RICH),
        contract(),
        Reply::to("docs").calls(
            "ExitPlanMode",
            json!({"plan": SECOND_PLAN, "files": ["docs/port.md"], "checks": [crate::CHECK]}),
        ),
        change_port(APPROVED, "8080", "9090"),
        Reply::to("").calls("AskUserQuestion", question),
        Reply::to("9090").calls(
            "Bash",
            json!({"command": "true", "access": "network", "reason": "It needs the registry."}),
        ),
        bash("", build),
        Reply::to("Go on").fails(401, "Invalid key."),
    ];
    Scenario::run(replies, async |scenario| {
        scenario.host.make_repository();
        let tour = Tour::new(scenario.stranger(device).await, device);
        let (tab, is_narrow) = (&tour.tab, device.width <= 700);
        tab.goto("/").await;
        tour.at("main.welcome", "signed-out").await;
        tab.goto(
            scenario
                .host
                .link_from(&["pair", "--local"])
                .await
                .split_once('#')
                .unwrap()
                .1,
        )
        .await;
        tab.page
            .locator(".places .option")
            .click(None)
            .await
            .unwrap();
        tour.at(".places", "new-session").await;
        tour.dialog(&["add_folder"], "input").await;
        hand_over(tab, "drop", &picture("screenshot.png", 300)).await;
        hand_over(
            tab,
            "drop",
            "new File(['A log'], 'a-log-with-a-rather-long-name.txt')",
        )
        .await;
        tab.holds("document.querySelectorAll('.attached').length === 2")
            .await;
        tab.composer()
            .fill("Where is the port set? @", None)
            .await
            .unwrap();
        tour.at(".composer .picker", "mention").await;
        tab.composer().fill("/", None).await.unwrap();
        tour.at(".composer .picker small:not(:empty)", "commands")
            .await;
        tab.send("Where is the port set?").await;
        tab.page.locator(".reply .path").hover(None).await.unwrap();
        tour.at(".reply .keyword", "reply").await;
        for (opener, shown, name) in [
            (".reply .path", ".sought", "file"),
            (".message .chip:has(img)", "img", "attachment"),
        ] {
            tab.page.locator(opener).click(None).await.unwrap();
            tour.at(&format!("dialog {shown}"), name).await;
            tab.key("Escape").await;
        }

        tab.send(&format!("/plan {ASK}")).await;
        tour.at("#open-plan", "plan").await;
        tab.page
            .locator("[data-step='1'] button")
            .first()
            .click(None)
            .await
            .unwrap();
        tour.press("comment").await;
        tab.page
            .locator("[data-step='1'] textarea")
            .fill("Mind the docs", None)
            .await
            .unwrap();
        tour.at(".comment", "comment").await;
        tour.press("refine").await;
        tour.at("#open-plan ins", "revision").await;
        for (item, shown, back) in [
            ("edit_plan", "#open-plan textarea", "done_editing"),
            ("approve_with_options", "#open-plan select", "cancel"),
        ] {
            tour.press("more").await;
            tour.press(item).await;
            tour.at(shown, item).await;
            tour.press(back).await;
        }
        tab.send("ok").await;
        tour.at(".following .ask .diff", "amendment").await;
        tour.press("allow").await;
        tour.at(".ask .option", "question").await;
        tab.send("9090").await;
        tab.sees(tour.text("allow_once")).await;
        tour.at(".ask", "approval").await;
        tour.press("allow_once").await;
        tab.holds("!!document.querySelector('.tail')").await;
        tab.send("Then update the README").await;
        tab.press("Leave the database alone", "Control+Enter").await;
        tour.at(".message.pending", "running").await;
        tour.press("stop").await;
        tab.sees(tour.text("paused_stopped")).await;
        tab.sees(tour.text("record_source")).await;
        tour.at(".dock", "report").await;
        tab.send("Go on").await;
        tour.at(".note.bad", "failed").await;

        tour.press("session_menu").await;
        tour.at(".top .menu-items", "menu").await;
        tour.dialog(&["rename"], "input").await;
        for (item, shown) in [
            ("export", "fieldset:enabled"),
            ("worktree", "form"),
            ("delete", "p"),
        ] {
            tour.dialog(&["session_menu", item], shown).await;
        }
        tour.dialog(&["model_and_context"], "select").await;
        tab.page.locator(".confinement").click(None).await.unwrap();
        tour.at("dialog .option", "permissions").await;
        tab.key("Escape").await;
        tour.press("changes").await;
        tour.at(".changes .diff", "changes").await;
        tour.dialog(&["rewind_more"], ".file-line").await;
        tour.press("close").await;

        tab.key("Control+/").await;
        tour.at("dialog .shortcuts", "shortcuts").await;
        tab.key("Escape").await;
        if is_narrow {
            tour.press("show_sessions").await;
            tour.at(".drawer-open", "drawer").await;
        }
        for keys in [
            &["settings"][..],
            &["settings", "connect_model"],
            &["settings", "mcp_servers"],
            &["devices"],
            &["search"],
        ] {
            tour.dialog(keys, "> :nth-child(2)").await;
        }
        tour.press("devices").await;
        tour.dialog(&["pair_device"], "input[readonly]").await;
        tour.press("search").await;
        tab.write("port").await;
        tour.at("dialog .picker b", "hits").await;
        tab.page
            .locator("dialog [role=option]:has(b)")
            .last()
            .click(None)
            .await
            .unwrap();
        tour.at("#hit", "hit").await;
        tab.network.set(Fault::Down);
        tour.at(".banner", "unreachable").await;
    })
    .await;
}

/// A host that may only be viewed, and a second one that has no model yet.
async fn other_hosts(device: Device) {
    Scenario::run([contract()], async |scenario| {
        let gateway = Server::gateway(&[]).await;
        scenario.dial(&gateway.front.url, &gateway).await;
        let other = Host::start(vec![format!("--gateway={}", gateway.front.url)]).await;
        gateway.reports("countersign_hosts 2").await;
        let id = scenario.host.session(true, ASK).await;
        scenario.host.until(&id, "/status", "waiting").await;

        let network = Network::start(gateway.url.subscribe()).await;
        let tour = Tour::new(scenario.stranger_at(device, network).await, device);
        let tab = &tour.tab;
        tab.goto(
            scenario
                .host
                .link_from(&["pair", "--rights=view"])
                .await
                .split_once('#')
                .unwrap()
                .1,
        )
        .await;
        tab.holds("document.title.startsWith('(1) ')").await;
        tab.goto(&format!("/session/{id}")).await;
        tour.at("#open-plan", "view-only").await;

        if device.width <= 700 {
            tour.press("show_sessions").await;
        }
        tour.press("devices").await;
        tab.unfold(tour.text("add_host")).await;
        tab.fill(
            tour.text("paste_link"),
            &other.link_from(&["pair", "--rights=full"]).await,
        )
        .await;
        tour.at("dialog details[open] input", "add-host").await;
        tour.press("sign_in").await;
        tab.sees(tour.text("connect_model")).await;
        tour.at(".welcome", "no-model").await;

        if device.width <= 700 {
            tour.press("show_sessions").await;
        }
        tour.at(".groups a", "two-hosts").await;
    })
    .await;
}

const NARROW: Device = Device {
    width: 320,
    height: 568,
    ..Device::PHONE
};
/// Zooming a window to 200% halves its size in CSS pixels.
const ZOOMED: Device = Device {
    width: 640,
    height: 410,
    locale: "zh-CN",
};

#[tokio::test]
async fn on_a_desktop() {
    tour(Device::DESKTOP).await;
}

#[tokio::test]
async fn at_320_pixels() {
    tour(NARROW).await;
}

#[tokio::test]
async fn in_chinese_at_200_percent_zoom() {
    tour(ZOOMED).await;
}

#[tokio::test]
async fn with_other_hosts_at_each_size() {
    for device in [Device::DESKTOP, NARROW, ZOOMED] {
        other_hosts(device).await;
    }
}

#[tokio::test]
#[ignore = "for pictures to look at: set COUNTERSIGN_PICTURES"]
async fn in_chinese_on_a_phone_and_a_desktop() {
    for device in [Device::PHONE, Device::DESKTOP].map(|size| Device {
        locale: "zh-CN",
        ..size
    }) {
        tour(device).await;
        other_hosts(device).await;
    }
}
