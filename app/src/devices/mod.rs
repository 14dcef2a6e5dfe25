//! The dialog with a host's devices, where more are paired and more hosts are added.

mod join;
mod pair;
mod scan;

use std::cmp::Ordering;

use icondata_lu::{LuLogOut, LuX};
use leptos::prelude::*;
use protocol::change_device::Change;
use protocol::client_message::Body;
use protocol::{ChangeDevice, Device, REVISION, Rights};

pub use self::join::Join;
use self::pair::Pair;
use crate::reactive::{Memo, memo};
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{from_host, label, moment, tr};
use crate::widgets::{Dialog, Each, Fold, Select, confirmed, live, when};

#[component]
pub fn Devices() -> impl IntoView {
    let app = use_app();
    let all = memo(move || {
        app.devices.with(|list| {
            list.own
                .iter()
                .chain(&list.others)
                .cloned()
                .collect::<Vec<Device>>()
        })
    });
    let row = move |first: Device| {
        device(memo(move || {
            all.read()
                .iter()
                .find(|device| device.id == first.id)
                .unwrap_or(&first)
                .clone()
        }))
    };
    let versions = move || match app.host.read().as_ref()?.revision.cmp(&REVISION) {
        Ordering::Less => Some(tr!(host_is_older)),
        Ordering::Greater => Some(tr!(app_is_older)),
        Ordering::Equal => None,
    };
    html! {
        <Dialog title=label!(devices) is_open=use_page().is_devices_open>
            {live(move || app.problem.get().map(|problem| html! { <p class="bad" role="alert">{problem}</p> }))}
            {live(move || versions().map(|note| html! { <small class="wait">{note}</small> }))}
            <fieldset class="list" role="none" disabled=move || !app.is_online()>
                <h3>{live(move || tr!(devices_of, app.name.get()))}</h3>
                <ul><Each each=move || all.get() key=|device| device.id.clone() children=row /></ul>
            </fieldset>
            {when(move || app.is_online() && app.may(Rights::Full), || Pair().into_any())}
            <Fold summary=label!(add_host).into_any()><Join /></Fold>
        </Dialog>
    }
}

fn device(device: Memo<Device>) -> AnyView {
    let (app, id) = (use_app(), StoredValue::new(device.get_untracked().id));
    let is_own = app.devices.with_untracked(|list| {
        list.own
            .as_ref()
            .is_some_and(|own| own.id == id.get_value())
    });
    let change = move |change: Change| {
        app.ask(Body::ChangeDevice(ChangeDevice {
            id: id.get_value(),
            change: Some(change),
        }))
    };
    let state = move || match device.get() {
        _ if is_own => format!(
            "{} · {}",
            tr!(this_device),
            rights_name(device.read().rights())
        ),
        Device {
            is_connected: true, ..
        } => tr!(connected).to_owned(),
        Device { used_at, .. } => tr!(last_used, moment(used_at)),
    };
    let name = memo(move || device.get().name);
    let rights = Signal::derive(move || device.read().rights().name().to_owned());
    let set_rights = Callback::new(move |name: String| {
        change(Change::Rights(
            name.parse::<Rights>().unwrap_or_default().into(),
        ))
    });
    let (picture, label) = if is_own {
        (LuLogOut, label!(sign_out))
    } else {
        (LuX, label!(revoke_device))
    };
    html! {
        <li class="row device">
            <div class="wrap">
                <input aria-label=label!(device_name) maxlength="60" prop:value=name on:change=move |event| change(Change::Name(event_target_value(&event))) />
                <small>{live(state)}</small>
                <small class="bad">{live(move || from_host(&device.get().push_error))}</small>
            </div>
            {(!is_own).then(|| html! { <Select label=label!(rights) options=rights_options() value=rights on_change=set_rights /> })}
            {confirmed(picture, label, label, Box::new(move || change(Change::Revoke(true))))}
        </li>
    }
    .into_any()
}

fn rights_options() -> Signal<Vec<(String, String)>> {
    Signal::derive(|| {
        Rights::ALL
            .map(|rights| (rights.name().to_owned(), rights_name(rights).to_owned()))
            .to_vec()
    })
}

fn rights_name(rights: Rights) -> &'static str {
    match rights {
        Rights::Full => tr!(rights_full),
        Rights::Approve => tr!(rights_approve),
        _ => tr!(rights_view),
    }
}
