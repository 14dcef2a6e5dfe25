//! Changed files, each of which opens to its diff, a page at a time.

use client::ask::reveal;
use icondata_lu::{LuChevronLeft, LuChevronRight};
use leptos::prelude::*;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::limits::DIFF_LINES;
use protocol::{DiffLine, DiffPage, DiffQuery, FileChange, FileFate, FileForm, Span, Standing};

use crate::reactive::{effect, memo};
use crate::shell::use_page;
use crate::state::{Inspection, use_app};
use crate::text::{count, label, tr, unanswered};
use crate::transcript::pickable_diff;
use crate::widgets::{Dialog, Each, Fold, icon_button, live, on_resize, when};

type Picked = RwSignal<Option<(String, DiffLine)>>;

/// A short list starts with its files open.
const FILES_OPENED: usize = 3;

pub fn counts(added: u32, removed: u32) -> AnyView {
    let part = |class: &'static str, sign: char, lines: u32| {
        (lines > 0).then(|| html! { <code class=class>{format!("{sign}{lines}")}</code> })
    };
    (part("good", '+', added), part("bad", '−', removed)).into_any()
}

pub fn file_line(file: &FileChange) -> AnyView {
    let word =
        |class: &'static str, text: &str| html! { <small class=class>{text.to_owned()}</small> };
    let words = [
        (file.fate() == FileFate::Added).then(|| word("", tr!(file_new))),
        (file.fate() == FileFate::Deleted).then(|| word("", tr!(file_deleted))),
        (file.form() == FileForm::Binary).then(|| word("", tr!(file_binary))),
        (file.form() == FileForm::Symlink).then(|| word("", tr!(file_link))),
        (file.form() == FileForm::Reference).then(|| word("", tr!(file_reference))),
        (file.form() == FileForm::Uncovered).then(|| word("wait", tr!(file_uncovered))),
        (file.mode_before != file.mode_after).then(|| {
            word(
                "",
                &format!("{:o} → {:o}", file.mode_before, file.mode_after),
            )
        }),
        file.is_foreign
            .then(|| word("pill wait", tr!(file_foreign))),
        (file.standing() == Standing::Unplanned).then(|| word("pill wait", tr!(file_unplanned))),
        (file.standing() == Standing::Amended).then(|| word("pill", tr!(file_amended))),
    ];
    let name = if file.renamed_from.is_empty() {
        file.path.clone()
    } else {
        format!("{} → {}", file.renamed_from, file.path)
    };
    html! { <span class="file-line"><code class="subject">{reveal(&name)}</code> {counts(file.lines_added, file.lines_removed)} {Vec::from(words)}</span> }.into_any()
}

/// The files of an answer that pass `is_meant`. With `picked`, a line can be commented on.
pub fn file_list(
    inspection: Inspection,
    is_meant: Callback<String, bool>,
    opened: Option<String>,
    picked: Option<Picked>,
) -> AnyView {
    let changes = memo(move || inspection.changes().unwrap_or_default());
    let files = memo(move || {
        changes
            .get()
            .files
            .into_iter()
            .filter(|file| {
                is_meant.run(file.path.clone()) || is_meant.run(file.renamed_from.clone())
            })
            .collect::<Vec<FileChange>>()
    });
    let span = memo(move || changes.read().span.clone());
    let row = move |first: FileChange| {
        let open = opened
            .as_ref()
            .map_or(files.read_untracked().len() <= FILES_OPENED, |path| {
                *path == first.path
            });
        let open =
            open && first.form() == FileForm::Text && first.lines_added + first.lines_removed > 0;
        let file = memo(move || {
            files
                .read()
                .iter()
                .find(|file| file.path == first.path)
                .unwrap_or(&first)
                .clone()
        });
        let summary = live(move || file_line(&file.read()));
        html! { <Fold summary open>{untrack(|| pages(span.into(), file.get(), picked, 0))}</Fold> }
    };
    let note = move || match inspection.answer.get() {
        Some(Answer::Changes(changes)) if changes.omitted > 0 => {
            Some(tr!(files_omitted, count(changes.omitted.into())))
        }
        Some(Answer::Changes(_)) => files
            .read()
            .is_empty()
            .then(|| tr!(no_file_changes).to_owned()),
        other => Some(unanswered(other)),
    };
    html! {
        <div class="file-list">
            <Each each=move || files.get() key=|file| file.path.clone() children=row />
            {live(move || note().map(|note| html! { <p class="note">{note}</p> }))}
        </div>
    }
    .into_any()
}

fn pages(
    span: Signal<Option<Span>>,
    FileChange {
        path, renamed_from, ..
    }: FileChange,
    picked: Option<Picked>,
    first_page: u32,
) -> AnyView {
    let (app, number, own_path) = (use_app(), RwSignal::new(first_page), path.clone());
    let inspection = app.inspect(move || {
        Some(Query::Diff(DiffQuery {
            span: span.get(),
            path: path.clone(),
            renamed_from: renamed_from.clone(),
            page: number.get(),
        }))
    });
    let on_pick =
        picked.map(|picked| Callback::new(move |line| picked.set(Some((own_path.clone(), line)))));
    let answer = memo(move || inspection.answer.get());
    let total = memo(move || {
        if let Some(Answer::Diff(page)) = &*answer.read() {
            page.pages
        } else {
            0
        }
    });
    let lines = move || match answer.get() {
        Some(Answer::Diff(DiffPage {
            diff: Some(diff), ..
        })) => pickable_diff(&diff, on_pick),
        Some(Answer::Diff(_)) => html! { <p class="note nested">{label!(no_text)}</p> }.into_any(),
        other => html! { <p class="note nested">{unanswered(other)}</p> }.into_any(),
    };
    let turn = move |by: i32| {
        number.update(|number| {
            *number = (*number as i32 + by).rem_euclid(total.get_untracked().max(1) as i32) as u32
        })
    };
    let pager = move || {
        html! {
            <div class="row pager">
                {icon_button(LuChevronLeft, label!(previous_page), move || turn(-1))}
                <small>{live(move || tr!(page_of, number.get() + 1, total.get()))}</small>
                {icon_button(LuChevronRight, label!(next_page), move || turn(1))}
            </div>
        }
        .into_any()
    };
    (
        when(move || total.get() > 1 || number.get() > 0, pager),
        lines,
    )
        .into_any()
}

/// A file as it is now, at the line that was named.
#[component]
pub fn FileDialog() -> impl IntoView {
    let (page, is_open) = (use_page(), RwSignal::new(false));
    effect(move || is_open.set(page.file.read().is_some()));
    let contents = move || {
        let ((path, line), node) = (
            page.file.get_untracked().unwrap_or_default(),
            NodeRef::<leptos::html::Div>::new(),
        );
        let (name, index) = (reveal(&path), line.saturating_sub(1));
        let lines = pages(
            None.into(),
            FileChange {
                path,
                ..FileChange::default()
            },
            None,
            index / DIFF_LINES as u32,
        );
        let is_sought = StoredValue::new(index > 0);
        on_resize(node, move || {
            let row = crate::js::element(&format!(
                "dialog .diff > div > :nth-child({})",
                index % DIFF_LINES as u32 + 1
            ));
            if let Some(row) =
                row.filter(|_| is_sought.try_update_value(std::mem::take) == Some(true))
            {
                row.set_class_name("sought");
                crate::js::scroll_to(&row, r#"{"block": "center"}"#);
            }
        });
        html! { <code class="wrap">{name}</code> <div class="wide"><div node_ref=node>{lines}</div></div> }
    };
    html! { <Dialog title=label!(file) is_open>{contents()}</Dialog> }
}
