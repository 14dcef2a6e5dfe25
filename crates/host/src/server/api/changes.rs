//! The calls that list the files that a session has changed, and take changes back.

use api::{Body, Empty, Handle};
use i18n::message;
use protocol::command::Action;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{Changes, Reason, Refusal, SessionId, Span, Turn};

use super::handler::{Handler, session_id};
use crate::server::queries::answer_about_checkpoints;

impl Handle<api::ListChanges> for Handler {
    async fn handle(&self, body: Body<'_, api::ListChanges>) -> Result<api::Changes, Refusal> {
        let id = session_id(&body)?;
        let request = body.request()?;

        let turns = self.turns(&id).await?;
        let span = match request.turn {
            Some(sequence) => span_of_turn(&turns, sequence)?,
            None => self.server.sessions.state(&id).await?.shared().span.clone(),
        };
        let changes = match span {
            Some(span) => self.changes(&id, Query::Changes(span)).await?,
            None => Changes::default(),
        };

        Ok(api::Changes {
            turns: turns.into_iter().map(Into::into).collect(),
            files: changes.files.iter().map(Into::into).collect(),
            omitted: changes.omitted,
        })
    }
}

impl Handle<api::PreviewRewind> for Handler {
    async fn handle(
        &self,
        body: Body<'_, api::PreviewRewind>,
    ) -> Result<api::RewindPreview, Refusal> {
        let id = session_id(&body)?;
        let api::PreviewRewind(rewind) = body.request()?;
        let query = Query::RewindPreview(rewind.into());
        Ok(self.changes(&id, query).await?.into())
    }
}

impl Handle<api::Rewind> for Handler {
    async fn handle(&self, body: Body<'_, api::Rewind>) -> Result<Empty, Refusal> {
        let rewind = body.request()?;
        self.command(&body, Action::Rewind(rewind.into())).await
    }
}

impl Handler {
    async fn turns(&self, id: &SessionId) -> Result<Vec<Turn>, Refusal> {
        match answer_about_checkpoints(&self.server, id, Query::Timeline(true)).await? {
            Answer::Timeline(timeline) => Ok(timeline.turns),
            _ => Ok(Vec::new()),
        }
    }

    async fn changes(&self, id: &SessionId, query: Query) -> Result<Changes, Refusal> {
        match answer_about_checkpoints(&self.server, id, query).await? {
            Answer::Changes(changes) => Ok(changes),
            _ => Ok(Changes::default()),
        }
    }
}

fn span_of_turn(turns: &[Turn], sequence: u64) -> Result<Option<Span>, Refusal> {
    match turns.iter().find(|turn| turn.sequence == sequence) {
        Some(turn) => Ok(turn.span.clone()),
        None => Err(Refusal::new(
            Reason::NotFound,
            message!("common-no-such-turn"),
        )),
    }
}
