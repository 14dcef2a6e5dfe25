//! A session's choice of model, and how full its context is.

use leptos::prelude::*;
use protocol::command::Action;
use protocol::{Effort, ModelChoice, Rights, SendMessage, Usage};

use crate::agent::use_agent;
use crate::reactive::memo;
use crate::shell::use_page;
use crate::state::{App, use_app};
use crate::text::{Label, count, label, tr};
use crate::widgets::{Dialog, Select, button, live, when};

/// The header's button, and its dialog.
#[component]
pub fn ModelButton() -> impl IntoView {
    let (app, page, is_open) = (use_app(), use_page(), RwSignal::new(false));
    let is_new = move || app.session_id.read().is_empty();
    let choice = memo(move || {
        if is_new() {
            page.new_models.get()
        } else {
            app.screen.read().models.clone()
        }
    });
    let choose = move |change: &dyn Fn(&mut ModelChoice)| {
        let mut changed = choice.get_untracked();
        change(&mut changed);
        if untrack(is_new) {
            page.new_models.set(changed)
        } else {
            app.act(Action::SetModel(changed))
        }
    };
    let agent = use_agent();
    let usual = memo(move || app.host.get().map(|host| host.model).unwrap_or_default());
    let name = move || {
        if let Some(agent) = agent.get() {
            return agent.title;
        }
        choice
            .get()
            .in_use(app.screen.read().plan_mode)
            .split_once('/')
            .map_or(usual.get(), |(_, name)| name.to_owned())
    };
    let usage = app.watch(|screen| screen.usage.filter(|usage| usage.window > 0));
    let full = move || {
        usage
            .get()
            .map(|usage| percent(usage.context.into(), usage.window.into()))
    };
    let select = move |label: Label,
                       first: Option<Label>,
                       field: fn(&mut ModelChoice) -> &mut String| {
        let value = Signal::derive(move || field(&mut choice.get()).clone());
        let options = model_options(app, first, value);
        html! { <Select label options value on_change=Callback::new(move |id: String| choose(&|choice| id.clone_into(field(choice)))) /> }
    };
    let efforts = Signal::derive(|| {
        let names = [
            tr!(automatic),
            tr!(effort_off),
            tr!(effort_low),
            tr!(effort_medium),
            tr!(effort_high),
        ];
        Effort::ALL
            .iter()
            .zip(names)
            .map(|(effort, name)| (effort.name().to_owned(), name.to_owned()))
            .collect()
    });
    let effort = Signal::derive(move || choice.read().effort().name().to_owned());
    let set_effort = Callback::new(move |name: String| {
        choose(&|choice| choice.set_effort(name.parse().unwrap_or_default()))
    });
    let compact = move || {
        is_open.set(false);
        app.act(Action::Send(SendMessage {
            text: "/compact".to_owned(),
            ..SendMessage::default()
        }));
    };
    let in_use = move || {
        let agent = agent.get()?;
        Some(
            if agent.conversation.is_empty() && agent.models.is_empty() {
                tr!(models_unknown).to_owned()
            } else {
                tr!(
                    model_in_use,
                    Some(agent.model).filter(|model| !model.is_empty())?
                )
            },
        )
    };
    let trigger = move || {
        html! {
            <button type="button" class="model" aria-label=label!(model_and_context) title=label!(model_and_context) on:click=move |_| is_open.set(true)>
                <span class="clip" class:desktop=move || full().is_some()>{live(name)}</span>
                {live(move || full().map(|full| html! {
                    <svg class="icon gauge" viewBox="0 0 24 24" aria-hidden="true">
                        <circle cx="12" cy="12" r="9" />
                        <circle cx="12" cy="12" r="9" pathLength="100" stroke-dasharray=format!("{full} 100") />
                    </svg>
                    <span>{format!("{full}%")}</span>
                }))}
            </button>
        }
        .into_any()
    };
    html! {
        {when(move || (agent.read().is_some() || !usual.read().is_empty()) && !app.screen.read().demo, trigger)}
        <Dialog title=label!(model_and_context) is_open>
            <fieldset class="fields" role="none" disabled=move || !app.may(Rights::Approve)>
                {select(label!(model), None, |choice| &mut choice.model)}
                {select(label!(planning_model), Some(label!(same_model)), |choice| &mut choice.planning_model)}
                <Select label=label!(effort) options=efforts value=effort on_change=set_effort />
                <small>{label!(from_next_turn)}{live(in_use)}</small>
                {live(move || usage.get().map(figures))}
                {when(move || usage.read().is_some(), move || button("plain", None, label!(compact), compact))}
            </fieldset>
        </Dialog>
    }
}

/// `first` names the empty choice, if that is not the default model. A model that is `chosen` and has gone is listed too.
pub fn model_options(
    app: App,
    first: Option<Label>,
    chosen: Signal<String>,
) -> Signal<Vec<(String, String)>> {
    let agent = use_agent();
    Signal::derive(move || {
        let host = app.host.get().unwrap_or_default();
        let (usual, mut models): (String, Vec<(String, String)>) = match agent.get() {
            Some(agent) => (
                agent.title,
                agent
                    .models
                    .into_iter()
                    .map(|model| (model.id, model.title))
                    .collect(),
            ),
            None => (
                host.model,
                host.models
                    .into_iter()
                    .map(|model| (model.id.clone(), model.id))
                    .collect(),
            ),
        };
        let chosen = chosen.get();
        if !chosen.is_empty() && models.iter().all(|(id, _)| *id != chosen) {
            models.insert(0, (chosen.clone(), tr!(model_gone, chosen)));
        }
        // A session that has taken one of the host's models no longer follows the default.
        let can_be_empty =
            chosen.is_empty() || agent.read().is_some() || app.session_id.read().is_empty();
        match first {
            Some(first) => models.insert(0, (String::new(), first.get().to_owned())),
            None if can_be_empty => models.insert(0, (String::new(), tr!(usual_model, usual))),
            None => {}
        }
        models
    })
}

fn figures(
    Usage {
        input,
        cached,
        output,
        context,
        window,
        hidden,
    }: Usage,
) -> AnyView {
    let row = |label: Label, value: String| html! { <dt>{label}</dt> <dd>{value}</dd> };
    html! {
        <dl class="figures">
            {row(label!(context), tr!(part_of, count(context.into()), count(window.into())))}
            {(input + output > 0).then(|| vec![
                row(label!(tokens_in), count(input)),
                row(label!(tokens_cached), format!("{} ({}%)", count(cached), percent(cached, input))),
                row(label!(tokens_out), count(output)),
            ])}
            {(hidden > 0).then(|| row(label!(tokens_hidden), tr!(per_request, count(hidden.into()))))}
        </dl>
    }
    .into_any()
}

fn percent(part: u64, whole: u64) -> u64 {
    part.saturating_mul(100)
        .checked_div(whole)
        .unwrap_or(0)
        .min(100)
}
