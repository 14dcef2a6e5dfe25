//! A model's id stands for one server for good. Sessions name their models by id, so one that passed to another server would
//! take their histories there.

use models::Model;
use protocol::event::Kind;
use protocol::{Origin, SessionId};
use session::State;

use crate::host::Host;
use crate::store::{Details, Store, StoreError};

/// A session whose model cannot be told from the host's has an id that starts so, and that no model has.
const EARLIER: &str = "earlier";

/// A model is named for its server's address. The first path at that address keeps the plain name, and any other is
/// named for its path too. The models of the config file are named by the user.
pub(crate) async fn give_id(
    model: &mut Model,
    configured: &[Model],
    store: &Store,
) -> Result<(), StoreError> {
    let is_named_so = |other: &Model| other.id == model.id && !other.is_at_url_of(model);
    let path = model.path().into_bytes();
    if configured.iter().any(is_named_so)
        || store
            .setting_or(format!("endpoint/{}", model.id), path.clone())
            .await?
            != path
    {
        model.id = model.id_with_path();
    }
    Ok(())
}

impl Host {
    /// The id of the model that gave this answer, or with none of the default model. It is empty if there is no model.
    pub(crate) fn model_for(&self, answer: Option<&Origin>) -> String {
        let roster = self.roster.borrow();
        let all = roster.all();
        let Some(answer) = answer else {
            return all
                .first()
                .map(|model| model.id.clone())
                .unwrap_or_default();
        };
        // An answer does not say which server it came from, so among several that fit the user has to choose.
        let fitting: Vec<&Model> = all
            .into_iter()
            .filter(|model| model.could_have_written(answer))
            .collect();
        match fitting.first() {
            Some(first) if fitting.iter().all(|other| other.is_at_url_of(first)) => {
                first.id.clone()
            }
            _ => format!("{EARLIER}/{}", answer.model),
        }
    }

    /// For a session from before sessions kept their models: who wrote its last reply, other than its model for planning.
    pub(crate) async fn last_answer(
        &self,
        id: &SessionId,
        state: &State,
    ) -> Result<Option<Origin>, StoreError> {
        let session = &state.shared;
        let choice = session.models.clone().unwrap_or_default();
        if !choice.model.is_empty() || session.demo || session.agent.is_some() {
            return Ok(None);
        }
        let planner = choice.planning_model.split_once('/').map(|(_, name)| name);
        let mut before = session.sequence + 1;
        while before > 1 {
            let page = self.store.page(id, before).await?;
            for reply in page
                .iter()
                .rev()
                .filter(|event| matches!(event.kind, Some(Kind::Replied(_))))
            {
                let stored = self
                    .store
                    .events(id, reply.sequence..reply.sequence + 1, Details::With)
                    .await?;
                let origin = stored
                    .into_iter()
                    .find_map(|event| event.detail?.reply?.origin);
                if let Some(origin) = origin.filter(|origin| Some(origin.model.as_str()) != planner)
                {
                    return Ok(Some(origin));
                }
            }
            before = page.first().map_or(0, |event| event.sequence);
        }
        Ok(None)
    }
}
