//! Icons, from Lucide.

use icondata_core::Icon;
use leptos::prelude::*;

use crate::text::Label;

pub fn icon(icon: Icon) -> AnyView {
    drawing(icon.data, "icon")
}

/// An icon that says something that no text beside it does.
pub fn named_icon(picture: AnyView, class: &'static str, name: Label) -> AnyView {
    html! { <span class=class role="img" aria-label=name title=name>{picture}</span> }.into_any()
}

pub fn spinner() -> AnyView {
    drawing(icondata_lu::LuLoaderCircle.data, "icon spinner")
}

/// Countersign's own mark: a tick on a line.
pub fn mark() -> AnyView {
    drawing(
        r#"<path d="M2 13l5 5L17 5M13 19h9" stroke-width="3"/>"#,
        "icon accent",
    )
}

fn drawing(shapes: &'static str, class: &'static str) -> AnyView {
    html! { <svg class=class viewBox="0 0 24 24" aria-hidden="true" inner_html=shapes></svg> }
        .into_any()
}
