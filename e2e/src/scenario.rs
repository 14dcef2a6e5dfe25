//! A scenario from start to end: what it is given, what fails it, and what a failure leaves behind.

use std::env::var;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use playwright_rs::protocol::{TracingStartOptions, TracingStopOptions};
use playwright_rs::{
    Browser, BrowserContext, BrowserContextOptions, LaunchOptions, Playwright, Viewport,
};
use tokio::sync::watch;

use crate::fixture::Fixture;
use crate::host::Host;
use crate::model::Model;
use crate::network::Network;
use crate::servers::Server;
use crate::tab::Tab;
use crate::{PATIENCE, build_dir};

const CHROMIUM: &str = "COUNTERSIGN_CHROMIUM";
/// Gives loopback a name that is not a secure context, and keeps Chromium from calling home.
const QUIET: [&str; 5] = [
    "--host-resolver-rules=MAP desk.test 127.0.0.1",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

#[derive(Clone, Copy)]
pub struct Device {
    pub width: u32,
    pub height: u32,
    pub locale: &'static str,
}

impl Device {
    pub const DESKTOP: Self = Self {
        width: 1280,
        height: 820,
        locale: "en-US",
    };
    pub const PHONE: Self = Self {
        width: 390,
        height: 844,
        ..Self::DESKTOP
    };
}

pub struct Scenario {
    pub host: Host,
    pub model: Model,
    browser: Browser,
    host_url: watch::Sender<String>,
    tabs: Vec<Tab>,
    complaints: Arc<Mutex<Vec<String>>>,
}

impl Scenario {
    pub async fn run(fixture: impl Into<Fixture>, story: impl AsyncFnOnce(&mut Self)) {
        Self::run_in(
            var("COUNTERSIGN_HEADLESS_SHELL").or(var(CHROMIUM)).ok(),
            fixture,
            story,
        )
        .await;
    }

    /// The headless shell has no notifications and installs no app.
    pub async fn run_in_full_chromium(
        fixture: impl Into<Fixture>,
        story: impl AsyncFnOnce(&mut Self),
    ) {
        Self::run_in(var(CHROMIUM).ok(), fixture, story).await;
    }

    /// With no program, in Playwright's own Chromium.
    async fn run_in(
        program: Option<String>,
        fixture: impl Into<Fixture>,
        story: impl AsyncFnOnce(&mut Self),
    ) {
        let model = Model::start(fixture).await;
        let playwright = Playwright::launch()
            .await
            .expect("Playwright starts. `cargo xtask test` installs it");
        let options = LaunchOptions::new()
            .headless(true)
            .args(QUIET.map(str::to_owned).to_vec());
        let options = match program {
            Some(program) => options.executable_path(program),
            None => options.channel("chromium".to_owned()),
        };
        let (host, browser) = tokio::join!(
            Host::start(model.flags()),
            playwright.chromium().launch_with_options(options)
        );
        let (host_url, browser) = (watch::Sender::new(host.url.clone()), browser.unwrap());
        let mut scenario = Self {
            host,
            model,
            browser,
            host_url,
            tabs: Vec::new(),
            complaints: Arc::default(),
        };
        let whole = async {
            story(&mut scenario).await;
            scenario.model.verify();
            let complaints = scenario.complaints.lock().unwrap().clone();
            assert!(
                complaints.is_empty(),
                "the browser complained: {complaints:#?}"
            );
        };
        let result = AssertUnwindSafe(whole).catch_unwind().await;
        if let Err(panic) = &result {
            scenario
                .keep_evidence(panic.downcast_ref::<String>().map_or("", String::as_str))
                .await;
        }
        let _ = (scenario.browser.close().await, playwright.shutdown().await);
        result.unwrap_or_else(|panic| resume_unwind(panic));
    }

    /// A new desktop browser that shows a new session with this first message.
    pub async fn begin(&mut self, plan_mode: bool, text: &str) -> (Tab, String) {
        let session_id = self.host.session(plan_mode, text).await;
        (self.join(Device::DESKTOP, &session_id).await, session_id)
    }

    /// A new browser that shows a session.
    pub async fn join(&mut self, device: Device, session_id: &str) -> Tab {
        let tab = self.sign_in(device).await;
        tab.goto(&format!("/session/{session_id}")).await;
        tab.holds("!!document.querySelector('.transcript > :not(.note)')")
            .await;
        tab
    }

    pub async fn sign_in(&mut self, device: Device) -> Tab {
        let tab = self.stranger(device).await;
        tab.goto(
            self.host
                .link_from(&["pair", "--local"])
                .await
                .split_once('#')
                .unwrap()
                .1,
        )
        .await;
        tab.holds("!!document.querySelector('.welcome h2')").await;
        tab
    }

    /// Restarts the host so that it dials this address, and waits until a gateway has it.
    pub async fn dial(&mut self, url: &str, gateway: &Server) {
        self.host
            .flags
            .extend(["--gateway", url].map(str::to_owned));
        self.restart_host().await;
        gateway.reports("countersign_hosts 1").await;
    }

    /// A new phone that is paired through a gateway, by `countersign pair FLAGS`.
    pub async fn pair_phone(&mut self, gateway: &Server, flags: &[&str]) -> Tab {
        let phone = self
            .stranger_at(Device::PHONE, Network::start(gateway.url.subscribe()).await)
            .await;
        phone
            .goto(
                self.host
                    .link_from(&[&["pair"], flags].concat())
                    .await
                    .split_once('#')
                    .unwrap()
                    .1,
            )
            .await;
        phone.holds("!!document.querySelector('.welcome h2')").await;
        phone
    }

    /// A new browser, with its own storage and network, that has opened nothing.
    pub async fn stranger(&mut self, device: Device) -> Tab {
        self.stranger_at(device, Network::start(self.host_url.subscribe()).await)
            .await
    }

    pub async fn stranger_at(
        &mut self,
        Device {
            width,
            height,
            locale,
        }: Device,
        network: Network,
    ) -> Tab {
        let agent = if width < 700 {
            "Mozilla/5.0 (Linux; Android) Chrome"
        } else {
            "Mozilla/5.0 (X11; Linux) Chrome"
        };
        let options = BrowserContextOptions::builder()
            .viewport(Viewport { width, height })
            .locale(locale.to_owned())
            .user_agent(agent.to_owned());
        let context = self
            .browser
            .new_context_with_options(
                options
                    .has_touch(width < 700)
                    .is_mobile(width < 700)
                    .build(),
            )
            .await
            .unwrap();
        context
            .tracing()
            .await
            .unwrap()
            .start(TracingStartOptions::default().snapshots(true))
            .await
            .unwrap();
        self.open(context, network).await
    }

    /// Another tab of the same browser.
    pub async fn beside(&mut self, tab: &Tab, session_id: &str) -> Tab {
        let tab = self.open(tab.context.clone(), tab.network.clone()).await;
        tab.goto(&format!("/session/{session_id}")).await;
        tab
    }

    pub async fn restart_host(&mut self) {
        self.host.restart().await;
        self.follow_host();
    }

    /// Points the browsers at a host that has been started again.
    pub fn follow_host(&self) {
        self.host_url.send_replace(self.host.url.clone());
    }

    pub async fn kill_host(&mut self) {
        // Its port may be given to another test.
        self.host_url.send_replace(String::new());
        self.host.kill().await;
    }

    /// A console error, a panic or a request to another origin fails the scenario.
    async fn open(&mut self, context: BrowserContext, network: Network) -> Tab {
        let (page, complaints, origin) = (
            context.new_page().await.unwrap(),
            self.complaints.clone(),
            format!("{}/", network.url),
        );
        page.set_default_timeout(PATIENCE.as_millis() as f64).await;
        let complain = move |complaint: Option<String>| {
            complaints.lock().unwrap().extend(complaint);
            std::future::ready(Ok(()))
        };
        let (on_console, on_error) = (complain.clone(), complain.clone());
        // Chromium itself logs each failed attempt to connect, which some scenarios cause.
        let is_fault = |text: &str| !text.starts_with("WebSocket connection to");
        page.on_console(move |line| {
            on_console(
                (line.type_() == "error" && is_fault(line.text())).then(|| line.text().to_owned()),
            )
        })
        .await
        .unwrap();
        page.on_pageerror(move |error| on_error(Some(error)))
            .await
            .unwrap();
        page.on_request(move |request| {
            // The user may be sent away to sign in to an MCP server.
            complain(
                (!request.url().starts_with(&origin) && !request.url().contains("/authorize?"))
                    .then(|| request.url().to_owned()),
            )
        })
        .await
        .unwrap();
        self.tabs.push(Tab {
            page,
            network,
            context,
        });
        self.tabs.last().unwrap().clone()
    }

    async fn keep_evidence(&self, failure: &str) {
        let folder = build_dir().join("failures").join(
            std::thread::current()
                .name()
                .unwrap_or("scenario")
                .replace("::", "."),
        );
        std::fs::create_dir_all(&folder).unwrap();
        let complaints = self.complaints.lock().unwrap().join("\n");
        std::fs::write(
            folder.join("failure.txt"),
            format!("{failure}\n{complaints}\n"),
        )
        .unwrap();
        for (index, tab) in self.tabs.iter().enumerate() {
            let _ = tab
                .page
                .screenshot_to_file(&folder.join(format!("{index}.png")), None)
                .await;
            let trace = TracingStopOptions::default()
                .path(folder.join(format!("{index}.zip")).to_string_lossy());
            if let Ok(tracing) = tab.context.tracing().await {
                let _ = tracing.stop(trace).await;
            }
        }
        eprintln!(
            "{complaints}\nThe diff, screenshots and traces are in {}",
            folder.display()
        );
    }
}
