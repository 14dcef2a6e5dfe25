//! A connection that a running command or an outside agent makes, to a domain that nothing allows
//! yet.

use client::ask::{reveal, server_of};
use leptos::prelude::*;
use protocol::HeldConnection;

use crate::text::t;

#[component]
pub fn ConnectionText(
    connection: HeldConnection,
    /// The name of the tool that connects, or the title of the agent.
    name: String,
    /// Whether allowing it lasts for the session, which its button then says.
    lasts: bool,
    is_open: bool,
) -> impl IntoView {
    let server = reveal(&server_of(&connection));
    let is_from_agent = connection.is_from_agent();
    // An agent that has no call open is named in place of a command, and the title says that.
    let has_command = !is_from_agent || connection.command != name;
    let title = move || {
        if is_from_agent {
            t!("ask-agent-connection", agent = &name, server = &server)
        } else {
            t!("ask-connection", server = &server)
        }
    };
    let detail = move || {
        if !is_from_agent {
            t!("ask-connection-detail")
        } else if lasts {
            t!("ask-agent-connection-lasting")
        } else {
            t!("ask-agent-connection-detail")
        }
    };

    view! {
        <div class="ask-body">
            <div>
                <h2>{title}</h2>
                {is_open.then(|| view! { <small>{detail}</small> })}
            </div>
            {has_command.then(|| view! { <pre class="output">{reveal(&connection.command)}</pre> })}
        </div>
    }
}
