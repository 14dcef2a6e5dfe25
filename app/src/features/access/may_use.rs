//! The access that a plan or an amendment asks for, with a tick for each of its commands.

use client::access::servers;
use client::review::{Listed, Mark, list};
use icondata_lu::LuCheck;
use leptos::prelude::*;
use protocol::{Permissions, Uses};

use super::Entry;
use crate::state::use_app;
use crate::text::t;
use crate::ui::Icon;

/// The ticks of a card that waits for a decision.
#[derive(Clone, Copy)]
pub struct Ticks {
    pub ticked: Signal<Vec<String>>,
    pub is_enabled: Signal<bool>,
    pub on_toggle: Callback<String>,
}

/// The label "May use" and its entries, for a `<dl>`. It draws nothing if there are no entries.
#[component]
pub fn MayUse(
    #[prop(into)] uses: Signal<Uses>,
    /// With this, the entries that were added or removed since then are marked.
    #[prop(optional, into)]
    earlier: Signal<Option<Uses>>,
    ticks: Option<Ticks>,
) -> AnyView {
    let compare = move |part: fn(&Uses) -> Vec<String>| {
        Memo::new(move |_| {
            let earlier = earlier.read().as_ref().map(part);
            list(&part(&uses.read()), earlier.as_deref())
        })
    };
    let servers = compare(servers);
    let commands = compare(|uses| uses.commands.clone());

    let server_items = move || {
        let entries = servers.get().into_iter();
        entries
            .map(|entry| view! { <li><Entry entry /></li> })
            .collect_view()
    };
    let command_items = move || {
        let entries = commands.get().into_iter();
        entries
            .map(|entry| view! { <CommandItem entry ticks /> })
            .collect_view()
    };

    view! {
        <Show when=move || !servers.read().is_empty() || !commands.read().is_empty()>
            <dt>{move || t!("may-use")}</dt>
            <dd class="may-use">
                <ul hidden=move || servers.read().is_empty()>{server_items}</ul>
                <ul class="commands" hidden=move || commands.read().is_empty()>{command_items}</ul>
                <Show when=move || ticks.is_some() && !uses.read().commands.is_empty()>
                    <TickMeaning />
                </Show>
            </dd>
        </Show>
    }
    .into_any()
}

#[component]
fn CommandItem(entry: Listed, ticks: Option<Ticks>) -> AnyView {
    let Some(ticks) = ticks.filter(|_| entry.mark != Mark::Removed) else {
        return view! {
            <li class="file-line">
                <Entry entry />
                <small>{move || t!("outside-sandbox")}</small>
            </li>
        }
        .into_any();
    };
    let command = StoredValue::new(entry.text.clone());
    let is_ticked = move || ticks.ticked.read().contains(&command.read_value());

    view! {
        <li class="ticked-command">
            <button
                type="button"
                class="option"
                role="checkbox"
                aria-checked=move || is_ticked().to_string()
                disabled=move || !ticks.is_enabled.get()
                on:click=move |_| ticks.on_toggle.run(command.get_value())
            >
                <span class="tick"><Icon icon=LuCheck /></span>
                <span class="wrap"><Entry entry /></span>
            </button>
        </li>
    }
    .into_any()
}

#[component]
fn TickMeaning() -> impl IntoView {
    let app = use_app();
    let meaning = move || {
        if app.screen.read().permissions == Permissions::Full {
            t!("tick-meaning-full")
        } else {
            t!("tick-meaning")
        }
    };

    view! { <small class="explanation">{meaning}</small> }
}
