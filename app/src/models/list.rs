//! The host's models, in the settings.

use icondata_lu::{LuPlus, LuX};
use leptos::prelude::*;
use protocol::client_message::Body;
use protocol::{ModelInfo, Rights};

use crate::reactive::memo;
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::label;
use crate::widgets::{button, confirmed, live, when};

#[component]
pub fn ModelList() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let models = memo(move || app.host.get().map(|host| host.models).unwrap_or_default());
    let row = move |ModelInfo { id, is_stored }: ModelInfo| {
        let (name, remove) = (id.clone(), move || app.ask(Body::RemoveModel(id.clone())));
        let remove = (is_stored && app.may(Rights::Full))
            .then(|| confirmed(LuX, label!(remove), label!(remove), Box::new(remove)));
        html! { <li class="row"><code class="wrap">{name}</code> {remove}</li> }
    };
    let leave_for = move |dialog: RwSignal<bool>| {
        page.is_settings_open.set(false);
        dialog.set(true);
    };
    let buttons = move || {
        html! {
            <div class="row">
                {button("plain", Some(LuPlus), label!(connect_model), move || leave_for(page.is_connect_open))}
                {button("plain", None, label!(mcp_servers), move || leave_for(page.is_servers_open))}
            </div>
        }
        .into_any()
    };
    html! {
        <div class="list"><h3>{label!(models)}</h3> <ul>{live(move || models.get().into_iter().map(row).collect_view())}</ul></div>
        {when(move || app.may(Rights::Full), buttons)}
    }
}
