//! Tests of which options are set for which settings.

use serde_json::json;

use super::*;

fn option(id: &str, category: &str, current: &str, values: &[&str]) -> Value {
    let values: Value = values
        .iter()
        .map(|value| json!({"value": value, "name": value}))
        .collect();
    json!({
        "id": id,
        "name": id,
        "category": category,
        "type": "select",
        "currentValue": current,
        "options": values,
    })
}

fn options_of(answer: Value) -> ConfigOptions {
    let mut options = ConfigOptions::default();
    options.read_answer(answer);
    options
}

/// Returns the values that are set, in order. There is a limit, in case they never settle.
fn changes(options: &mut ConfigOptions, settings: AgentSettings) -> Vec<String> {
    std::iter::from_fn(|| options.next_change(&settings))
        .map(|change| change.value)
        .take(9)
        .collect()
}

fn working(permissions: Permissions) -> AgentSettings {
    AgentSettings {
        permissions,
        ..AgentSettings::default()
    }
}

fn planning(permissions: Permissions) -> AgentSettings {
    AgentSettings {
        planning: true,
        ..working(permissions)
    }
}

#[test]
fn no_level_picks_a_mode_in_which_claude_stops_asking() {
    let modes = [
        "default",
        "acceptEdits",
        "plan",
        "auto",
        "bypassPermissions",
    ];
    let mode = option("mode", "mode", "auto", &modes);
    let mut claude = options_of(json!({"configOptions": [{"type": "new"}, mode]}));

    assert_eq!(
        changes(&mut claude, planning(Permissions::Full)),
        ["default", "plan"]
    );
    assert_eq!(
        changes(&mut claude, working(Permissions::Full)),
        ["default"]
    );
}

#[test]
fn no_level_picks_a_mode_in_which_codex_stops_asking() {
    let modes = ["read-only", "workspace-write", "agent", "agent-full-access"];
    let mode = option("mode", "mode", "agent", &modes);
    let plan = option(
        COLLABORATION,
        COLLABORATION,
        "default",
        &["default", "plan"],
    );
    let mut codex = options_of(json!({"configOptions": [mode, plan]}));

    assert_eq!(
        changes(&mut codex, planning(Permissions::Workspace)),
        ["read-only", "plan"]
    );
    assert!(codex.match_except_for_plan_mode(&working(Permissions::Ask)));
    assert!(!codex.match_except_for_plan_mode(&working(Permissions::Workspace)));

    assert_eq!(
        changes(&mut codex, working(Permissions::Full)),
        ["workspace-write", "default"]
    );
    assert_eq!(
        changes(&mut codex, working(Permissions::Ask)),
        ["read-only"]
    );
}

#[test]
fn an_agent_with_only_modes_that_we_do_not_know_works_in_a_careful_one() {
    let modes = ["yolo", "plan", "code"].map(|id| json!({"id": id, "name": id}));
    for first in ["plan", "yolo"] {
        let mut options =
            options_of(json!({"modes": {"currentModeId": first, "availableModes": modes}}));

        let expected = OptionChange {
            id: None,
            value: "code".to_owned(),
        };
        assert_eq!(
            options.next_change(&working(Permissions::Full)),
            Some(expected)
        );
        assert_eq!(changes(&mut options, planning(Permissions::Full)), ["plan"]);
        assert_eq!(changes(&mut options, working(Permissions::Full)), ["code"]);
    }
}

#[test]
fn with_no_choice_a_model_and_an_effort_go_back_to_the_agents_own() {
    let model = option("m", "model", "a", &["a", "b"]);
    let effort = option("e", "thought_level", "low", &["low", "high"]);
    let mut options = options_of(json!({"configOptions": [model, effort]}));
    let chosen = AgentSettings {
        model: "b".into(),
        effort: Effort::High,
        ..AgentSettings::default()
    };

    assert_eq!(changes(&mut options, chosen), ["b", "high"]);
    assert_eq!(
        changes(&mut options, AgentSettings::default()),
        ["a", "low"]
    );
}
