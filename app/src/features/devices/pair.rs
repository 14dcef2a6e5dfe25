//! Making a link for one more device, and showing it as a QR code.

use leptos::ev::FocusEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;
use protocol::client_message::Body;
use protocol::{CreateLink, PairingLink, Rights};
use web_sys::HtmlInputElement;

use super::rights::{RightsSelect, rights_detail};
use crate::browser;
use crate::state::use_app;
use crate::text::{from_host, t};
use crate::ui::Button;

/// Scanners need this many blank modules on each side of a code.
const QUIET_ZONE: u32 = 4;

#[component]
pub fn PairDevice() -> impl IntoView {
    let app = use_app();
    let rights = RwSignal::new(Rights::Approve);

    // The link on screen goes when other rights are chosen. It also goes once a device has come,
    // since it has then most likely been used.
    let device_count = Memo::new(move |_| app.devices.read().others.len());
    Effect::watch(
        move || (device_count.get(), rights.get()),
        move |_, _, _| app.pairing.set(None),
        true,
    );
    on_cleanup(move || app.pairing.set(None));

    let create_link = move || {
        app.request(Body::CreateLink(CreateLink {
            rights: rights.get().into(),
            origin: location().origin().unwrap_or_default(),
        }));
    };
    let gateway_error = move || {
        app.host_info(|host| from_host(&host.gateway_error, &host.gateway_error_translation))
    };

    view! {
        <div class="row pair">
            <RightsSelect
                label=move || t!("new-device")
                value=rights
                on_change=move |chosen: Rights| rights.set(chosen)
            />
            <Button class="primary" label=move || t!("pair-device") on_click=create_link />
        </div>
        <small>{move || rights_detail(rights.get())}</small>
        <Show when=move || !gateway_error().is_empty()>
            <small class="bad">{move || t!("gateway-down", cause = gateway_error())}</small>
        </Show>
        <ShowLet some=app.pairing let:link>
            <LinkDetails link />
        </ShowLet>
    }
}

/// Shows a link as text, and as a QR code if another machine can open it.
#[component]
fn LinkDetails(link: PairingLink) -> impl IntoView {
    let is_local = link.is_local;
    let url = StoredValue::new(link.url);
    let is_copied = RwSignal::new(false);

    let copy = move || {
        let copying = browser::try_copy(&url.get_value());
        spawn_local(async move {
            is_copied.try_set(copying.await);
        });
    };
    let select_all = |event: FocusEvent| event_target::<HtmlInputElement>(&event).select();

    view! {
        {(!is_local).then(|| view! { <QrCode path=link.qr_path width=link.qr_width /> })}
        <div class="row">
            <input
                readonly
                aria-label=move || t!("link")
                value=url.get_value()
                on:focus=select_all
            />
            <Show when=browser::can_copy>
                <Button
                    class="plain"
                    label=move || if is_copied.get() { t!("copied") } else { t!("copy") }
                    on_click=copy
                />
            </Show>
        </div>
        <small>
            {move || t!("link-detail")}
            " "
            <Show when=move || is_local>{move || t!("link-is-local")}</Show>
        </small>
    }
}

#[component]
fn QrCode(path: String, width: u32) -> impl IntoView {
    let side = width + 2 * QUIET_ZONE;
    let view_box = format!("-{QUIET_ZONE} -{QUIET_ZONE} {side} {side}");

    view! {
        <svg class="qr" role="img" aria-label=move || t!("qr-code") viewBox=view_box>
            <path d=path />
        </svg>
    }
}
