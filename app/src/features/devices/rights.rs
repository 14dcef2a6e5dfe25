//! The rights of a device, in words and as a choice.

use leptos::prelude::*;
use protocol::Rights;

use crate::text::t;
use crate::ui::{Select, SelectOption};

pub fn rights_name(rights: Rights) -> String {
    match rights {
        Rights::Full => t!("rights-full"),
        Rights::Approve => t!("rights-approve"),
        _ => t!("rights-view"),
    }
}

pub fn rights_detail(rights: Rights) -> String {
    match rights {
        Rights::Full => t!("rights-full-detail"),
        Rights::Approve => t!("rights-approve-detail"),
        _ => t!("rights-view-detail"),
    }
}

#[component]
pub fn RightsSelect(
    #[prop(into)] label: Signal<String>,
    #[prop(into)] value: Signal<Rights>,
    #[prop(into)] on_change: Callback<Rights>,
) -> impl IntoView {
    let options = || {
        Rights::ALL
            .map(|rights| SelectOption::new(rights.name(), rights_name(rights)))
            .to_vec()
    };

    view! {
        <Select
            label
            options
            value=move || value.get().name().to_owned()
            on_change=move |name: String| on_change.run(name.parse().unwrap_or_default())
        />
    }
}
