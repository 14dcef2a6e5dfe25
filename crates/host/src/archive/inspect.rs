//! Answers questions about a session's checkpoints.

use std::path::Path;
use std::sync::Arc;

use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::limits::FILES;
use protocol::{Changes, Paths, Reason, Refusal, SessionId, Span};
use session::rewind::{aim, foreign_spans, timeline};
use tools::Workspace;

use super::refusal;
use crate::host::Host;
use crate::store::Details;

impl Host {
    pub(crate) async fn inspect(self: &Arc<Self>, id: &SessionId, query: Query) -> Result<Answer, Refusal> {
        let state = self.state(id).await?;
        let (archive, log) =
            (self.outfit.archives.of(&state.shared.workspace), || self.store.events(id, 0..u64::MAX, Details::Without));
        let changes = match query {
            Query::Timeline(_) => return Ok(Answer::Timeline(timeline(&log().await?))),
            Query::Diff(query) => {
                return archive.with(|archive| archive.diff(query)).await.map(Answer::Diff).map_err(refusal);
            }
            Query::Missing(Paths { mut paths }) => {
                let missing = archive.with(move |archive| {
                    let workspace = Workspace::open(Path::new(&state.shared.workspace), &archive.sandbox)
                        .map_err(std::io::Error::other)?;
                    paths.truncate(FILES);
                    paths.retain(|path| workspace.lacks(path));
                    Ok(Paths { paths })
                });
                return missing.await.map(Answer::Missing).map_err(refusal);
            }
            Query::Changes(span) => {
                archive
                    .with(move |archive| {
                        Ok(archive
                            .describe(span.clone(), &archive.checkpoints.changes(&span.before, &span.after, None)?))
                    })
                    .await
            }
            Query::RewindPreview(rewind) => {
                let log = log().await?;
                let aim = aim(&log, &rewind)?;
                let preview = archive.with(move |archive| {
                    let changes = aim
                        .restore
                        .map(|restore| archive.preview(&restore, |now| foreign_spans(&log, aim.sequence, now)));
                    Ok(Changes { message: aim.message, ..changes.transpose()?.unwrap_or_default() })
                });
                preview.await
            }
            Query::RevertPreview(ask_id) => {
                let restore =
                    state.shared.asks.iter().find(|ask| ask.id() == ask_id).and_then(|ask| state.reversal(ask, ""));
                let restore = restore.ok_or(Refusal::new(Reason::NoSuchAsk, "That amendment no longer waits."))?;
                let ended = restore.within.clone().unwrap_or_default().after;
                archive.with(move |archive| archive.preview(&restore, |now| vec![Span::new(ended, now)])).await
            }
            _ => return Err(crate::inquiry::unknown()),
        };
        let mut changes = changes.map_err(refusal)?;
        changes.omitted = changes.files.drain(changes.files.len().min(FILES)..).count() as u32;
        Ok(Answer::Changes(changes))
    }
}
