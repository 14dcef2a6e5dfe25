//! Sharing a session: a preview of what the file will hold, and its download.

use i18n::Language;
use icondata_lu::LuDownload;
use leptos::prelude::*;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{Export, ExportFormat};

use crate::browser;
use crate::settings::language;
use crate::state::use_app;
use crate::text::{explain, t};
use crate::ui::{Button, Select, SelectOption, Switch};

#[component]
pub fn ExportForm() -> impl IntoView {
    let app = use_app();
    let extension = RwSignal::new("html".to_owned());
    let with_tools = RwSignal::new(false);
    let is_downloading = RwSignal::new(false);
    let error = RwSignal::new(String::new());

    let export = move || Export {
        format: format_of(&extension.read()).into(),
        with_tools: with_tools.get(),
        is_preview: false,
        in_chinese: language() == Language::Chinese,
    };
    let preview = app.inspect(move || Some(Query::Export(preview_of(export()))));
    let whole = app.inspect(move || is_downloading.get().then(|| Query::Export(export())));

    Effect::new(move || {
        match whole.answer.get() {
            None => return,
            Some(Answer::Text(text)) => {
                let title = app.screen.read_untracked().title.clone();
                browser::download(&format!("{title}.{}", extension.get_untracked()), &text);
            }
            Some(Answer::Refusal(refusal)) => error.set(explain(&refusal)),
            Some(_) => {}
        }
        is_downloading.set(false);
    });

    let download = move || {
        error.set(String::new());
        is_downloading.set(true);
    };
    let preview_text = move || match preview.answer.get() {
        Some(Answer::Text(text)) => text,
        other => app.explain_missing(other),
    };

    view! {
        <Select
            label=move || t!("format")
            options=format_options
            value=extension
            on_change=move |chosen: String| extension.set(chosen)
        />
        <Switch
            title=move || t!("with-tools")
            detail=move || t!("with-tools-detail")
            checked=with_tools
        />
        <pre class="wide output preview" tabindex="0" role="group" aria-label=move || t!("preview")>
            {preview_text}
        </pre>
        <p class="bad" role="alert">{error}</p>
        <fieldset class="row actions" role="none" disabled=move || !preview.is_fresh.get()>
            <Button
                class="primary"
                icon=LuDownload
                label=move || t!("download")
                on_click=download
            />
        </fieldset>
    }
}

/// Lists the formats. The value of each is its file extension.
fn format_options() -> Vec<SelectOption> {
    vec![
        SelectOption::new("html", t!("format-html")),
        SelectOption::new("md", "Markdown"),
        SelectOption::new("json", "JSON"),
    ]
}

fn format_of(extension: &str) -> ExportFormat {
    match extension {
        "html" => ExportFormat::Html,
        "json" => ExportFormat::Json,
        _ => ExportFormat::Markdown,
    }
}

fn preview_of(mut export: Export) -> Export {
    export.is_preview = true;
    // A web page's source is hard to read, and its Markdown holds the same.
    if export.format() == ExportFormat::Html {
        export.set_format(ExportFormat::Markdown);
    }
    export
}
