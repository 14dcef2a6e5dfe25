//! Answers questions about a session's checkpoints.

use std::path::Path;
use std::sync::Arc;

use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::limits::FILES;
use protocol::{Changes, Paths, Reason, Refusal, SessionId};
use session::FileSet;
use session::rewind::{aim, timeline};
use tools::Workspace;

use super::watching::is_news;
use super::{Wish, refusal};
use crate::host::Host;
use crate::store::Details;

impl Host {
    pub(crate) async fn inspect(
        self: &Arc<Self>,
        id: &SessionId,
        query: Query,
    ) -> Result<Answer, Refusal> {
        let state = self.state(id).await?;
        let (archive, log) = (self.outfit.archives.of(&state.shared.workspace), || {
            self.store.events(id, 0..u64::MAX, Details::Without)
        });
        let changes = match query {
            Query::Timeline(_) => return Ok(Answer::Timeline(timeline(&log().await?))),
            Query::Diff(query) => {
                let own = self.own_secrets().await;
                return archive
                    .with(|archive| archive.diff(query, own))
                    .await
                    .map(Answer::Diff)
                    .map_err(refusal);
            }
            Query::Missing(Paths { mut paths }) => {
                let missing = archive.with(move |archive| {
                    let workspace =
                        Workspace::open(Path::new(&state.shared.workspace), &archive.sandbox)
                            .map_err(std::io::Error::other)?;
                    paths.truncate(FILES);
                    paths.retain(|path| workspace.lacks(path));
                    Ok(Paths { paths })
                });
                return missing.await.map(Answer::Missing).map_err(refusal);
            }
            Query::Changes(mut span) => {
                // A job writes whenever it likes, so the session's newest checkpoint may be long out of date.
                let is_behind =
                    state.job_ids().next().is_some() && state.shared.span.as_ref() == Some(&span);
                let (watch, contract) = (state.watch(), state.shared.contract.unwrap_or_default());
                let described = archive.with(move |archive| {
                    if is_behind {
                        span.after = archive.take_for(&watch, None)?.id;
                    }
                    let named = contract.fence.as_ref().map(FileSet::named_by);
                    let mut changes = archive.changes(&span.before, &span.after)?;
                    changes.retain(|change| is_news(change, &contract.litter, named.as_ref()));
                    Ok(archive.describe(span, &changes))
                });
                described.await
            }
            Query::RewindPreview(rewind) => {
                let log = log().await?;
                let aim = aim(&log, &rewind)?;
                let wish = Wish::to_rewind(&state, log, &aim, &rewind);
                let preview = archive.with(move |archive| {
                    let changes = wish.map(|wish| archive.preview(&wish)).transpose()?;
                    Ok(Changes {
                        message: aim.message,
                        ..changes.unwrap_or_default()
                    })
                });
                preview.await
            }
            Query::RevertPreview(ask_id) => {
                let gone = || Refusal::new(Reason::NoSuchAsk, "That amendment no longer waits.");
                let ask = state
                    .shared
                    .asks
                    .iter()
                    .find(|ask| ask.id() == ask_id)
                    .ok_or_else(gone)?;
                let log = self
                    .store
                    .events(id, ask.sequence()..u64::MAX, Details::Without)
                    .await?;
                let wish = Wish::to_revert(&state, log, ask, Vec::new(), String::new())
                    .ok_or_else(gone)?;
                archive.with(move |archive| archive.preview(&wish)).await
            }
            _ => return Err(crate::inquiry::unknown()),
        };
        let mut changes = changes.map_err(refusal)?;
        changes.omitted = changes
            .files
            .drain(changes.files.len().min(FILES)..)
            .count() as u32;
        Ok(Answer::Changes(changes))
    }
}
