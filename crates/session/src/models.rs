//! A session keeps its model until the user changes it. Otherwise a change of the host's default would send its whole
//! history to another provider.

use protocol::ModelChoice;
use protocol::event::Kind;

use crate::change::Change;

impl Change {
    /// Call it before a run starts. A session that has no model yet takes the one that would answer it now.
    pub(crate) fn keep_model(&mut self) {
        let choice = self.session().shared.models.clone().unwrap_or_default();
        if choice.model.is_empty() && self.uses_hosts_models() && !self.facts.model.is_empty() {
            let model = self.facts.model.clone();
            self.emit(Kind::ModelSet(ModelChoice { model, ..choice }));
        }
    }

    /// A choice that says nothing at all goes back to the host's default.
    pub(crate) fn set_models(&mut self, choice: ModelChoice) {
        if choice == ModelChoice::default() && self.uses_hosts_models() {
            let model = self.facts.default_model.clone();
            self.emit(Kind::ModelSet(ModelChoice { model, ..choice }));
        } else {
            self.change_models(choice);
        }
    }

    /// A choice that names no model leaves the session's as it is.
    pub(crate) fn change_models(&mut self, mut choice: ModelChoice) {
        if choice.model.is_empty() && self.uses_hosts_models() {
            choice.model = self
                .session()
                .shared
                .models
                .clone()
                .unwrap_or_default()
                .model;
        }
        self.emit(Kind::ModelSet(choice));
    }

    fn uses_hosts_models(&self) -> bool {
        !self.session().shared.demo && self.session().shared.agent.is_none()
    }
}
