//! A connection that a running command makes, to a domain that nothing allows yet.

use client::ask::{reveal, server_of};
use leptos::prelude::*;
use protocol::HeldConnection;

use crate::text::t;

#[component]
pub fn ConnectionText(connection: HeldConnection, is_open: bool) -> impl IntoView {
    let server = reveal(&server_of(&connection));

    view! {
        <div class="ask-body">
            <div>
                <h2>{move || t!("ask-connection", server = &server)}</h2>
                {is_open.then(|| view! { <small>{move || t!("ask-connection-detail")}</small> })}
            </div>
            <pre class="output">{reveal(&connection.command)}</pre>
        </div>
    }
}
