//! Signing in with a link that is pasted or scanned. An installed iOS app gets no link that is opened in Safari.

use channel::Link;
use icondata_lu::LuScanLine;
use leptos::ev::SubmitEvent;
use leptos::prelude::*;

use super::scan::Scanner;
use crate::text::{label, tr};
use crate::widgets::{button, live, when};

#[component]
pub fn Join() -> impl IntoView {
    let (text, problem, is_scanning) = (
        RwSignal::new(String::new()),
        RwSignal::new(""),
        RwSignal::new(false),
    );
    let join = move |text: String| match Link::from_text(&text) {
        Ok(link) => drop(location().replace(&link.fragment())),
        Err(_) => problem.set(tr!(error_not_a_link)),
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        join(text.get_untracked());
    };
    let on_result = Callback::new(move |result: Result<String, &'static str>| {
        is_scanning.set(false);
        result.map_or_else(|cause| problem.set(cause), join);
    });
    let scan_label = Signal::derive(move || {
        if is_scanning.get() {
            tr!(cancel)
        } else {
            tr!(scan)
        }
    });
    let toggle = move || {
        problem.set("");
        is_scanning.update(|is_scanning| *is_scanning = !*is_scanning);
    };
    html! {
        <form class="join" on:submit=submit>
            <div class="row">
                <input
                    aria-label=label!(paste_link)
                    placeholder=label!(paste_link)
                    required
                    autocomplete="off"
                    autocapitalize="none"
                    spellcheck="false"
                    on:input=move |event| text.set(event_target_value(&event))
                />
                <button class="primary">{label!(sign_in)}</button>
            </div>
            {when(move || is_scanning.get(), move || html! { <Scanner on_result /> }.into_any())}
            {button("plain", Some(LuScanLine), scan_label, toggle)}
            {live(move || Some(problem.get()).filter(|text| !text.is_empty()).map(|text| html! { <p class="bad" role="alert">{text}</p> }))}
        </form>
    }
}
