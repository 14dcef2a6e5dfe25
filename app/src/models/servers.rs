//! The host's MCP servers: each one's state and log, signing in, adding one, and the browser switch.

use icondata_lu::{LuRotateCw, LuX};
use leptos::prelude::*;
use protocol::client_message::Body;
use protocol::manage_mcp::Action;
use protocol::{ManageMcp, McpServer, McpState};
use wasm_bindgen::JsValue;

use crate::reactive::{Memo, effect, memo};
use crate::shell::use_page;
use crate::state::{App, use_app};
use crate::text::{count, from_host, label, tr};
use crate::widgets::{Dialog, Each, Fold, Pick, button, confirmed, icon_button, live, option};

const RETURN_PATH: &str = "/signed-in";
const EXAMPLE: &str = r#"{"mcpServers": {"docs": {"url": "https://…/mcp"}}}"#;

#[component]
pub fn Servers() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    // An authorization server has sent the browser back. Its code goes to the host through the sealed channel.
    let mut returned = location()
        .href()
        .ok()
        .filter(|_| location().pathname().is_ok_and(|path| path == RETURN_PATH));
    if returned.is_some() {
        let _ = window()
            .history()
            .and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some("/")));
        page.is_servers_open.set(true);
    }
    effect(move || {
        returned
            .take_if(|_| app.is_online())
            .into_iter()
            .for_each(|url| manage(app, "", Action::FinishSignIn(url)))
    });
    effect(move || {
        let url = app.mcp_answer.get().sign_in_url;
        if ["https://", "http://"]
            .iter()
            .any(|scheme| url.starts_with(scheme))
        {
            let _ = location().assign(&url);
        }
    });
    html! { <Dialog title=label!(mcp_servers) is_open=page.is_servers_open><Contents /></Dialog> }
}

#[component]
fn Contents() -> impl IntoView {
    let (app, text) = (use_app(), RwSignal::new(String::new()));
    let servers = memo(move || {
        app.host
            .get()
            .map(|host| host.mcp_servers)
            .unwrap_or_default()
    });
    let has_browser = Signal::derive(move || servers.read().iter().any(|server| server.is_browser));
    let switch = Box::new(move || manage(app, "", Action::Browser(!has_browser.get_untracked())));
    let row = move |first: McpServer| {
        server(memo(move || {
            servers
                .read()
                .iter()
                .find(|server| server.name == first.name)
                .unwrap_or(&first)
                .clone()
        }))
    };
    let error =
        move || Some(from_host(&app.mcp_answer.read().error)).filter(|error| !error.is_empty());
    // What was typed stays until the host has taken it.
    let known = memo(move || servers.read().len());
    effect(move || {
        known.track();
        text.set(String::new());
    });
    html! {
        {option(Pick::Several, label!(browser_automation).into_any(), label!(browser_detail).into_any(), has_browser, switch)}
        <div class="list"><ul><Each each=move || servers.get() key=|server| server.name.clone() children=row /></ul></div>
        <small>{label!(mcp_detail)}</small>
        {live(move || error().map(|error| html! { <p class="bad" role="alert">{error}</p> }))}
        <Fold summary=label!(add_server).into_any()>
            <div class="join">
                <textarea
                    class="json"
                    rows="5"
                    aria-label=label!(server_json)
                    placeholder=EXAMPLE
                    spellcheck="false"
                    autocapitalize="none"
                    prop:value=text
                    on:input=move |event| text.set(event_target_value(&event))
                ></textarea>
                {button("primary", None, label!(add), move || manage(app, "", Action::Add(text.get_untracked())))}
            </div>
        </Fold>
    }
}

fn server(server: Memo<McpServer>) -> AnyView {
    let (
        app,
        McpServer {
            name, is_stored, ..
        },
    ) = (use_app(), server.get_untracked());
    let act = move |action: Action| manage(app, &server.get_untracked().name, action);
    let state = move || match server.read().state() {
        McpState::Ready => (
            "",
            tr!(
                server_ready,
                server.read().tools,
                count(server.read().tokens.into())
            ),
        ),
        McpState::Starting => ("", tr!(server_starting).to_owned()),
        McpState::NeedsSignIn => ("wait", tr!(server_needs_sign_in).to_owned()),
        McpState::Failed => ("bad", from_host(&server.get().error)),
    };
    let sign_in = move || {
        act(Action::SignIn(format!(
            "{}{RETURN_PATH}",
            location().origin().unwrap_or_default()
        )))
    };
    let remedy = move || match server.read().state() {
        McpState::NeedsSignIn => button("primary", None, label!(sign_in), sign_in),
        _ => icon_button(LuRotateCw, label!(restart), move || {
            act(Action::Restart(true))
        }),
    };
    let log = move || {
        let log = RwSignal::new(String::new());
        effect(move || {
            server.track();
            act(Action::ReadLog(true));
        });
        effect(move || {
            let answer = app.mcp_answer.get();
            answer
                .log
                .filter(|_| answer.name == server.read_untracked().name)
                .into_iter()
                .for_each(|text| log.set(text));
        });
        html! { <pre class="output">{log}</pre> }
    };
    html! {
        <li class="server">
            <div class="row">
                <div class="wrap"><b>{name}</b>" "<small class=move || state().0>{live(move || state().1)}</small></div>
                {live(remedy)}
                {is_stored.then(|| confirmed(LuX, label!(remove), label!(remove), Box::new(move || act(Action::Remove(true)))))}
            </div>
            <Fold summary=label!(log).into_any()>{log()}</Fold>
        </li>
    }
    .into_any()
}

fn manage(app: App, name: &str, action: Action) {
    untrack(|| {
        app.ask(Body::ManageMcp(ManageMcp {
            name: name.to_owned(),
            action: Some(action),
        }))
    });
}
