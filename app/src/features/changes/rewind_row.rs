//! The row that a rewind leaves in the transcript.

use client::RewindRow;
use client::markdown::to_text;
use icondata_lu::LuHistory;
use leptos::prelude::*;
use protocol::rewind::Target;
use protocol::{Rewind, RewindCause, Rights};

use crate::state::{RewindRequest, use_app, use_page};
use crate::text::{format, from_host, t};
use crate::ui::{Button, Icon};

/// Says what went back, and offers to undo it.
#[component]
pub fn RewindNote(row: Memo<RewindRow>) -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let error = move || match row.get().restored {
        Some(restored) => from_host(&restored.error, &restored.error_translation),
        None => String::new(),
    };

    view! {
        <div class="row">
            <p class="note wrap">
                <Icon icon=LuHistory />
                <span class="wrap">
                    {move || describe(&row.read())}
                    <Show when=move || !error().is_empty()>
                        <span class="bad failure">{move || t!("not-restored")} " " {error}</span>
                    </Show>
                </span>
            </p>
            <Show when=move || row.read().can_undo() && app.has_rights(Rights::Approve)>
                <Button
                    class="plain"
                    label=move || t!("undo-more")
                    on_click=move || page.rewind.set(Some(undo_request(&row.get())))
                />
            </Show>
        </div>
    }
}

fn describe(row: &RewindRow) -> String {
    let title = to_text(&row.title);
    let mut sentences = vec![match row.cause {
        RewindCause::Revert => t!("reverted-row"),
        RewindCause::Undo => t!("undone-row"),
        _ if !row.has_files => t!("rewound-conversation", title = title),
        _ if row.has_conversation => t!("rewound-both", title = title),
        _ => t!("rewound-files", title = title),
    }];

    if let Some(restored) = &row.restored {
        sentences.push(t!("files-restored", count = restored.files));
        if restored.left_count > 0 {
            let paths = format::path_list(&restored.left, restored.left_count as usize);
            sentences.push(t!("files-left", paths = paths));
        }
    }
    sentences.join(" ")
}

fn undo_request(row: &RewindRow) -> RewindRequest {
    RewindRequest {
        rewind: Rewind {
            target: Some(Target::Undo(row.sequence)),
            files: row.has_files,
            conversation: row.has_conversation,
            ..Rewind::default()
        },
        target_name: String::new(),
    }
}
