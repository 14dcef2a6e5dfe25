//! Making a link for one more device, and showing it as a QR code.

use leptos::prelude::*;
use leptos::task::spawn_local;
use protocol::client_message::Body;
use protocol::{CreateLink, PairingLink, Rights};

use super::rights_options;
use crate::js;
use crate::reactive::{effect, memo};
use crate::state::use_app;
use crate::text::{from_host, label, tr};
use crate::widgets::{Select, button, live};

/// Scanners need this many blank modules on each side.
const QUIET_ZONE: u32 = 4;

#[component]
pub fn Pair() -> impl IntoView {
    let (app, rights) = (use_app(), RwSignal::new(Rights::Approve));
    // Once a device has come, the link on screen has most likely been used.
    let count = memo(move || app.devices.read().others.len());
    effect(move || {
        count.track();
        rights.track();
        app.pairing.set(None);
    });
    on_cleanup(move || app.pairing.set(None));
    let create = move || {
        let origin = location().origin().unwrap_or_default();
        app.ask(Body::CreateLink(CreateLink {
            rights: rights.get_untracked().into(),
            origin,
        }));
    };
    let meaning = move || match rights.get() {
        Rights::Full => tr!(rights_full_detail),
        Rights::Approve => tr!(rights_approve_detail),
        _ => tr!(rights_view_detail),
    };
    let value = Signal::derive(move || rights.get().name().to_owned());
    let on_change = Callback::new(move |name: String| rights.set(name.parse().unwrap_or_default()));
    let warning = move || {
        app.host
            .get()
            .map(|host| from_host(&host.gateway_error))
            .filter(|error| !error.is_empty())
    };
    html! {
        <div class="row pair">
            <Select label=label!(new_device) options=rights_options() value on_change />
            {button("primary", None, label!(pair_device), create)}
        </div>
        <small>{live(meaning)}</small>
        {live(move || warning().map(|error| html! { <small class="bad">{tr!(gateway_down, error)}</small> }))}
        {live(move || app.pairing.get().map(link))}
    }
}

fn link(
    PairingLink {
        url,
        qr_path,
        qr_width,
        is_local,
        ..
    }: PairingLink,
) -> AnyView {
    let (is_copied, text, side) = (RwSignal::new(false), url.clone(), qr_width + 2 * QUIET_ZONE);
    let copy = move || {
        let copying = js::call(
            &js::global("navigator.clipboard"),
            "writeText",
            &[text.as_str().into()],
        );
        spawn_local(async move {
            is_copied.try_set(copying.await.is_ok());
        });
    };
    let copy_label = Signal::derive(move || {
        if is_copied.get() {
            tr!(copied)
        } else {
            tr!(copy)
        }
    });
    let select =
        |event: leptos::ev::FocusEvent| event_target::<web_sys::HtmlInputElement>(&event).select();
    let code = html! {
        <svg class="qr" role="img" aria-label=label!(qr_code) viewBox=format!("-{QUIET_ZONE} -{QUIET_ZONE} {side} {side}")><path d=qr_path /></svg>
    };
    html! {
        {(!is_local).then_some(code)}
        <div class="row">
            <input readonly aria-label=label!(link) value=url on:focus=select />
            {js::can_copy().then(|| button("plain", None, copy_label, copy))}
        </div>
        <small>{label!(link_detail)}" "{is_local.then_some(label!(link_is_local))}</small>
    }
    .into_any()
}
