//! An agent's modes, models and efforts, and which of them stand for a session's settings.

use agent_client_protocol::v1::schema::{
    SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory as Category,
    SessionConfigSelectOptions, SessionModeState,
};
use protocol::{AgentInfo, Effort, Offer, Permissions, shorten};
use serde::Deserialize;
use session::Settings;
use wording::say;

const PLAN: &str = "plan";
/// Codex has its plan mode here, apart from its sandbox's modes.
const COLLABORATION: &str = "collaboration_mode";
/// The modes in which an agent asks us, and not a model of its own, for what it may not do. The first that it has counts.
const STRICT: [&str; 2] = ["read-only", "default"];
const WORKING: [&str; 2] = ["workspace-write", "default"];
/// In the id or the name of a choice that the user has to make for themselves.
const DARING: [&str; 7] = ["bypass", "clear", "auto", "yolo", "full", "danger", "skip"];
const VALUES: usize = 500;
const NAME_CHARS: usize = 100;

/// What an agent says of them when a conversation opens, or one is turned.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Described {
    modes: Option<SessionModeState>,
    /// One of a kind that is not known must not hide the others.
    config_options: Option<Vec<serde_json::Value>>,
}

#[derive(Clone, Debug, PartialEq)]
struct Dial {
    /// `None` is the mode of an agent that has no option for it.
    id: Option<String>,
    role: Role,
    current: String,
    values: Vec<Offer>,
    /// What it was at before we first turned it.
    usual: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Mode,
    Model,
    Effort,
}

#[derive(Default)]
pub(crate) struct Dials(Vec<Dial>);

/// An empty id leaves the choice to the agent.
pub fn check_model(agent: &AgentInfo, id: &str) -> Result<(), String> {
    match id.is_empty() || agent.models.iter().any(|model| model.id == id) {
        true => Ok(()),
        false => Err(say!(
            "{} has no model {}. Choose another for the session.",
            agent.title,
            shorten(id, 200)
        )),
    }
}

pub(crate) fn is_daring(words: &str) -> bool {
    DARING
        .iter()
        .any(|word| words.to_lowercase().contains(word))
}

impl Dials {
    pub fn take(
        &mut self,
        Described {
            modes,
            config_options,
        }: Described,
    ) {
        if let Some(options) = config_options {
            self.set_options(
                options
                    .into_iter()
                    .flat_map(serde_json::from_value)
                    .collect(),
            );
        }
        if let Some(modes) = modes.filter(|_| self.of(Role::Mode).is_none()) {
            let values = modes
                .available_modes
                .iter()
                .map(|mode| offer(&mode.id.0, &mode.name))
                .take(VALUES)
                .collect();
            self.0.push(Dial {
                id: None,
                role: Role::Mode,
                current: modes.current_mode_id.to_string(),
                values,
                usual: None,
            });
        }
    }

    pub fn set_options(&mut self, options: Vec<SessionConfigOption>) {
        let mut dials: Vec<Dial> = options.into_iter().filter_map(Dial::new).collect();
        for old in self.0.drain(..) {
            match dials.iter_mut().find(|new| new.id == old.id) {
                Some(new) => new.usual = old.usual,
                None => dials.extend(old.id.is_none().then_some(old)),
            }
        }
        self.0 = dials;
    }

    pub fn set_mode(&mut self, mode: &str) {
        let dial = self
            .0
            .iter_mut()
            .find(|dial| dial.role == Role::Mode && dial.has(mode));
        dial.into_iter()
            .for_each(|dial| mode.clone_into(&mut dial.current));
    }

    pub fn is_planning(&self) -> bool {
        self.0.iter().any(Dial::is_planning)
    }

    /// Whether leaving plan mode is all that it takes.
    pub fn fit_but_for_plan_mode(&self, settings: &Settings) -> bool {
        self.0.iter().all(|dial| {
            dial.is_planning()
                || dial
                    .wanted(settings)
                    .is_none_or(|wanted| wanted == dial.current)
        })
    }

    /// The next option to set, and its value.
    pub fn turn(&mut self, settings: &Settings) -> Option<(Option<String>, String)> {
        self.0.iter_mut().find_map(|dial| {
            let wanted = dial
                .wanted(settings)
                .filter(|wanted| *wanted != dial.current)?;
            let before = std::mem::replace(&mut dial.current, wanted.clone());
            dial.usual.get_or_insert(before);
            Some((dial.id.clone(), wanted))
        })
    }

    pub fn describe(&self, info: AgentInfo) -> AgentInfo {
        let (model, mode) = (
            self.of(Role::Model),
            self.0
                .iter()
                .find(|dial| dial.is_planning())
                .or(self.of(Role::Mode)),
        );
        let [model_title, mode] =
            [model, mode].map(|dial| dial.map(Dial::title).unwrap_or_default());
        AgentInfo {
            models: model.map(|dial| dial.values.clone()).unwrap_or_default(),
            model: model_title,
            mode,
            ..info
        }
    }

    fn of(&self, role: Role) -> Option<&Dial> {
        self.0.iter().find(|dial| dial.role == role)
    }
}

impl Dial {
    fn new(option: SessionConfigOption) -> Option<Self> {
        let role = match option.category {
            Some(Category::Mode) => Role::Mode,
            Some(Category::Model) => Role::Model,
            Some(Category::ThoughtLevel) => Role::Effort,
            _ if &*option.id.0 == COLLABORATION => Role::Mode,
            _ => return None,
        };
        let SessionConfigKind::Select(select) = option.kind else {
            return None;
        };
        let values = match select.options {
            SessionConfigSelectOptions::Ungrouped(values) => values,
            SessionConfigSelectOptions::Grouped(groups) => {
                groups.into_iter().flat_map(|group| group.options).collect()
            }
            _ => return None,
        };
        let values = values
            .iter()
            .map(|value| offer(&value.value.0, &value.name))
            .take(VALUES)
            .collect();
        Some(Self {
            id: Some(option.id.to_string()),
            role,
            current: select.current_value.to_string(),
            values,
            usual: None,
        })
    }

    fn wanted(&self, settings: &Settings) -> Option<String> {
        let first_of = |ids: &[&str]| {
            ids.iter()
                .find(|id| self.has(id))
                .map(|id| (*id).to_owned())
        };
        let usual = self
            .usual
            .clone()
            .filter(|usual| self.has(usual) && usual != PLAN);
        match self.role {
            Role::Model => first_of(&[&settings.model]).or(usual),
            Role::Effort if settings.effort == Effort::Default => usual,
            Role::Effort if settings.effort == Effort::Off => {
                first_of(&["off", "none", "minimal", "low"])
            }
            Role::Effort => first_of(&[settings.effort.name()]),
            Role::Mode => {
                let is_strict = settings.planning || settings.permissions == Permissions::Ask;
                let level = first_of(if is_strict { &STRICT } else { &WORKING });
                let any = self
                    .values
                    .iter()
                    .map(|value| value.id.clone())
                    .find(|id| id != PLAN && !is_daring(id));
                match (settings.planning && self.has(PLAN), self.is_planning()) {
                    // Claude Code plans with the permissions of the mode that it came from.
                    (true, false) => level
                        .filter(|level| *level != self.current)
                        .or(Some(PLAN.to_owned())),
                    (true, true) => None,
                    (false, true) => level.or(usual.filter(|usual| !is_daring(usual))).or(any),
                    (false, false) => level.or(any.filter(|_| is_daring(&self.current))),
                }
            }
        }
    }

    fn has(&self, id: &str) -> bool {
        self.values.iter().any(|value| value.id == id)
    }

    fn is_planning(&self) -> bool {
        self.role == Role::Mode && self.current == PLAN
    }

    fn title(&self) -> String {
        let known = self.values.iter().find(|value| value.id == self.current);
        known.map_or_else(
            || shorten(&self.current, NAME_CHARS),
            |value| value.title.clone(),
        )
    }
}

pub(crate) fn offer(id: &str, title: &str) -> Offer {
    Offer {
        id: shorten(id, 2 * NAME_CHARS),
        title: shorten(title, NAME_CHARS),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn option(id: &str, category: &str, current: &str, values: &[&str]) -> Value {
        let values: Value = values
            .iter()
            .map(|value| json!({"value": value, "name": value}))
            .collect();
        json!({"id": id, "name": id, "category": category, "type": "select", "currentValue": current, "options": values})
    }

    fn dials(described: Value) -> Dials {
        let mut dials = Dials::default();
        dials.take(serde_json::from_value(described).unwrap());
        dials
    }

    fn turns(dials: &mut Dials, settings: Settings) -> Vec<String> {
        std::iter::from_fn(|| dials.turn(&settings))
            .map(|(_, value)| value)
            .take(9)
            .collect()
    }

    fn at(planning: bool, permissions: Permissions) -> Settings {
        Settings {
            planning,
            permissions,
            ..Settings::default()
        }
    }

    #[test]
    fn no_level_picks_a_mode_that_stops_asking() {
        let modes = [
            "default",
            "acceptEdits",
            "plan",
            "auto",
            "bypassPermissions",
        ];
        let mut claude = dials(
            json!({"configOptions": [{"type": "new"}, option("mode", "mode", "auto", &modes)]}),
        );
        assert_eq!(
            turns(&mut claude, at(true, Permissions::Full)),
            ["default", "plan"]
        );
        assert_eq!(
            turns(&mut claude, at(false, Permissions::Full)),
            ["default"]
        );

        let modes = option(
            "mode",
            "mode",
            "agent",
            &["read-only", "workspace-write", "agent", "agent-full-access"],
        );
        let plan = option(
            COLLABORATION,
            COLLABORATION,
            "default",
            &["default", "plan"],
        );
        let mut codex = dials(json!({"configOptions": [modes, plan]}));
        assert_eq!(
            turns(&mut codex, at(true, Permissions::Workspace)),
            ["read-only", "plan"]
        );
        let fit = [Permissions::Ask, Permissions::Workspace]
            .map(|level| codex.fit_but_for_plan_mode(&at(false, level)));
        assert_eq!(fit, [true, false]);
        assert_eq!(
            turns(&mut codex, at(false, Permissions::Full)),
            ["workspace-write", "default"]
        );
        assert_eq!(
            turns(&mut codex, at(false, Permissions::Ask)),
            ["read-only"]
        );
    }

    #[test]
    fn an_agent_with_only_modes_that_we_do_not_know_works_in_a_careful_one() {
        let modes: Value = ["yolo", "plan", "code"]
            .iter()
            .map(|id| json!({"id": id, "name": id}))
            .collect();
        for first in ["plan", "yolo"] {
            let mut dials =
                dials(json!({"modes": {"currentModeId": first, "availableModes": modes}}));
            assert_eq!(
                dials.turn(&at(false, Permissions::Full)),
                Some((None, "code".to_owned()))
            );
            assert_eq!(turns(&mut dials, at(true, Permissions::Full)), ["plan"]);
            assert_eq!(turns(&mut dials, at(false, Permissions::Full)), ["code"]);
        }
    }

    #[test]
    fn with_no_choice_a_model_and_an_effort_go_back_to_the_agents_own() {
        let options = [
            option("m", "model", "a", &["a", "b"]),
            option("e", "thought_level", "low", &["low", "high"]),
        ];
        let mut dials = dials(json!({"configOptions": options}));
        assert_eq!(
            turns(
                &mut dials,
                Settings {
                    model: "b".into(),
                    effort: Effort::High,
                    ..Settings::default()
                }
            ),
            ["b", "high"]
        );
        assert_eq!(turns(&mut dials, Settings::default()), ["a", "low"]);
    }
}
