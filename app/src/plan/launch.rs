//! Approving with another model, other permissions, a fresh context, or notices in place of amendments.

use leptos::prelude::*;
use protocol::command::Action;
use protocol::{Amendments, DecidePlan, Launch, ModelChoice, Permissions, Rights};

use crate::composer::permission_words;
use crate::models::model_options;
use crate::state::use_app;
use crate::text::{Label, label};
use crate::widgets::{Pick, Select, option};

pub fn options(launch: RwSignal<Launch>) -> AnyView {
    let app = use_app();
    let (standing, models) = app
        .screen
        .with_untracked(|screen| (screen.permissions.or_usual(), screen.models.clone()));
    let levels = Signal::derive(move || {
        let is_allowed = |level: &Permissions| {
            let launch = Some(Launch {
                permissions: (*level).into(),
                ..Launch::default()
            });
            app.may(Rights::needed_for(
                &Action::DecidePlan(DecidePlan {
                    launch,
                    ..DecidePlan::default()
                }),
                standing,
                &[],
            ))
        };
        let named = |level: Permissions| {
            (
                level.name().to_owned(),
                permission_words(level).0.get().to_owned(),
            )
        };
        Permissions::ALL
            .into_iter()
            .filter(is_allowed)
            .map(named)
            .collect()
    });
    let level = Signal::derive(move || {
        Some(launch.read().permissions())
            .filter(|level| *level != Permissions::Unspecified)
            .unwrap_or(standing)
            .name()
            .to_owned()
    });
    let set_level = Callback::new(move |name: String| {
        launch.update(|launch| launch.set_permissions(name.parse().unwrap_or_default()))
    });
    let own = models.clone();
    let model = Signal::derive(move || launch.get().models.unwrap_or(own.clone()).model);
    let set_model = Callback::new(move |model: String| {
        launch.update(|launch| {
            launch.models = Some(ModelChoice {
                model,
                ..models.clone()
            })
        })
    });
    let is_notice = Signal::derive(move || match launch.read().amendments() {
        Amendments::Unspecified => app
            .host
            .read()
            .as_ref()
            .is_some_and(|host| host.amendments() == Amendments::Notice),
        chosen => chosen == Amendments::Notice,
    });
    let switch =
        move |title: Label, detail: Label, is_on: Signal<bool>, set: fn(&mut Launch, bool)| {
            let toggle = move || {
                let turns_on = !is_on.get_untracked();
                launch.update(|launch| set(launch, turns_on));
            };
            option(
                Pick::Several,
                title.into_any(),
                detail.into_any(),
                is_on,
                Box::new(toggle),
            )
        };
    html! {
        <div class="options-list side-by-side launch">
            <Select label=label!(model) options=model_options(app, None, model) value=model on_change=set_model />
            <Select label=label!(permissions) options=levels value=level on_change=set_level />
            {switch(label!(fresh_context), label!(fresh_context_detail), Signal::derive(move || launch.read().fresh_context), |launch, is_on| launch.fresh_context = is_on)}
            {switch(label!(only_notices), label!(only_notices_detail), is_notice, |launch, is_on| launch.set_amendments(if is_on { Amendments::Notice } else { Amendments::Ask }))}
        </div>
    }
    .into_any()
}
