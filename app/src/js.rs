//! Calls to parts of the browser that may be missing, as many are over plain HTTP. A missing one is an error here,
//! where a typed binding would throw and abort the page.

use js_sys::{Array, Function, JSON, Promise, Reflect};
use leptos::prelude::{document, window};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::HtmlElement;

/// Follows a path like "navigator.clipboard" from the window. Undefined if any part is missing.
pub fn global(path: &str) -> JsValue {
    path.split('.')
        .fold(js_sys::global().into(), |object, name| get(&object, name))
}

pub fn get(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).unwrap_or_default()
}

pub fn literal(json: &str) -> JsValue {
    JSON::parse(json).unwrap_or_default()
}

/// The method runs at once, so within the user's gesture. The future has its result.
pub fn call(
    object: &JsValue,
    method: &str,
    arguments: &[JsValue],
) -> impl Future<Output = Result<JsValue, JsValue>> + use<> {
    settle(call_now(object, method, arguments).map_or_else(
        |error| Promise::reject(&error),
        |value| Promise::resolve(&value),
    ))
}

pub fn call_now(object: &JsValue, method: &str, arguments: &[JsValue]) -> Result<JsValue, JsValue> {
    get(object, method)
        .dyn_into::<Function>()?
        .apply(object, &Array::from_iter(arguments))
}

pub fn settle(promise: Promise) -> JsFuture {
    JsFuture::from(promise)
}

/// The text that the user has selected.
pub fn selection() -> String {
    let selection = window().get_selection().ok().flatten();
    selection
        .map(|selection| selection.to_string().into())
        .unwrap_or_default()
}

pub fn construct(class: &str, arguments: &[JsValue]) -> Result<JsValue, JsValue> {
    Reflect::construct(
        &global(class).dyn_into::<Function>()?,
        &Array::from_iter(arguments),
    )
}

pub fn element(selector: &str) -> Option<HtmlElement> {
    Some(document().query_selector(selector).ok()??.unchecked_into())
}

/// `options` is JSON, such as `{"block": "center"}`.
pub fn scroll_to(element: &JsValue, options: &str) {
    drop(call_now(element, "scrollIntoView", &[literal(options)]));
}

/// Brings a card's foot, where its buttons are, to the bottom of the transcript.
pub fn scroll_to_foot(selector: &str) {
    element(selector)
        .into_iter()
        .for_each(|card| card.scroll_into_view_with_bool(false));
}

/// It is missing over plain HTTP.
pub fn can_copy() -> bool {
    global("navigator.clipboard").is_truthy()
}

pub fn copy(text: &str) {
    drop(call(
        &global("navigator.clipboard"),
        "writeText",
        &[text.into()],
    ));
}

pub fn download(name: &str, text: &str) {
    let (name, parts) = (name.to_owned(), Array::of1(&text.into()));
    let save = async move {
        let url = call(
            &global("URL"),
            "createObjectURL",
            &[construct("Blob", &[parts.into()])?],
        )
        .await?;
        let link: HtmlElement = document().create_element("a")?.unchecked_into();
        link.set_attribute("href", &url.as_string().unwrap_or_default())?;
        link.set_attribute("download", &name)
            .map(|()| link.click())?;
        gloo_timers::future::TimeoutFuture::new(60_000).await;
        call(&global("URL"), "revokeObjectURL", &[url]).await
    };
    leptos::task::spawn_local(async { drop(save.await) });
}
