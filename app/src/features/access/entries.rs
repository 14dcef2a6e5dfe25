//! The paths, servers and commands in a card's lists.

use client::ask::reveal;
use client::review::{Listed, Mark};
use leptos::prelude::*;

/// One entry, marked if it was added or removed.
#[component]
pub fn Entry(entry: Listed) -> AnyView {
    let code = view! { <code>{reveal(&entry.text)}</code> };
    match entry.mark {
        Mark::Same => code.into_any(),
        Mark::Added => view! { <ins>{code}</ins> }.into_any(),
        Mark::Removed => view! { <del>{code}</del> }.into_any(),
    }
}

/// A label and its entries, for a `<dl>`. It draws nothing if there are no entries.
#[component]
pub fn EntryRow(
    #[prop(into)] label: Signal<String>,
    entries: Vec<String>,
    /// With "commands", each entry has a line to itself.
    #[prop(optional)]
    class: &'static str,
    /// This follows the entries, unless it is empty.
    #[prop(optional, into)]
    note: Signal<String>,
) -> AnyView {
    if entries.is_empty() {
        return ().into_any();
    }
    let items = entries
        .iter()
        .map(|entry| view! { <li><code>{reveal(entry)}</code></li> })
        .collect_view();
    let note = move || {
        let note = note.get();
        (!note.is_empty()).then(|| view! { <small class="explanation">{note}</small> })
    };

    view! {
        <dt>{label}</dt>
        <dd>
            <ul class=class>{items}</ul>
            {note}
        </dd>
    }
    .into_any()
}
