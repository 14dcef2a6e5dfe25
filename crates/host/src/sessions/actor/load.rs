//! Loading a session from its log.

use std::collections::VecDeque;
use std::sync::Arc;

use protocol::event::Kind;
use protocol::{Origin, Refusal, SessionId, SessionSummary};
use session::{Input, State};
use store::{Details, Store, StoreError};

use super::Actor;
use super::commit::summarize;
use crate::sessions::Sessions;
use crate::sessions::effects::EffectRunner;
use crate::sessions::live::LiveFeed;

impl Actor {
    /// Replays the log, which never acts: whatever was going on is paused, and whatever waited for
    /// the user still does.
    pub(super) async fn load(sessions: Arc<Sessions>, id: SessionId) -> Result<Self, Refusal> {
        let services = sessions.services.clone();
        let store = &services.store;

        let state = replay(store, &id).await?;
        let summary = match store.summary(id.as_str()).await? {
            Some(stored) => summarize(&state, &stored, stored.changed_at),
            None => SessionSummary::default(),
        };
        let last_author = find_last_author(store, &id, &state).await?;

        let mut pending_inputs = VecDeque::new();
        if state.is_active() {
            pending_inputs.push_back(Input::HostRestarted.into());
        }

        let mut actor = Self {
            effects: EffectRunner::new(&sessions, id.clone()),
            live: LiveFeed::default(),
            sessions,
            services,
            id,
            state,
            summary,
            last_author,
            pending_inputs,
        };
        actor.join_workspace();
        // On a full disk the session must still open. The inputs stay pending, and are tried again.
        let _ = actor.commit_pending_inputs().await;
        Ok(actor)
    }
}

/// Returns what the whole log comes to. It starts from the saved state, if these rules saved it.
async fn replay(store: &Store, id: &SessionId) -> Result<State, StoreError> {
    let saved = store.saved_state(id).await?;
    let mut state = saved
        .and_then(|bytes| State::from_saved(&bytes))
        .unwrap_or_default();
    let saved_sequence = state.shared().sequence;

    let mut rest = saved_sequence + 1..u64::MAX;
    while let Some(events) = store.next_batch(id, &mut rest, Details::Without).await? {
        for event in &events {
            state.apply(event);
        }
    }
    for sequence in state.details_needed() {
        if let Some(event) = store.event(id, sequence).await? {
            state.restore(&event);
        }
    }

    if let Some(bytes) = state.saved_since(saved_sequence) {
        // On a full disk the session must still open.
        let _ = store.save_state(id, bytes).await;
    }
    Ok(state)
}

/// For a session from before sessions kept their models, finds who wrote its last reply, other than
/// its model for planning. For any other session it returns `None`.
pub(super) async fn find_last_author(
    store: &Store,
    id: &SessionId,
    state: &State,
) -> Result<Option<Origin>, StoreError> {
    let session = state.shared();
    let choice = session.models.clone().unwrap_or_default();
    if !choice.model.is_empty() || session.demo || session.agent.is_some() {
        return Ok(None);
    }
    let planner = choice.planning_model.split_once('/').map(|(_, name)| name);

    let mut before = session.sequence + 1;
    while before > 1 {
        let page = store.page(id, before).await?;
        for event in page.iter().rev() {
            let Some(Kind::Replied(replied)) = &event.kind else {
                continue;
            };
            match author_of(store, id, event.sequence).await? {
                Some(author) if Some(author.model.as_str()) == planner => {}
                // The text that Stop has kept names no author. Any other reply ends the search, so
                // that opening a session does not read its whole log.
                None if replied.cut_short => {}
                author => return Ok(author),
            }
        }
        before = page.first().map_or(0, |event| event.sequence);
    }
    Ok(None)
}

async fn author_of(
    store: &Store,
    id: &SessionId,
    reply_sequence: u64,
) -> Result<Option<Origin>, StoreError> {
    let event = store.event(id, reply_sequence).await?;
    Ok(event.and_then(|event| event.detail?.reply?.origin))
}
