//! The calls that keep sessions: listing, searching, exporting, organising and forking them.

use std::sync::Arc;

use protocol::change_worktree::Change;
use protocol::command::Action;
use protocol::{
    ChangeWorktree, Export, ExportFormat, ForkSession, Hit, Organize, Refusal, SessionId,
    SessionSummary,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::view::status;
use crate::host::Host;

#[derive(Deserialize)]
pub(super) struct Search {
    query: String,
}

#[derive(Deserialize)]
pub(super) struct Share {
    format: Format,
    redact: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Markdown,
    Json,
    Html,
}

#[derive(Deserialize)]
pub(super) struct Update {
    title: Option<String>,
    pinned: Option<bool>,
    archived: Option<bool>,
    unread: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct Fork {
    before: Option<u64>,
    title: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Commit {
    message: String,
}

#[derive(Deserialize)]
pub(super) struct Remove {
    discard: Option<bool>,
}

pub(super) async fn list(host: &Host) -> Result<Value, Refusal> {
    let entry = |session: &SessionSummary| {
        json!({
            "sessionId": session.session_id, "title": session.title, "status": status(session.status()), "changedAt": session.changed_at,
            "pinned": session.pinned, "archived": session.archived, "unread": session.unread,
        })
    };
    Ok(json!({"sessions": host.store.summaries().await?.iter().map(entry).collect::<Value>()}))
}

pub(super) async fn search(host: &Host, Search { query }: Search) -> Result<Value, Refusal> {
    let entry = |hit: Hit| json!({"sessionId": hit.session_id, "sequence": hit.sequence, "text": hit.before + &hit.found + &hit.after});
    Ok(json!({"hits": host.store.search(query).await?.into_iter().map(entry).collect::<Value>()}))
}

pub(super) async fn export(
    host: &Arc<Host>,
    id: &SessionId,
    Share { format, redact }: Share,
) -> Result<Value, Refusal> {
    let format = match format {
        Format::Markdown => ExportFormat::Markdown,
        Format::Json => ExportFormat::Json,
        Format::Html => ExportFormat::Html,
    };
    let export = Export {
        format: format.into(),
        with_tools: redact == Some(false),
        ..Export::default()
    };
    Ok(json!({"text": host.export(id, export).await?}))
}

pub(super) fn update(
    Update {
        title,
        pinned,
        archived,
        unread,
    }: Update,
) -> Action {
    Action::Organize(Organize {
        title,
        pinned,
        archived,
        unread,
    })
}

pub(super) fn fork(source: &SessionId, Fork { before, title }: Fork) -> Action {
    Action::Fork(ForkSession {
        source_id: source.to_string(),
        before: before.unwrap_or(0),
        title: title.unwrap_or_default(),
    })
}

pub(super) fn commit(Commit { message }: Commit) -> Action {
    Action::ChangeWorktree(ChangeWorktree {
        change: Some(Change::Commit(message)),
    })
}

pub(super) fn remove(Remove { discard }: Remove) -> Action {
    Action::ChangeWorktree(ChangeWorktree {
        change: Some(Change::Remove(discard == Some(true))),
    })
}
