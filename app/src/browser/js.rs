//! Untyped calls to parts of the browser that may be missing, as many are over plain HTTP.
//!
//! A missing one is an error here, where a typed binding would throw and abort the page.

use js_sys::{Array, Function, JSON, Promise, Reflect};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;

/// Follows a path like "navigator.clipboard" from the window. A missing part gives `undefined`.
pub fn global(path: &str) -> JsValue {
    let mut object = js_sys::global().into();
    for name in path.split('.') {
        object = get(&object, name);
    }
    object
}

/// Returns a property of an object, or `undefined`.
pub fn get(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).unwrap_or_default()
}

/// Returns a property that is a string, or the empty string.
pub fn get_string(object: &JsValue, name: &str) -> String {
    get(object, name).as_string().unwrap_or_default()
}

/// Returns a property that is a number, or zero.
pub fn get_number(object: &JsValue, name: &str) -> f64 {
    get(object, name).as_f64().unwrap_or_default()
}

/// Makes a value from JSON, such as the options of a call.
pub fn json(text: &str) -> JsValue {
    JSON::parse(text).unwrap_or_default()
}

/// Calls a method, and returns a future of its result.
///
/// The method runs at once, and so within the user's gesture, even if nobody awaits the future.
pub fn call(
    object: &JsValue,
    method: &str,
    arguments: &[JsValue],
) -> impl Future<Output = Result<JsValue, JsValue>> + use<> {
    let promise = match call_now(object, method, arguments) {
        Ok(value) => Promise::resolve(&value),
        Err(error) => Promise::reject(&error),
    };
    JsFuture::from(promise)
}

/// Calls a method that does not return a promise.
pub fn call_now(object: &JsValue, method: &str, arguments: &[JsValue]) -> Result<JsValue, JsValue> {
    let function: Function = get(object, method).dyn_into()?;
    function.apply(object, &Array::from_iter(arguments))
}

/// Makes an instance of a global class, as `new` does.
pub fn construct(class: &str, arguments: &[JsValue]) -> Result<JsValue, JsValue> {
    let constructor: Function = global(class).dyn_into()?;
    Reflect::construct(&constructor, &Array::from_iter(arguments))
}
