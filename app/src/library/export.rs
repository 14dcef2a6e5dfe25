//! Sharing a session: a preview of what the file will hold, and its download.

use icondata_lu::LuDownload;
use leptos::prelude::*;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{Export, ExportFormat};

use crate::reactive::effect;
use crate::state::{is_chinese, use_app};
use crate::text::{explain, label, tr, unanswered};
use crate::widgets::{Select, button, live, switch};

/// Each one's extension, in the order of their numbers.
const EXTENSIONS: [&str; 3] = ["md", "json", "html"];

pub fn contents() -> AnyView {
    let (app, extension, with_tools, is_wanted) = (
        use_app(),
        RwSignal::new("html".to_owned()),
        RwSignal::new(false),
        RwSignal::new(false),
    );
    let query = move |is_preview: bool| {
        let format = EXTENSIONS
            .iter()
            .position(|known| *known == *extension.read())
            .unwrap_or(0) as i32;
        // A page's source is hard to read, and its Markdown holds the same.
        let format = if is_preview && format == ExportFormat::Html as i32 {
            ExportFormat::Markdown as i32
        } else {
            format
        };
        Query::Export(Export {
            format,
            with_tools: with_tools.get(),
            is_preview,
            in_chinese: is_chinese(),
        })
    };
    let (preview, whole) = (
        app.inspect(move || Some(query(true))),
        app.inspect(move || is_wanted.get().then(|| query(false))),
    );
    let error = RwSignal::new(String::new());
    effect(move || {
        match whole.answer.get()? {
            Answer::Text(text) => untrack(|| {
                crate::js::download(
                    &format!("{}.{}", app.screen.read().title, extension.get()),
                    &text,
                )
            }),
            Answer::Refusal(refusal) => error.set(explain(&refusal)),
            _ => {}
        }
        is_wanted.try_set(false)
    });
    let options = Signal::derive(|| {
        let names = [
            ("html", tr!(format_html)),
            ("md", "Markdown"),
            ("json", "JSON"),
        ];
        names
            .into_iter()
            .map(|(value, name)| (value.to_owned(), name.to_owned()))
            .collect()
    });
    let text = move || match preview.answer.get() {
        Some(Answer::Text(text)) => text,
        other => unanswered(other),
    };
    let download = move || {
        error.set(String::new());
        is_wanted.set(true);
    };
    html! {
        <Select label=label!(format) options value=extension.into() on_change=Callback::new(move |chosen| extension.set(chosen)) />
        {switch(label!(with_tools), label!(with_tools_detail), with_tools)}
        <pre class="wide output preview" tabindex="0" role="group" aria-label=label!(preview)>{live(text)}</pre>
        <p class="bad" role="alert">{error}</p>
        <fieldset class="row actions" role="none" disabled=move || !preview.is_fresh.get()>{button("primary", Some(LuDownload), label!(download), download)}</fieldset>
    }
    .into_any()
}
