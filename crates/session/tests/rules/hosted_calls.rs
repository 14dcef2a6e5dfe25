//! The calls that an outside agent makes to the host's tools.

use countersign_session::{AgentEvent, HostedStatus, PermissionStatus, hosted_tools, own_tools};
use protocol::*;
use serde_json::json;

use crate::outside_agents::*;
use crate::scenario::*;

fn has_failed_with(status: &HostedStatus, text: &str) -> bool {
    matches!(status, HostedStatus::Finished { output, is_error: true } if output.contains(text))
}

/// The agent has asked a question, and has been told to end its turn.
fn asking() -> Scenario {
    let mut session = confined(false);
    let status = session.calls_host("q", "AskUserQuestion", json!({"question": "Which?"}));
    assert_eq!(status, HostedStatus::WaitsForUser);
    session.agent(AgentEvent::Deferred("q".into()));
    session
}

#[test]
fn only_the_served_tools_can_be_called() {
    let tools = hosted_tools(&own_tools());
    let names: Vec<&str> = tools.iter().map(|tool| &*tool.name).collect();
    assert_eq!(
        names,
        ["ExitPlanMode", "TaskUpdate", "AmendPlan", "AskUserQuestion"]
    );

    let mut session = confined(false);
    for name in ["Agent", "Write"] {
        let status = session.calls_host(name, name, json!({"prompt": "go"}));
        assert!(has_failed_with(&status, "no tool named"), "{status:?}");
    }
}

#[test]
fn a_hosted_command_runs_beside_the_agents_own_calls_and_answers_its_request() {
    let mut session = confined(false);
    session.set_permissions(Permissions::Ask);
    session.asks_for("own", ToolKind::Shell, &[]);
    session.set_permissions(Permissions::Workspace);
    session.begins("other", ToolKind::Shell);

    let status = session.calls_host("h", "Bash", json!({"command": "make"}));
    assert_eq!(status, HostedStatus::Running);
    let run = session.tool_run().unwrap();
    assert_eq!((&*run.call.id, run.access), ("h", Access::Workspace));

    // The agent cannot report on a call that the host runs.
    session.finishes("h");
    session.tool_returns("built");
    let result = HostedStatus::Finished {
        output: "built".into(),
        is_error: false,
    };
    assert_eq!(session.control().hosted("h"), result);
    assert_eq!(
        session.control().permission("own"),
        PermissionStatus::Awaited
    );
    assert_eq!(session.tool_run(), None);
    assert!(session.control().unheard.is_empty());
}

#[test]
fn while_planning_a_hosted_command_cannot_write_or_leave_the_sandbox() {
    let mut session = confined(true);
    session.set_permissions(Permissions::Full);
    let arguments = json!({"command": "make", "access": "full", "reason": "Because."});
    assert!(has_failed_with(
        &session.calls_host("a", "Bash", arguments),
        "plan mode"
    ));
    session.calls_host("b", "Bash", json!({"command": "make"}));
    assert_eq!(session.tool_run().unwrap().access, Access::ReadOnly);
}

#[test]
fn a_ticked_command_runs_outside_and_an_unticked_one_asks_after_the_turn_too() {
    let terms = json!({"uses": {"commands": ["docker ps", "docker rm a"]}});
    let mut session = confined_under(terms, &["docker ps"]);
    session.hears();
    session.calls_host("a", "Bash", json!({"command": "docker ps"}));
    assert_eq!(session.tool_run().unwrap().access, Access::Unconfined);
    session.tool_returns("");

    let status = session.calls_host("b", "Bash", json!({"command": "docker rm a"}));
    assert_eq!(status, HostedStatus::WaitsForUser);
    session.ends_turn("Waiting.");
    session.restart_host();
    assert_eq!((session.cards(), session.tool_run()), (1, None));

    session.settle(Verdict::AllowOnce, "");
    assert!(
        session
            .tool_run()
            .unwrap()
            .call
            .arguments
            .contains("docker rm a")
    );
    session.tool_returns("removed\n</notice>");
    assert!(
        session
            .hears()
            .contains("<result>\n  removed\n  </notice>\n</result>")
    );
}

#[test]
fn a_question_outlasts_the_turn_and_its_answer_comes_in_the_same_run() {
    let mut session = asking();
    let run = session.state.shared().run;
    session.ends_turn("Waiting.");
    assert_eq!(
        (session.status(), session.requests()),
        (SessionStatus::Waiting, vec![])
    );

    session.settle(Verdict::Answer, "The blue one");
    assert_eq!(session.requests()[0].run, run);
    assert_eq!(session.hears().matches("The blue one").count(), 1);
    session.ends_turn("Done.");
    assert_eq!(session.status(), SessionStatus::Idle);
}

#[test]
fn a_result_that_comes_just_before_its_call_is_deferred_is_told_once() {
    let mut session = confined(false);
    session.calls_host("h", "Bash", json!({"command": "make"}));
    session.tool_returns("built");
    for _ in 0..2 {
        session.agent(AgentEvent::Deferred("h".into()));
    }
    assert_eq!(session.hears().matches("built").count(), 1);
}

#[test]
fn an_amendment_changes_nothing_until_the_user_allows_it() {
    let mut session = confined_under(json!({"files": ["a.rs"]}), &[]);
    session.hears();
    session.calls_host(
        "m",
        "AmendPlan",
        json!({"files": ["b.rs"], "reason": "It is needed."}),
    );
    session.ends_turn("Waiting.");
    assert_eq!(session.contract().fence.unwrap().patterns, ["a.rs"]);

    session.settle(Verdict::AllowOnce, "");
    assert!(session.hears().contains("allowed the amendment"));
    assert_eq!(
        session.asks_for("e", ToolKind::Edit, &["b.rs"]),
        PermissionStatus::Given
    );
}

#[test]
fn whatever_ends_the_run_closes_the_card_and_the_agent_hears_of_it() {
    let endings: [fn(&mut Scenario); 3] = [
        Scenario::stop,
        Scenario::model_fails,
        Scenario::restart_host,
    ];
    for end in endings {
        let mut session = asking();
        end(&mut session);
        assert_eq!((session.cards(), session.state.shared().run), (0, 0));
        session.queue("next");
        assert!(session.hears().contains("AskUserQuestion did not succeed"));
    }
}

#[test]
fn a_fork_takes_neither_the_card_nor_the_command() {
    let mut session = asking();
    session.calls_host("h", "Bash", json!({"command": "make"}));
    session.ends_turn("Waiting.");
    let fork = session.fork();
    assert_eq!(
        (fork.status(), fork.tool_run()),
        (SessionStatus::Idle, None)
    );
}

#[test]
fn an_agent_cannot_pile_up_cards() {
    let mut session = confined(false);
    for number in 0..30 {
        session.calls_host(
            &number.to_string(),
            "AskUserQuestion",
            json!({"question": "Which?"}),
        );
    }
    assert_eq!(session.cards(), 16);
    assert!(has_failed_with(
        &session.control().hosted("29"),
        "no result yet"
    ));
}
