//! A file's diff, with the changed words marked.

use client::ask::reveal;
use leptos::prelude::*;
use protocol::{Diff, DiffLine, LineChange};

use crate::text::tr;

pub fn diff(diff: &Diff) -> AnyView {
    let note = match diff.omitted {
        0 if diff.lines.is_empty() => Some(tr!(no_change).to_owned()),
        0 => None,
        omitted => Some(tr!(lines_omitted, omitted)),
    };
    view! {
        <div class="output diff" tabindex="0">
            <div>{diff.lines.iter().map(line).collect_view()} {note.map(|note| view! { <div class="gap">{note}</div> })}</div>
        </div>
    }
    .into_any()
}

fn line(line: &DiffLine) -> AnyView {
    let (class, sign) = match line.change() {
        LineChange::Gap => return view! { <div class="gap">"⋯"</div> }.into_any(),
        LineChange::Same => ("", "  "),
        LineChange::Added => ("added", "+ "),
        LineChange::Removed => ("removed", "− "),
    };
    let piece = |(index, text): (usize, &String)| match index % 2 {
        0 => reveal(text).into_any(),
        _ => view! { <span class="word">{reveal(text)}</span> }.into_any(),
    };
    view! {
        <div class=class>
            <span class="number" aria-hidden="true">{line.number}</span>
            <span class="sign">{sign}</span>
            {line.pieces.iter().enumerate().map(piece).collect_view()}
        </div>
    }
    .into_any()
}
