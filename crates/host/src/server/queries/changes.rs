//! Queries about a session's checkpoints: its turns, what has changed, and what a restore would do.

use std::io;
use std::path::Path;
use std::sync::Arc;

use i18n::Message;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::limits::FILES;
use protocol::{
    Changes, DiffPage, DiffQuery, Event, Paths, Reason, Refusal, Rewind, SessionId, Span,
};
use session::State;
use session::rewind::{resolve, timeline};
use store::{Details, StoreError};
use workspace::Workspace;

use super::unknown_query;
use crate::server::Server;
use crate::services::Services;
use crate::services::checkpoints::{RestoreOrder, WorkspaceCheckpoints, refusal};
use crate::util::blocking;

/// The session that a query is about, as it is now.
struct SessionView<'a> {
    services: &'a Services,
    id: &'a SessionId,
    state: State,
    checkpoints: Arc<WorkspaceCheckpoints>,
}

/// Answers a query about a session's checkpoints, and refuses any other.
pub(in crate::server) async fn answer_about_checkpoints(
    server: &Server,
    id: &SessionId,
    query: Query,
) -> Result<Answer, Refusal> {
    let state = server.sessions.state(id).await?;
    let session = SessionView {
        services: &server.services,
        id,
        checkpoints: server.services.checkpoints.of(&state.shared().workspace),
        state,
    };

    let answer = match query {
        Query::Timeline(_) => Answer::Timeline(timeline(&session.log_from(0).await?)),
        Query::Diff(query) => Answer::Diff(session.diff(query).await?),
        Query::Missing(paths) => Answer::Missing(session.missing_among(paths).await?),
        Query::Changes(span) => limited(session.changes_in(span).await?),
        Query::RewindPreview(rewind) => limited(session.preview_rewind(&rewind).await?),
        Query::RevertPreview(ask_id) => limited(session.preview_revert(&ask_id).await?),
        _ => return Err(unknown_query()),
    };
    Ok(answer)
}

impl SessionView<'_> {
    async fn log_from(&self, sequence: u64) -> Result<Vec<Event>, StoreError> {
        let store = &self.services.store;
        store
            .events(self.id, sequence..u64::MAX, Details::Without)
            .await
    }

    async fn diff(&self, query: DiffQuery) -> Result<DiffPage, Refusal> {
        let host_secrets = self.services.secrets.to_mask().await;
        let page = self.checkpoints.diff(query, host_secrets).await;
        page.map_err(refusal)
    }

    /// Returns those of the paths that the workspace lacks.
    async fn missing_among(&self, Paths { mut paths }: Paths) -> Result<Paths, Refusal> {
        let root = self.state.shared().workspace.clone();
        let sandbox = self.services.environment.sandbox.clone();

        blocking(move || {
            let workspace = Workspace::open(Path::new(&root), &sandbox)
                .map_err(|error| refusal(io::Error::other(Message::from(error))))?;
            paths.truncate(FILES);
            paths.retain(|path| workspace.lacks(path));
            Ok(Paths { paths })
        })
        .await?
    }

    async fn changes_in(&self, span: Span) -> Result<Changes, Refusal> {
        let state = &self.state;
        // A job writes whenever it likes, so the newest checkpoint may be long out of date.
        let has_jobs = state.job_ids().next().is_some();
        let up_to_now = if has_jobs && state.shared().span.as_ref() == Some(&span) {
            Some(state.scan_options())
        } else {
            None
        };

        let contract = state.shared().contract.clone().unwrap_or_default();
        let changes = self
            .checkpoints
            .list_changes(span, contract, up_to_now)
            .await;
        changes.map_err(refusal)
    }

    async fn preview_rewind(&self, rewind: &Rewind) -> Result<Changes, Refusal> {
        let log = self.log_from(0).await?;
        let target = resolve(&log, rewind)?;

        let mut changes = match RestoreOrder::for_rewind(&self.state, log, &target, rewind) {
            Some(order) => self
                .checkpoints
                .preview_restore(order)
                .await
                .map_err(refusal)?,
            None => Changes::default(),
        };
        changes.message = target.message;
        Ok(changes)
    }

    async fn preview_revert(&self, ask_id: &str) -> Result<Changes, Refusal> {
        let asks = &self.state.shared().asks;
        let ask = asks
            .iter()
            .find(|ask| ask.id() == ask_id)
            .ok_or_else(amendment_gone)?;

        let log = self.log_from(ask.sequence()).await?;
        let order = RestoreOrder::for_revert(&self.state, log, ask, Vec::new(), String::new())
            .ok_or_else(amendment_gone)?;
        self.checkpoints
            .preview_restore(order)
            .await
            .map_err(refusal)
    }
}

/// Answers with no more files than a device is sent, and says how many are left out.
fn limited(mut changes: Changes) -> Answer {
    changes.omitted = changes.files.len().saturating_sub(FILES) as u32;
    changes.files.truncate(FILES);
    Answer::Changes(changes)
}

fn amendment_gone() -> Refusal {
    Refusal::new(Reason::NoSuchAsk, "That amendment no longer waits.")
}
