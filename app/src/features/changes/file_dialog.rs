//! A dialog with a file as it is now, at the line that was named.

use client::ask::reveal;
use leptos::html::Div;
use leptos::prelude::*;
use protocol::limits::DIFF_LINES;

use super::paged_diff::PagedDiff;
use crate::browser;
use crate::state::{FileLocation, use_page};
use crate::text::t;
use crate::ui::{Dialog, on_resize};

const LINES_PER_PAGE: u32 = DIFF_LINES as u32;

/// Opens whenever `Page::file` is set.
#[component]
pub fn FileDialog() -> impl IntoView {
    let page = use_page();
    let is_open = RwSignal::new(false);
    Effect::new(move || is_open.set(page.file.read().is_some()));

    view! {
        <Dialog title=move || t!("file") is_open>
            <FileText location=page.file.get_untracked().unwrap_or_default() />
        </Dialog>
    }
}

#[component]
fn FileText(location: FileLocation) -> impl IntoView {
    let node = NodeRef::<Div>::new();
    let name = reveal(&location.path);
    let index = location.line.saturating_sub(1);
    let first_page = index / LINES_PER_PAGE;

    // The text changes size when it arrives. Its line is then marked and scrolled to, once.
    let is_seeking = StoredValue::new(index > 0);
    on_resize(node, move || {
        let selector = format!(
            "dialog .diff > div > :nth-child({})",
            index % LINES_PER_PAGE + 1
        );
        if is_seeking.try_get_value() == Some(true)
            && let Some(row) = browser::find(&selector)
        {
            is_seeking.set_value(false);
            row.set_class_name("sought");
            browser::scroll_into_view(&row, r#"{"block": "center"}"#);
        }
    });

    view! {
        <code class="wrap">{name}</code>
        <div class="wide">
            <div node_ref=node>
                <PagedDiff path=location.path first_page />
            </div>
        </div>
    }
}
