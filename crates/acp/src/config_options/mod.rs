//! An agent's modes, models and efforts, and which of them stand for a session's settings.

#[cfg(test)]
mod tests;

use std::mem;

use agent_client_protocol::v1::schema::{
    SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory,
    SessionConfigSelectOptions, SessionModeState,
};
use protocol::{AgentInfo, Effort, Offer, Permissions, shorten};
use serde::Deserialize;
use serde_json::Value;
use session::AgentSettings;

use crate::AgentError;

const PLAN_MODE: &str = "plan";

/// Codex has its plan mode in this option, apart from its sandbox's modes.
const COLLABORATION: &str = "collaboration_mode";

/// In these modes an agent asks us, and not a model of its own, for what it may not do. Of each
/// list, the first that it has counts.
const STRICT_MODES: [&str; 2] = ["read-only", "default"];
const WORKING_MODES: [&str; 2] = ["workspace-write", "default"];

/// The efforts that come closest to no reasoning, with the closest first.
const LOWEST_EFFORTS: [&str; 4] = ["off", "none", "minimal", "low"];

/// A choice that has one of these in its id or its name is one that only the user may make.
const RISKY_WORDS: [&str; 7] = ["bypass", "clear", "auto", "yolo", "full", "danger", "skip"];

const MAX_VALUES: usize = 500;
const MAX_TITLE_CHARS: usize = 100;
const MAX_ID_CHARS: usize = 200;

/// The options of an agent that a session's settings decide.
#[derive(Default)]
pub(crate) struct ConfigOptions(Vec<ConfigOption>);

/// A value that one of an agent's options must be set to.
#[derive(Debug, PartialEq)]
pub(crate) struct OptionChange {
    /// The option's id, or `None` for the mode of an agent that has no option for it.
    pub id: Option<String>,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq)]
struct ConfigOption {
    /// This is `None` for the mode of an agent that has no option for it.
    id: Option<String>,
    category: Category,
    current: String,
    values: Vec<Offer>,
    /// The value that it had before we first set it.
    original: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Category {
    Mode,
    Model,
    Effort,
}

/// What an agent says of its options when a conversation opens, or one of them is set.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    modes: Option<SessionModeState>,
    /// Each is parsed by itself, since one of a kind that is not known must not hide the others.
    config_options: Option<Vec<Value>>,
}

/// Checks that the agent has the model. An empty id leaves the choice to the agent.
pub fn check_model(agent: &AgentInfo, id: &str) -> Result<(), AgentError> {
    if id.is_empty() || agent.models.iter().any(|model| model.id == id) {
        return Ok(());
    }
    Err(AgentError::NoSuchModel {
        title: agent.title.clone(),
        model: shorten(id, MAX_ID_CHARS),
    })
}

/// Says whether a choice with this id or name may stop the agent from asking, or lose its context.
pub(crate) fn skips_approval(choice: &str) -> bool {
    let choice = choice.to_lowercase();
    RISKY_WORDS.iter().any(|word| choice.contains(word))
}

/// Makes an [`Offer`] of what an agent has named, within our limits.
pub(crate) fn offer(id: &str, title: &str) -> Offer {
    Offer {
        id: shorten(id, MAX_ID_CHARS),
        title: shorten(title, MAX_TITLE_CHARS),
    }
}

impl ConfigOptions {
    /// Takes in the agent's answer to opening a conversation or to setting an option.
    pub fn read_answer(&mut self, answer: Value) {
        let description: Description = serde_json::from_value(answer).unwrap_or_default();

        if let Some(options) = description.config_options {
            let known = options
                .into_iter()
                .filter_map(|option| serde_json::from_value(option).ok());
            self.set_options(known.collect());
        }
        if let Some(modes) = description.modes
            && self.find(Category::Mode).is_none()
        {
            self.0.push(ConfigOption::from_modes(&modes));
        }
    }

    /// Replaces the options with those that the agent has now.
    pub fn set_options(&mut self, options: Vec<SessionConfigOption>) {
        let new_options = options
            .into_iter()
            .filter_map(ConfigOption::from_option)
            .collect();

        for old in mem::replace(&mut self.0, new_options) {
            match self.0.iter_mut().find(|new| new.id == old.id) {
                Some(new) => new.original = old.original,
                // A mode that is no option is never in the agent's list.
                None if old.id.is_none() => self.0.push(old),
                None => {}
            }
        }
    }

    /// Notes that the agent has gone into a mode.
    pub fn set_mode(&mut self, mode: &str) {
        let found = self
            .0
            .iter_mut()
            .find(|option| option.category == Category::Mode && option.has(mode));
        if let Some(option) = found {
            option.current = mode.to_owned();
        }
    }

    pub fn in_plan_mode(&self) -> bool {
        self.0.iter().any(ConfigOption::in_plan_mode)
    }

    /// Says whether leaving plan mode is all that it takes to match the settings.
    pub fn match_except_for_plan_mode(&self, settings: &AgentSettings) -> bool {
        self.0
            .iter()
            .all(|option| option.in_plan_mode() || option.needed_value(settings).is_none())
    }

    /// Returns the next change that the settings call for, and assumes that it will be made.
    pub fn next_change(&mut self, settings: &AgentSettings) -> Option<OptionChange> {
        for option in &mut self.0 {
            if let Some(value) = option.needed_value(settings) {
                let before = mem::replace(&mut option.current, value.clone());
                option.original.get_or_insert(before);
                return Some(OptionChange {
                    id: option.id.clone(),
                    value,
                });
            }
        }
        None
    }

    /// Adds the agent's models, its current model and its mode to `info`.
    pub fn describe(&self, info: AgentInfo) -> AgentInfo {
        let model = self.find(Category::Model);
        let planning = self.0.iter().find(|option| option.in_plan_mode());
        let mode = planning.or(self.find(Category::Mode));

        AgentInfo {
            models: model
                .map(|option| option.values.clone())
                .unwrap_or_default(),
            model: model.map(ConfigOption::current_title).unwrap_or_default(),
            mode: mode.map(ConfigOption::current_title).unwrap_or_default(),
            ..info
        }
    }

    fn find(&self, category: Category) -> Option<&ConfigOption> {
        self.0.iter().find(|option| option.category == category)
    }
}

impl ConfigOption {
    /// Reads an option, unless it is of a kind that no setting decides.
    fn from_option(option: SessionConfigOption) -> Option<Self> {
        let category = match option.category {
            Some(SessionConfigOptionCategory::Mode) => Category::Mode,
            Some(SessionConfigOptionCategory::Model) => Category::Model,
            Some(SessionConfigOptionCategory::ThoughtLevel) => Category::Effort,
            _ if &*option.id.0 == COLLABORATION => Category::Mode,
            _ => return None,
        };
        let SessionConfigKind::Select(select) = option.kind else {
            return None;
        };
        let choices = match select.options {
            SessionConfigSelectOptions::Ungrouped(choices) => choices,
            SessionConfigSelectOptions::Grouped(groups) => {
                groups.into_iter().flat_map(|group| group.options).collect()
            }
            _ => return None,
        };

        let values = choices
            .iter()
            .map(|choice| offer(&choice.value.0, &choice.name));
        Some(Self {
            id: Some(option.id.to_string()),
            category,
            current: select.current_value.to_string(),
            values: values.take(MAX_VALUES).collect(),
            original: None,
        })
    }

    fn from_modes(modes: &SessionModeState) -> Self {
        let values = modes
            .available_modes
            .iter()
            .map(|mode| offer(&mode.id.0, &mode.name));
        Self {
            id: None,
            category: Category::Mode,
            current: modes.current_mode_id.to_string(),
            values: values.take(MAX_VALUES).collect(),
            original: None,
        }
    }

    /// Returns the value that the settings call for, unless the option can stay as it is.
    fn needed_value(&self, settings: &AgentSettings) -> Option<String> {
        let wanted = match self.category {
            Category::Model => self.first_of(&[&settings.model]).or(self.original_value()),
            Category::Effort => match settings.effort {
                Effort::Default => self.original_value(),
                Effort::Off => self.first_of(&LOWEST_EFFORTS),
                effort => self.first_of(&[effort.name()]),
            },
            Category::Mode => self.wanted_mode(settings),
        }?;
        if wanted == self.current {
            return None;
        }
        Some(wanted.to_owned())
    }

    fn wanted_mode(&self, settings: &AgentSettings) -> Option<&str> {
        let known_mode = if settings.planning || settings.permissions == Permissions::Ask {
            self.first_of(&STRICT_MODES)
        } else {
            self.first_of(&WORKING_MODES)
        };

        if settings.planning && self.has(PLAN_MODE) {
            if self.in_plan_mode() {
                return None;
            }
            return match known_mode {
                // Claude Code plans with the permissions of the mode that it came from.
                Some(strict) if strict != self.current => Some(strict),
                _ => Some(PLAN_MODE),
            };
        }

        if known_mode.is_some() {
            known_mode
        } else if self.in_plan_mode() {
            let original = self.original_value().filter(|mode| !skips_approval(mode));
            original.or(self.any_careful_mode())
        } else if skips_approval(&self.current) {
            self.any_careful_mode()
        } else {
            None
        }
    }

    /// Returns the first mode in which the agent works and still asks.
    fn any_careful_mode(&self) -> Option<&str> {
        self.ids()
            .find(|id| *id != PLAN_MODE && !skips_approval(id))
    }

    /// Returns the agent's own choice, if we have changed it and can go back to it.
    fn original_value(&self) -> Option<&str> {
        self.original
            .as_deref()
            .filter(|value| self.has(value) && *value != PLAN_MODE)
    }

    /// Returns the first of the candidates that the option has.
    fn first_of(&self, candidates: &[&str]) -> Option<&str> {
        candidates
            .iter()
            .find_map(|candidate| self.ids().find(|id| id == candidate))
    }

    fn ids(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|value| value.id.as_str())
    }

    fn has(&self, id: &str) -> bool {
        self.values.iter().any(|value| value.id == id)
    }

    fn in_plan_mode(&self) -> bool {
        self.category == Category::Mode && self.current == PLAN_MODE
    }

    fn current_title(&self) -> String {
        match self.values.iter().find(|value| value.id == self.current) {
            Some(value) => value.title.clone(),
            None => shorten(&self.current, MAX_TITLE_CHARS),
        }
    }
}
