//! A browser tab, driven by accessible names.

use playwright_rs::{BrowserContext, Locator, Page};
use serde_json::Value;

use crate::network::{Fault, Network};
use crate::{eventually, golden};

const STORED_KEYS: &str = "new Promise((resolve) => indexedDB.open('countersign').onsuccess = (opened) =>
    opened.target.result.transaction('records').objectStore('records').getAllKeys().onsuccess = (read) => resolve(read.target.result))";

#[derive(Clone)]
pub struct Tab {
    pub page: Page,
    pub network: Network,
    pub context: BrowserContext,
}

impl Tab {
    pub fn role(&self, role: &str, name: &str) -> Locator {
        self.page
            .locator(format!("internal:role={role}[name={name:?}s]"))
    }

    pub fn button(&self, name: &str) -> Locator {
        self.role("button", name)
    }

    pub fn composer(&self) -> Locator {
        self.page.locator(".composer textarea")
    }

    pub async fn click(&self, button: &str) {
        self.button(button).click(None).await.unwrap();
    }

    /// Opens the fold whose line has `text`.
    pub async fn unfold(&self, text: &str) {
        self.page
            .locator(format!("summary:has-text({text:?})"))
            .first()
            .click(None)
            .await
            .unwrap();
    }

    pub async fn fill(&self, label: &str, text: &str) {
        self.role("textbox", label).fill(text, None).await.unwrap();
    }

    pub async fn press(&self, text: &str, key: &str) {
        self.composer().fill(text, None).await.unwrap();
        self.composer().press(key, None).await.unwrap();
    }

    /// On whatever has the focus.
    pub async fn key(&self, key: &str) {
        self.page.keyboard().press(key, None).await.unwrap();
    }

    pub async fn write(&self, text: &str) {
        self.page.keyboard().type_text(text, None).await.unwrap();
    }

    /// Turns the wheel over the transcript.
    pub async fn scroll_up(&self, pixels: u32) {
        let wheel = "box.dispatchEvent(new WheelEvent('wheel', {bubbles: true}))";
        self.evaluate(&format!(
            "((box) => ({wheel}, box.scrollTop -= {pixels}))(document.querySelector('.scroller'))"
        ))
        .await;
        self.holds("!document.querySelector('.following')").await;
    }

    pub async fn pick(&self, menu: &str, item: &str) {
        self.click(menu).await;
        self.click(item).await;
    }

    pub async fn send(&self, text: &str) {
        self.press(text, "Enter").await;
    }

    pub async fn select(&self, label: &str, value: &str) {
        self.role("combobox", label)
            .select_option(value, None)
            .await
            .unwrap();
    }

    pub async fn goto(&self, fragment: &str) {
        self.page
            .goto(&format!("{}/#{fragment}", self.network.url), None)
            .await
            .unwrap();
    }

    pub async fn reload(&self) {
        self.page.reload(None).await.unwrap();
    }

    pub async fn session_id(&self) -> String {
        self.holds("location.hash.startsWith('#/session/')").await;
        self.evaluate("location.hash.split('/')[2]")
            .await
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Waits until the page's ARIA snapshot has `text`.
    pub async fn sees(&self, text: &str) {
        self.until_shown(text, true).await;
    }

    pub async fn sees_no(&self, text: &str) {
        self.until_shown(text, false).await;
    }

    pub async fn has_draft(&self, text: &str) {
        self.holds(&format!(
            "document.querySelector('.composer textarea')?.value === {}",
            Value::from(text)
        ))
        .await;
    }

    /// Waits until the outbox in IndexedDB has this many commands.
    pub async fn has_stored(&self, commands: usize) {
        self.has_records("/outbox/", commands).await;
    }

    /// Waits until IndexedDB has a review with this text in it.
    pub async fn has_stored_review(&self, text: &str) {
        let values = STORED_KEYS.replace("getAllKeys", "getAll");
        let decode = "(bytes) => { try { return atob(new TextDecoder().decode(bytes)) } catch { return '' } }";
        self.holds(&format!("{values}.then((values) => values.map({decode}).some((text) => text.includes({text:?})))"))
            .await;
    }

    /// Other than reviews.
    pub async fn has_stored_drafts(&self, drafts: usize) {
        self.has_records("/draft/", drafts).await;
    }

    async fn has_records(&self, folder: &str, count: usize) {
        self.holds(&format!(
            "{STORED_KEYS}.then((keys) => keys.filter((key) => key.includes('{folder}') && !key.endsWith('/review/')).length === {count})"
        ))
        .await;
    }

    /// Puts records, each a key and its bytes, into IndexedDB.
    pub async fn store(&self, records: &Value) {
        self.evaluate(&format!(
            "new Promise((resolve) => indexedDB.open('countersign').onsuccess = (opened) => {{
                const transaction = opened.target.result.transaction('records', 'readwrite');
                Object.entries({records}).forEach(([key, bytes]) => transaction.objectStore('records').put(new Uint8Array(bytes), key));
                transaction.oncomplete = () => resolve(true);
            }})"
        ))
        .await;
    }

    /// The network returns, and the browser says so.
    pub async fn come_online(&self) {
        self.network.set(Fault::None);
        self.evaluate("dispatchEvent(new Event('online'))").await;
    }

    pub async fn golden(&self, name: &str) {
        self.golden_of(name, "main").await;
    }

    pub async fn golden_of(&self, name: &str, selector: &str) {
        golden::check(name, &self.page.locator(selector)).await;
    }

    pub async fn evaluate(&self, script: &str) -> Value {
        self.page.evaluate::<(), Value>(script, None).await.unwrap()
    }

    /// Waits until a JavaScript expression is true.
    pub async fn holds(&self, condition: &str) {
        eventually(async || {
            (self.evaluate(condition).await == true)
                .then_some(())
                .ok_or(format!("never true: {condition}"))
        })
        .await;
    }

    /// How many elements the page has, once the code in sight has its colours.
    pub async fn settled_elements(&self) -> usize {
        self.holds("!![...document.querySelectorAll('.reply pre')].at(-1)?.querySelector('span')")
            .await;
        self.evaluate("document.querySelectorAll('*').length")
            .await
            .as_u64()
            .unwrap() as usize
    }

    pub async fn devtools(&self, method: &str, parameters: Value) {
        self.context
            .new_cdp_session(&self.page)
            .await
            .unwrap()
            .send(method, Some(parameters))
            .await
            .unwrap();
    }

    async fn until_shown(&self, text: &str, is_shown: bool) {
        eventually(
            async || match golden::snapshot(&self.page.locator("body")).await {
                page if page.contains(text) == is_shown => Ok(()),
                page => Err(format!(
                    "{text:?} should{} be in:\n{page}",
                    if is_shown { "" } else { " not" }
                )),
            },
        )
        .await;
    }
}
