//! Copying and downloading a plan as Markdown.

use icondata_lu::{LuCopy, LuDownload};
use leptos::prelude::*;
use protocol::Terms;

use crate::js;
use crate::reactive::Memo;
use crate::text::label;
use crate::widgets::button;

pub fn buttons(class: &'static str, terms: Memo<Terms>) -> AnyView {
    let markdown = move || terms.get_untracked().to_markdown() + "\n";
    let copy = js::can_copy().then(|| {
        button(class, Some(LuCopy), label!(copy_markdown), move || {
            js::copy(&markdown())
        })
    });
    (
        copy,
        button(
            class,
            Some(LuDownload),
            label!(download_markdown),
            move || js::download("plan.md", &markdown()),
        ),
    )
        .into_any()
}
