//! Copying and downloading a plan as Markdown.

use icondata_lu::{LuCopy, LuDownload};
use leptos::prelude::*;
use protocol::Terms;
use wasm_bindgen::JsCast;

use crate::js;
use crate::text::label;
use crate::widgets::button;

pub fn buttons(class: &'static str, terms: Memo<Terms>) -> AnyView {
    let markdown = move || terms.get_untracked().to_markdown() + "\n";
    let copy = move || drop(js::call(&js::global("navigator.clipboard"), "writeText", &[markdown().into()]));
    let download = move || {
        let link: web_sys::HtmlElement = document().create_element("a").ok()?.dyn_into().ok()?;
        let url = format!("data:text/markdown;charset=utf-8,{}", js_sys::encode_uri_component(&markdown()));
        link.set_attribute("href", &url).and(link.set_attribute("download", "plan.md")).ok().map(|()| link.click())
    };
    let copy =
        js::global("navigator.clipboard").is_truthy().then(|| button(class, Some(LuCopy), label!(copy_markdown), copy));
    (copy, button(class, Some(LuDownload), label!(download_markdown), move || download().unwrap_or_default()))
        .into_any()
}
