//! A browser tab, which is driven by accessible names.

use playwright_rs::{BrowserContext, Locator, Page};
use serde_json::Value;

use crate::golden;
use crate::network::{Fault, Network};
use crate::waiting::{eventually, require};

/// One page of the app. Each method that looks at the page waits until what it expects is there.
#[derive(Clone)]
pub struct Tab {
    pub page: Page,
    /// The link between this tab's browser and its server.
    pub network: Network,
    /// The browser, whose storage its tabs share.
    pub context: BrowserContext,
}

// These methods find elements and act on them.
impl Tab {
    /// Finds elements by their ARIA role and their exact accessible name.
    pub fn role(&self, role: &str, name: &str) -> Locator {
        self.page
            .locator(format!("internal:role={role}[name={name:?}s]"))
    }

    pub fn button(&self, name: &str) -> Locator {
        self.role("button", name)
    }

    /// Finds the message box.
    pub fn composer(&self) -> Locator {
        self.page.locator(".composer textarea")
    }

    pub async fn click(&self, button: &str) {
        self.button(button).click(None).await.unwrap();
    }

    /// Approves the open plan. A long one opens at its top, and then has a second button in a bar.
    pub async fn approve(&self) {
        let in_sight = self.button("Approve and start").last();
        in_sight.click(None).await.unwrap();
    }

    /// Clicks the element that a CSS selector finds.
    pub async fn click_selector(&self, selector: &str) {
        self.page.locator(selector).click(None).await.unwrap();
    }

    /// Opens a menu, and clicks one of its items.
    pub async fn pick(&self, menu: &str, item: &str) {
        self.click(menu).await;
        self.click(item).await;
    }

    /// Opens the first fold whose summary has `text`.
    pub async fn unfold(&self, text: &str) {
        let summaries = self.page.locator(format!("summary:has-text({text:?})"));
        summaries.first().click(None).await.unwrap();
    }

    pub async fn fill(&self, label: &str, text: &str) {
        self.role("textbox", label).fill(text, None).await.unwrap();
    }

    pub async fn select(&self, label: &str, value: &str) {
        self.role("combobox", label)
            .select_option(value, None)
            .await
            .unwrap();
    }

    /// Puts `text` in the message box, and presses a key there.
    pub async fn compose_and_press(&self, text: &str, key: &str) {
        self.composer().fill(text, None).await.unwrap();
        self.composer().press(key, None).await.unwrap();
    }

    /// Sends or queues a message. On a touch screen that takes a button, since Enter starts a line.
    pub async fn send(&self, text: &str) {
        if self
            .evaluate("matchMedia('(pointer: coarse)').matches")
            .await
            == true
        {
            self.composer().fill(text, None).await.unwrap();
            // While a question waits there are both, and the first answers it.
            self.click_selector(".composer :is(.send, .queue) >> nth=0")
                .await;
        } else {
            self.compose_and_press(text, "Enter").await;
        }
    }

    /// Presses a key on whatever has the focus.
    pub async fn press_key(&self, key: &str) {
        self.page.keyboard().press(key, None).await.unwrap();
    }

    /// Types into whatever has the focus.
    pub async fn type_text(&self, text: &str) {
        self.page.keyboard().type_text(text, None).await.unwrap();
    }

    /// Turns the wheel over the transcript, and waits until the page stops following its end.
    pub async fn scroll_up(&self, pixels: u32) {
        let wheel = "box.dispatchEvent(new WheelEvent('wheel', {bubbles: true}))";
        self.evaluate(&format!(
            "((box) => ({wheel}, box.scrollTop -= {pixels}))(document.querySelector('.scroller'))"
        ))
        .await;
        self.until_true("!document.querySelector('.following')")
            .await;
    }

    /// Goes to a route of the app, such as `/session/ID`.
    pub async fn goto(&self, route: &str) {
        let url = format!("{}/#{route}", self.network.url);
        self.page.goto(&url, None).await.unwrap();
    }

    /// Opens a link that a host printed, through this tab's own network.
    pub async fn open_link(&self, link: &str) {
        let (_, route) = link.split_once('#').unwrap();
        self.goto(route).await;
    }

    pub async fn reload(&self) {
        self.page.reload(None).await.unwrap();
    }

    /// Mends the network, and has the browser say that it is back.
    pub async fn come_online(&self) {
        self.network.set(Fault::None);
        self.evaluate("dispatchEvent(new Event('online'))").await;
    }

    /// Runs JavaScript in the page, and returns its value.
    pub async fn evaluate(&self, script: &str) -> Value {
        self.page.evaluate::<(), Value>(script, None).await.unwrap()
    }

    /// Sends a command of Chromium's DevTools protocol.
    pub async fn devtools(&self, method: &str, parameters: Value) {
        let devtools = self.context.new_cdp_session(&self.page).await.unwrap();
        devtools.send(method, Some(parameters)).await.unwrap();
    }
}

// These methods wait for what the page shows.
impl Tab {
    /// Waits until a JavaScript expression is true.
    pub async fn until_true(&self, condition: &str) {
        eventually(async || {
            let value = self.evaluate(condition).await;
            require(value == true, format!("never true: {condition}"))
        })
        .await;
    }

    /// Waits until the page's ARIA snapshot has `text`.
    pub async fn sees(&self, text: &str) {
        eventually(async || {
            let page = self.snapshot().await;
            require(
                page.contains(text),
                format!("{text:?} should be in:\n{page}"),
            )
        })
        .await;
    }

    /// Waits until the page's ARIA snapshot does not have `text`.
    pub async fn sees_no(&self, text: &str) {
        eventually(async || {
            let page = self.snapshot().await;
            require(
                !page.contains(text),
                format!("{text:?} should not be in:\n{page}"),
            )
        })
        .await;
    }

    async fn snapshot(&self) -> String {
        golden::snapshot(&self.page.locator("body")).await
    }

    /// Waits until the page's main region matches `e2e/goldens/NAME.yml`.
    pub async fn golden(&self, name: &str) {
        self.golden_of(name, "main").await;
    }

    /// Waits until the region that a CSS selector finds matches its golden.
    pub async fn golden_of(&self, name: &str, selector: &str) {
        golden::check(name, &self.page.locator(selector)).await;
    }

    /// Waits until the message box holds exactly `text`.
    pub async fn has_draft(&self, text: &str) {
        let literal = Value::from(text);
        self.until_true(&format!(
            "document.querySelector('.composer textarea')?.value === {literal}"
        ))
        .await;
    }

    /// Waits until the address is a session's, and returns that session's id.
    pub async fn session_id(&self) -> String {
        self.until_true("location.hash.startsWith('#/session/')")
            .await;
        let id = self.evaluate("location.hash.split('/')[2]").await;
        id.as_str().unwrap().to_owned()
    }

    /// Waits until the code in sight has its colours, and returns how many elements the page has.
    pub async fn settled_elements(&self) -> usize {
        self.until_true(
            "!![...document.querySelectorAll('.reply pre')].at(-1)?.querySelector('span')",
        )
        .await;
        let count = self.evaluate("document.querySelectorAll('*').length").await;
        count.as_u64().unwrap() as usize
    }
}

// These methods read and write what the browser keeps in IndexedDB.
impl Tab {
    /// Waits until the stored outbox has this many commands.
    pub async fn has_stored_commands(&self, count: usize) {
        self.has_records("/outbox/", count).await;
    }

    /// Waits until this many drafts are stored, not counting reviews and a new session's choices.
    pub async fn has_stored_drafts(&self, count: usize) {
        self.has_records("/draft/", count).await;
    }

    /// Waits until a review with this text in it is stored.
    pub async fn has_stored_review(&self, text: &str) {
        let values = read_records("getAll");
        let decode = "(bytes) => { try { return atob(new TextDecoder()\
            .decode(bytes)) } catch { return '' } }";
        self.until_true(&format!(
            "{values}.then((values) => values.map({decode})\
             .some((text) => text.includes({text:?})))"
        ))
        .await;
    }

    async fn has_records(&self, folder: &str, count: usize) {
        let keys = read_records("getAllKeys");
        let is_counted =
            format!("(key) => key.includes('{folder}') && !/(review|choices).$/.test(key)");
        self.until_true(&format!(
            "{keys}.then((keys) => keys.filter({is_counted}).length === {count})"
        ))
        .await;
    }

    /// Stores records, which are given as an object from each key to an array of its bytes.
    pub async fn store_records(&self, records: &Value) {
        self.evaluate(&format!(
            "new Promise((resolve) => indexedDB.open('countersign').onsuccess = (opened) => {{
                const transaction = opened.target.result.transaction('records', 'readwrite');
                Object.entries({records}).forEach(([key, bytes]) =>
                    transaction.objectStore('records').put(new Uint8Array(bytes), key));
                transaction.oncomplete = () => resolve(true);
            }})"
        ))
        .await;
    }
}

/// Returns a JavaScript promise of what a method of the app's object store reads.
fn read_records(method: &str) -> String {
    format!(
        "new Promise((resolve) => indexedDB.open('countersign').onsuccess = (opened) => {{
            const store = opened.target.result.transaction('records').objectStore('records');
            store.{method}().onsuccess = (read) => resolve(read.target.result);
        }})"
    )
}
