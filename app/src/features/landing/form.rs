//! The form that says what a landing will do, with its texts to edit.

use client::ask::reveal;
use client::landing::{Form, Obstacle, doubt_about};
use client::line_comments;
use icondata_lu::LuTriangleAlert;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{LandingDraft, LandingKind, LandingPreview, SharedFiles};

use super::kind_name;
use super::merge::MergeTerms;
use crate::state::{use_app, use_page};
use crate::text::{format, t, translate};
use crate::ui::{
    Button, Field, Fold, Icon, OptionButton, OptionRole, Select, SelectOption, close_dialog,
};

#[component]
pub fn LandingForm(kind: RwSignal<LandingKind>) -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let can_land = app.select(|screen| screen.can_land());

    // The repository is looked at again whenever a run or a landing ends.
    let inspection = app.inspect(move || can_land.get().then_some(Query::Landing(true)));
    let found = Memo::new(move |_| match inspection.answer.get() {
        Some(Answer::Landing(preview)) => Some(preview),
        _ => None,
    });
    let preview = Memo::new(move |_| found.get().unwrap_or_default());
    let form = Memo::new(move |_| Form::new(kind.get(), &app.landing_draft(), &preview.read()));

    let why_missing = move || {
        if can_land.get() {
            app.explain_missing(inspection.answer.get())
        } else {
            t!("error-busy")
        }
    };
    let fallback = move || view! { <p class="wrap" role="status">{why_missing}</p> };
    let send = move || {
        close_dialog();
        page.is_following.set(true);
        app.submit(Action::Land(form.read_untracked().request()));
    };

    view! {
        <Show when=move || found.read().is_some() fallback>
            <div class="landing-form">
                <KindChoice kind />
                <Doubt />
                <UnsentComments />
                <CommitPart form preview />
                <Show when=move || kind.get() == LandingKind::PullRequest>
                    <DraftedText
                        label=move || t!("land-request-title")
                        text=move || form.read().title.clone()
                        part=|draft| &mut draft.title
                    />
                    <DraftedText
                        label=move || t!("land-request-body")
                        text=move || form.read().body.clone()
                        part=|draft| &mut draft.body
                    />
                </Show>
                <Show when=move || form.read().publishes()>
                    <Destination form preview />
                </Show>
                <Show when=move || kind.get() == LandingKind::Merge>
                    <MergeTerms form preview />
                </Show>
            </div>
            <fieldset
                class="row actions"
                role="none"
                disabled=move || form.read().obstacle.is_some()
            >
                <Button class="primary" label=move || submit_label(&form.read()) on_click=send />
            </fieldset>
        </Show>
    }
}

#[component]
fn KindChoice(kind: RwSignal<LandingKind>) -> impl IntoView {
    let kinds = use_app().select(|screen| screen.possible_landings());
    let options = move || {
        let option = |kind: LandingKind| SelectOption::new(kind.as_str_name(), kind_name(kind));
        kinds.get().into_iter().map(option).collect::<Vec<_>>()
    };
    view! {
        <Select
            label=move || t!("land-action")
            options
            value=move || kind.get().as_str_name().to_owned()
            on_change=move |name: String| {
                kind.set(LandingKind::from_str_name(&name).unwrap_or_default())
            }
        />
    }
}

/// Warns if the work did not end in a report that passed and still holds.
#[component]
fn Doubt() -> impl IntoView {
    let app = use_app();
    let doubt = Memo::new(move |_| {
        let sessions = app.sessions.read();
        let id = app.session_id.read();
        let summary = sessions.iter().find(|session| session.session_id == *id)?;
        doubt_about(summary.outcome())
    });

    view! {
        <ShowLet some=doubt let:doubt>
            <Warning text=move || translate(&doubt) />
        </ShowLet>
    }
}

/// Warns that the agent has not yet been sent what the user wrote on the diff.
#[component]
fn UnsentComments() -> impl IntoView {
    let app = use_app();
    let count = Memo::new(move |_| line_comments::written(&app.line_comments()).count());

    view! {
        <Show when=move || count.get() != 0>
            <Warning text=move || t!("land-unsent-comments", count = count.get()) />
        </Show>
    }
}

/// The files that would be committed, the message and the branch.
#[component]
fn CommitPart(form: Memo<Form>, preview: Memo<LandingPreview>) -> impl IntoView {
    let commits = Memo::new(move |_| form.read().commits);
    let count = move || form.read().file_count;
    let summary = move || view! { <span class="clip">{t!("land-files", count = count())}</span> };
    let names = move || {
        let mut names = preview.read().files.clone();
        if form.read().shared_files == SharedFiles::Include {
            names.extend_from_slice(&preview.read().shared);
        }
        reveal(&names.join("\n"))
    };
    let others = move || preview.read().others;

    view! {
        <Show when=move || count() != 0>
            <Fold summary>
                <pre class="output preview" tabindex="0">{names}</pre>
            </Fold>
        </Show>
        <Show when=move || count() == 0 && preview.read().shared.is_empty()>
            <small>{move || t!("land-all-committed")}</small>
        </Show>
        <Show when=move || others() != 0>
            <small>{move || t!("land-others", count = others())}</small>
        </Show>
        <Show when=move || !preview.read().shared.is_empty()>
            <SharedChoice form preview />
        </Show>
        <Show when=move || commits.get()>
            <DraftedText
                label=move || t!("land-message")
                text=move || form.read().message.clone()
                part=|draft| &mut draft.message
            />
        </Show>
        <Show when=move || form.read().takes_branch>
            <DraftedText
                label=move || t!("land-branch")
                text=move || form.read().branch.clone()
                part=|draft| &mut draft.branch
            />
            <Show when=move || form.read().is_new_branch>
                <small>{move || t!("land-new-branch")}</small>
            </Show>
        </Show>
    }
}

#[component]
fn SharedChoice(form: Memo<Form>, preview: Memo<LandingPreview>) -> impl IntoView {
    let app = use_app();
    let warning = move || {
        let shared = &preview.read().shared;
        t!(
            "land-shared",
            files = format::path_list(shared, shared.len())
        )
    };
    let is_chosen = move |choice: SharedFiles| form.read().shared_files == choice;
    let choose =
        move |choice: SharedFiles| app.update_landing_draft(|draft| draft.set_shared_files(choice));

    view! {
        <Warning text=warning />
        <div class="options-list" role="radiogroup" aria-label=warning>
            <OptionButton
                role=OptionRole::Radio
                title=move || t!("land-shared-include")
                detail=move || t!("land-shared-include-detail")
                checked=move || is_chosen(SharedFiles::Include)
                on_click=move || choose(SharedFiles::Include)
            />
            <OptionButton
                role=OptionRole::Radio
                title=move || t!("land-shared-leave")
                detail=move || t!("land-shared-leave-detail")
                checked=move || is_chosen(SharedFiles::Leave)
                on_click=move || choose(SharedFiles::Leave)
            />
        </div>
    }
}

/// Says where a push goes, and what else it would publish.
#[component]
fn Destination(form: Memo<Form>, preview: Memo<LandingPreview>) -> impl IntoView {
    let has_remote = move || form.read().obstacle != Some(Obstacle::NoRemote);
    let remote = move || {
        let preview = preview.read();
        let url = reveal(&preview.remote_url);
        t!("land-to-remote", remote = &preview.remote, url = url)
    };
    let base = move || {
        let base = &preview.read().base;
        let is_known = form.read().kind == LandingKind::PullRequest && !base.is_empty();
        is_known.then(|| t!("land-into", base = base))
    };
    let foreign = move || {
        let commits = &preview.read().foreign_commits;
        t!(
            "land-foreign-commits",
            count = commits.len(),
            commits = format::path_list(commits, commits.len())
        )
    };
    let no_remote = || view! { <Warning text=move || t!("landing-no-remote") /> };

    view! {
        <Show when=has_remote fallback=no_remote>
            <small class="wrap">{remote} " " {base}</small>
        </Show>
        <Show when=move || !preview.read().foreign_commits.is_empty()>
            <Warning text=foreign />
        </Show>
    }
}

/// One of the host's drafts. What the user types is stored in its place.
#[component]
fn DraftedText(
    #[prop(into)] label: Signal<String>,
    #[prop(into)] text: Signal<String>,
    part: fn(&mut LandingDraft) -> &mut Option<String>,
) -> impl IntoView {
    let app = use_app();
    let store = move |typed: String| app.update_landing_draft(|draft| *part(draft) = Some(typed));

    // A phone's keyboard would cover a form that mostly needs only a look.
    view! {
        <label class="labelled">
            <span>{label}</span>
            <Field label text on_input=store focus=false />
        </label>
    }
}

#[component]
fn Warning(#[prop(into)] text: Signal<String>) -> impl IntoView {
    view! {
        <p class="note warning" role="alert">
            <Icon icon=LuTriangleAlert />
            <span class="wrap">{text}</span>
        </p>
    }
}

fn submit_label(form: &Form) -> String {
    match form.kind {
        LandingKind::Push if form.commits => t!("land-commit-and-push"),
        LandingKind::PullRequest if form.commits => t!("land-commit-and-open"),
        LandingKind::Merge if form.commits => t!("land-commit-and-merge"),
        kind => kind_name(kind),
    }
}
