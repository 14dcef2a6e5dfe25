//! A file's diff, with the changed words marked.

use client::ask::reveal;
use client::diff::{Stretch, class_of, stretches};
use leptos::prelude::*;
use protocol::{Diff, DiffLine, LineChange, Syntax};

use crate::js::selection;
use crate::text::tr;

pub fn diff(diff: &Diff) -> AnyView {
    pickable_diff(diff, None)
}

pub fn pickable_diff(diff: &Diff, on_pick: Option<Callback<DiffLine>>) -> AnyView {
    let note = match diff.omitted {
        0 if diff.lines.is_empty() => Some(tr!(no_change).to_owned()),
        0 => None,
        omitted => Some(tr!(lines_omitted, omitted)),
    };
    html! {
        <div class="output diff" tabindex="0">
            <div>{diff.lines.iter().map(|each| line(each, on_pick)).collect_view()} {note.map(|note| html! { <div class="gap">{note}</div> })}</div>
        </div>
    }
    .into_any()
}

fn line(line: &DiffLine, on_pick: Option<Callback<DiffLine>>) -> AnyView {
    let (class, sign) = match line.change() {
        LineChange::Gap => {
            return html! { <div class="gap">{line.pieces.first().map_or("⋯".to_owned(), |path| reveal(path))}</div> }
                .into_any();
        }
        LineChange::Same => ("", "  "),
        LineChange::Added => ("added", "+ "),
        LineChange::Removed => ("removed", "− "),
    };
    let stretch = |Stretch {
                       text,
                       is_changed,
                       syntax,
                   }: Stretch<'_>| match (is_changed, syntax) {
        (false, Syntax::Plain) => reveal(text).into_any(),
        _ => {
            let class = format!(
                "{} {}",
                if is_changed { "word" } else { "" },
                class_of(syntax)
            );
            html! { <span class=class>{reveal(text)}</span> }.into_any()
        }
    };
    let (number, own) = (line.number, line.clone());
    let (gutter, pick) = match on_pick {
        None => (
            html! { <span class="number" aria-hidden="true">{number}</span> }.into_any(),
            None,
        ),
        Some(on_pick) => {
            let name = if line.change() == LineChange::Removed {
                tr!(comment_on_removed, number)
            } else {
                tr!(comment_on_line, number)
            };
            (
                html! { <button type="button" class="number" aria-label=name>{number}</button> }
                    .into_any(),
                Some((on_pick, own)),
            )
        }
    };
    // Selecting text is not picking its line.
    let on_click = move |_| {
        pick.iter()
            .filter(|_| selection().is_empty())
            .for_each(|(on_pick, line)| on_pick.run(line.clone()))
    };
    html! {
        <div class=class on:click=on_click>
            {gutter}
            <span class="sign">{sign}</span>
            {stretches(line).into_iter().map(stretch).collect_view()}
        </div>
    }
    .into_any()
}
