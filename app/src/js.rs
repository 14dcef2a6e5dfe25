//! Calls to parts of the browser that may be missing, as many are over plain HTTP. A missing one is an error here,
//! where a typed binding would throw and abort the page.

use js_sys::{Array, Function, JSON, Promise, Reflect};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;

/// Follows a path like "navigator.clipboard" from the window. Undefined if any part is missing.
pub fn global(path: &str) -> JsValue {
    path.split('.').fold(js_sys::global().into(), |object, name| get(&object, name))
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
    let result = get(object, method)
        .dyn_into::<Function>()
        .and_then(|method| method.apply(object, &Array::from_iter(arguments)));
    settle(result.map_or_else(|error| Promise::reject(&error), |value| Promise::resolve(&value)))
}

pub fn settle(promise: Promise) -> JsFuture {
    JsFuture::from(promise)
}

/// The text that the user has selected.
pub fn selection() -> String {
    let selection = leptos::prelude::window().get_selection().ok().flatten();
    selection.map(|selection| selection.to_string().into()).unwrap_or_default()
}
