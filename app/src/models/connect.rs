//! "Connect a model". The host tries the settings before it keeps them.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use protocol::client_message::Body;
use protocol::{Api, ModelSettings, Provider};

use crate::reactive::{effect, memo};
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{Label, explain, label, tr};
use crate::widgets::{Dialog, Select, is_composing, live};

const APIS: [(Api, &str); 3] = [
    (Api::Chat, "Chat Completions"),
    (Api::Responses, "Responses"),
    (Api::Messages, "Messages"),
];

#[component]
pub fn ConnectModel() -> impl IntoView {
    html! { <Dialog title=label!(connect_model) is_open=use_page().is_connect_open><Form /></Dialog> }
}

#[component]
fn Form() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let providers = StoredValue::new(
        app.host
            .get_untracked()
            .map(|host| host.providers)
            .unwrap_or_default(),
    );
    let (provider, settings, is_asking) = (
        RwSignal::new(String::new()),
        RwSignal::new(ModelSettings::default()),
        RwSignal::new(false),
    );
    let choose = Callback::new(move |name: String| {
        let Provider {
            api,
            base_url,
            model,
            context_window,
            ..
        } = providers
            .get_value()
            .into_iter()
            .find(|known| known.name == name)
            .unwrap_or_default();
        settings.set(ModelSettings {
            api,
            base_url,
            model,
            api_key: String::new(),
            context_window,
        });
        provider.set(name);
    });
    choose.run(
        providers
            .read_value()
            .first()
            .map(|first| first.name.clone())
            .unwrap_or_default(),
    );
    app.model_answer.set(None);
    effect(move || match app.model_answer.get() {
        Some(Ok(())) => page.is_connect_open.set(false),
        answer if answer.is_some() || !app.is_online() => is_asking.set(false),
        _ => {}
    });
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        app.model_answer.set(None);
        is_asking.set(true);
        app.ask(Body::ConnectModel(settings.get_untracked()));
    };
    let provider_options = Signal::derive(move || {
        let known = providers
            .get_value()
            .into_iter()
            .map(|known| (known.name.clone(), known.name));
        known
            .chain([(String::new(), tr!(other_provider).to_owned())])
            .collect()
    });
    let api_options = Signal::stored(
        APIS.map(|(api, name)| (api.as_str_name().to_owned(), name.to_owned()))
            .to_vec(),
    );
    let api = Signal::derive(move || settings.read().api().as_str_name().to_owned());
    let set_api = Callback::new(move |name: String| {
        settings
            .write()
            .set_api(Api::from_str_name(&name).unwrap_or_default())
    });
    let error = move || {
        app.model_answer
            .get()?
            .err()
            .map(|refusal| html! { <p class="bad" role="alert">{explain(&refusal)}</p> })
    };
    html! {
        <form on:submit=submit>
            <Select label=label!(provider) options=provider_options value=provider.into() on_change=choose />
            <Select label=label!(api) options=api_options value=api on_change=set_api />
            {input(label!(base_url), "url", settings, |settings| &mut settings.base_url)}
            {input(label!(model), "text", settings, |settings| &mut settings.model)}
            {input(label!(api_key), "password", settings, |settings| &mut settings.api_key)}
            <small>{label!(key_detail)}</small>
            <label class="labelled">
                <span>{label!(context_window)}</span>
                <input
                    type="number"
                    min="4096"
                    placeholder=label!(automatic)
                    prop:value=move || Some(settings.read().context_window).filter(|size| *size > 0).map(|size| size.to_string()).unwrap_or_default()
                    on:change=move |event| settings.write().context_window = event_target_value(&event).parse().unwrap_or_default()
                />
            </label>
            <small>{label!(window_detail)}</small>
            {live(error)}
            <button class="primary" disabled=move || is_asking.get() || !app.is_online()>
                {live(move || if is_asking.get() { tr!(checking) } else { tr!(connect) })}
            </button>
        </form>
    }
}

fn input(
    label: Label,
    kind: &'static str,
    settings: RwSignal<ModelSettings>,
    field: fn(&mut ModelSettings) -> &mut String,
) -> AnyView {
    let value = memo(move || field(&mut settings.get()).clone());
    html! {
        <label class="labelled">
            <span>{label}</span>
            <input
                type=kind
                required=kind != "password"
                autocomplete="off"
                autocapitalize="none"
                spellcheck="false"
                prop:value=value
                on:change=move |event| *field(&mut settings.write()) = event_target_value(&event).trim().to_owned()
                on:keydown=move |event| {
                    if is_composing(&event) && event.key() == "Enter" {
                        event.prevent_default();
                    }
                }
            />
        </label>
    }
    .into_any()
}
