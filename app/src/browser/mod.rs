//! Small services of the browser: finding elements, scrolling, the clipboard and downloads.

pub mod js;
mod next_input;

use gloo_events::{EventListener, EventListenerOptions};
use gloo_timers::future::TimeoutFuture;
use js_sys::Array;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Event, HtmlElement, Selection};

pub use self::next_input::before_next_input;

/// Up to this width, in CSS pixels, the page is laid out for a phone.
const PHONE_WIDTH: f64 = 700.0;

/// How long the browser gets to start a download before its data is released.
const DOWNLOAD_MS: u32 = 60_000;

/// Says whether the window is too wide for a phone, and so probably has a keyboard.
pub fn is_desktop() -> bool {
    let width = window().inner_width().unwrap_or_default();
    width.as_f64().is_some_and(|width| width > PHONE_WIDTH)
}

/// Says whether the main way to point is a finger, and so the keyboard is probably on the screen.
pub fn has_touch_screen() -> bool {
    let query = js::call_now(&window(), "matchMedia", &["(pointer: coarse)".into()]);
    query.is_ok_and(|query| js::get(&query, "matches").is_truthy())
}

/// Returns the first element that matches a CSS selector.
pub fn find(selector: &str) -> Option<HtmlElement> {
    let element = document().query_selector(selector).ok()??;
    Some(element.unchecked_into())
}

/// Focuses the first element that matches, if there is one.
pub fn focus(selector: &str) {
    if let Some(element) = find(selector) {
        let _ = element.focus();
    }
}

/// Clicks the first element that matches, if there is one.
pub fn click(selector: &str) {
    if let Some(element) = find(selector) {
        element.click();
    }
}

/// Scrolls an element into view. `options` is JSON, such as `{"block": "center"}`.
pub fn scroll_into_view(element: &JsValue, options: &str) {
    let _ = js::call_now(element, "scrollIntoView", &[js::json(options)]);
}

/// Brings the end of a card, where its buttons are, to the bottom of the transcript.
pub fn scroll_to_end_of(selector: &str) {
    if let Some(card) = find(selector) {
        card.scroll_into_view_with_bool(false);
    }
}

/// Returns what the user has selected, unless that is only a caret.
pub fn selection() -> Option<Selection> {
    let selection = window().get_selection().ok()??;
    (!selection.is_collapsed()).then_some(selection)
}

/// Returns the text that the user has selected.
pub fn selected_text() -> String {
    match window().get_selection() {
        Ok(Some(selection)) => selection.to_string().into(),
        _ => String::new(),
    }
}

/// Changes the address bar without loading anything or adding to the history.
pub fn replace_address(url: &str) {
    if let Ok(history) = window().history() {
        let _ = history.replace_state_with_url(&JsValue::NULL, "", Some(url));
    }
}

/// Listens on the document for as long as the current component lives.
///
/// The listener is passive, so scrolling never waits for it.
pub fn on_document(event: &'static str, handler: impl FnMut(&Event) + 'static) {
    StoredValue::new_local(EventListener::new(&document(), event, handler));
}

/// Listens like [`on_document`], with a handler that may call `prevent_default`.
pub fn intercept_on_document(event: &'static str, handler: impl FnMut(&Event) + 'static) {
    let options = EventListenerOptions::enable_prevent_default();
    let listener = EventListener::new_with_options(&document(), event, options, handler);
    StoredValue::new_local(listener);
}

/// Says whether there is a clipboard. It is missing over plain HTTP.
pub fn can_copy() -> bool {
    js::global("navigator.clipboard").is_truthy()
}

/// Starts to copy text at once, and returns a future that says whether that worked.
pub fn try_copy(text: &str) -> impl Future<Output = bool> + use<> {
    let clipboard = js::global("navigator.clipboard");
    let copying = js::call(&clipboard, "writeText", &[text.into()]);
    async move { copying.await.is_ok() }
}

/// Copies text, and ignores a failure.
pub fn copy(text: &str) {
    drop(try_copy(text));
}

/// Has the browser save text as a file.
pub fn download(name: &str, text: &str) {
    let name = name.to_owned();
    let parts = Array::of1(&text.into());
    spawn_local(async move {
        let _ = save_blob(&name, parts).await;
    });
}

async fn save_blob(name: &str, parts: Array) -> Result<(), JsValue> {
    let blob = js::construct("Blob", &[parts.into()])?;
    let url = js::call(&js::global("URL"), "createObjectURL", &[blob]).await?;

    let link: HtmlElement = document().create_element("a")?.unchecked_into();
    link.set_attribute("href", &url.as_string().unwrap_or_default())?;
    link.set_attribute("download", name)?;
    link.click();

    TimeoutFuture::new(DOWNLOAD_MS).await;
    js::call(&js::global("URL"), "revokeObjectURL", &[url]).await?;
    Ok(())
}
