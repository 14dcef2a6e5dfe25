//! Icons, from Lucide.

use icondata_lu::LuLoaderCircle;
use leptos::prelude::*;

/// One of the constants of `icondata_lu`.
pub type IconData = icondata_core::Icon;

/// An icon that only decorates, and is hidden from screen readers.
#[component]
pub fn Icon(icon: IconData) -> impl IntoView {
    view! { <Svg class="icon" shapes=icon.data /> }
}

/// Gives a name to an icon that says something that no text beside it does.
#[component]
pub fn LabelledIcon(
    class: &'static str,
    #[prop(into)] label: Signal<String>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <span class=class role="img" aria-label=label title=label>
            {children.map(|children| children())}
        </span>
    }
}

#[component]
pub fn Spinner() -> impl IntoView {
    view! { <Svg class="icon spinner" shapes=LuLoaderCircle.data /> }
}

/// Countersign's own mark: a tick on a line.
#[component]
pub fn Logo() -> impl IntoView {
    let shapes = r#"<path d="M2 13l5 5L17 5M13 19h9" stroke-width="3"/>"#;
    view! { <Svg class="icon accent" shapes /> }
}

#[component]
fn Svg(class: &'static str, shapes: &'static str) -> impl IntoView {
    view! { <svg class=class viewBox="0 0 24 24" aria-hidden="true" inner_html=shapes></svg> }
}
