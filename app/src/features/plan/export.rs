//! Copying and downloading a plan as Markdown.

use icondata_lu::{LuCopy, LuDownload};
use leptos::prelude::*;
use protocol::Terms;

use crate::browser;
use crate::text::t;
use crate::ui::Button;

#[component]
pub fn ExportButtons(terms: Signal<Terms>, #[prop(optional)] class: &'static str) -> impl IntoView {
    let markdown = move || terms.get().to_markdown() + "\n";

    view! {
        <Show when=browser::can_copy>
            <Button
                class
                icon=LuCopy
                label=move || t!("copy-markdown")
                on_click=move || browser::copy(&markdown())
            />
        </Show>
        <Button
            class
            icon=LuDownload
            label=move || t!("download-markdown")
            on_click=move || browser::download("plan.md", &markdown())
        />
    }
}
