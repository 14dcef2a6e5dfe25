//! Subagents. The test's model answers whichever request is oldest.

use countersign_session::{Effect, Input, effects};
use protocol::*;
use serde_json::json;

use crate::scenario::{Scenario, call};

fn delegating(mut session: Scenario, count: usize) -> Scenario {
    session.model_replies(
        (0..count)
            .map(|job| call("Agent", json!({"prompt": format!("job {job}")})))
            .collect(),
    );
    session
}

#[test]
fn a_subagent_has_its_own_history_and_its_parent_gets_only_the_report() {
    let mut session = delegating(Scenario::working("go"), 1);
    let key = session.requests()[0].subagent.clone();
    session.steer("for the parent");
    session.model_calls("Read", json!({}));
    session.tool_returns("text");
    session.model_says("found it");

    assert_eq!(
        session.history_of(key),
        [
            "user: job 0",
            "model: Read",
            "result: text",
            "model: found it"
        ]
    );
    assert_eq!(session.news(), ["result: found it", "user: for the parent"]);
}

#[test]
fn four_run_at_once_and_a_turn_starts_fifty() {
    let mut session = delegating(Scenario::working("go"), 51);
    for left in (1..=50).rev() {
        assert_eq!(session.requests().len(), left.min(4));
        session.model_says("done");
    }
    assert_eq!(
        session
            .news()
            .iter()
            .filter(|result| result.contains("can start 50"))
            .count(),
        1
    );
}

#[test]
fn an_edit_handed_to_a_subagent_is_refused_there_too() {
    let mut session = delegating(Scenario::planning("go"), 1);
    let key = session.requests()[0].subagent.clone();
    session.set_plan_mode(false);
    session.model_replies(vec![
        call("Edit", json!({})),
        call("Bash", json!({"command": "rm a"})),
    ]);

    assert!(session.history_of(key)[2].contains("Refused: plan mode is on"));
    assert_eq!(session.tool_run().unwrap().access, Access::ReadOnly);
}

#[test]
fn a_subagent_cannot_delegate_ask_or_plan() {
    let mut session = delegating(Scenario::planning("go"), 1);
    let key = session.requests()[0].subagent.clone();
    let arguments = json!({"prompt": "p", "question": "q", "plan": "1. a"});
    session.model_replies(
        ["Agent", "AskUserQuestion", "ExitPlanMode"]
            .map(|name| call(name, arguments.clone()))
            .to_vec(),
    );
    assert_eq!(
        session
            .history_of(key)
            .iter()
            .filter(|line| line.contains("A subagent cannot use"))
            .count(),
        3
    );
}

#[test]
fn a_worktree_in_plan_mode_is_an_argument_error() {
    let mut session = Scenario::planning("go");
    session.model_calls("Agent", json!({"prompt": "p", "worktree": true}));
    assert!(session.news()[0].contains("Bad arguments for Agent"));
}

#[test]
fn a_worktree_is_made_first_and_tidied_before_the_report() {
    let mut session = Scenario::working("go");
    session.model_calls("Agent", json!({"prompt": "p", "worktree": true}));
    let [
        Effect::AddWorktree {
            key,
            access: Access::Workspace,
        },
    ] = &effects(&session.state)[..]
    else {
        panic!()
    };
    session.happen(Input::WorktreeAdded {
        key: key.clone(),
        result: Ok("/tree".into()),
    });
    assert_eq!(session.requests()[0].folder, "/tree");

    session.model_says("done");
    assert!(matches!(
        effects(&session.state)[..],
        [Effect::RemoveWorktree { .. }]
    ));
    session.happen(Input::WorktreeRemoved {
        key: key.clone(),
        note: ", on a branch".into(),
    });
    assert_eq!(session.news(), ["result: done, on a branch"]);
}

#[test]
fn stop_ends_subagents_with_their_cards_and_jobs() {
    let mut session = delegating(Scenario::working("go"), 2);
    session.model_calls("Bash", json!({"command": "serve", "background": true}));
    session.tool_ends(ToolOutcome::Backgrounded, "");
    session.model_calls(
        "Bash",
        json!({"command": "push", "access": "full", "reason": "why"}),
    );
    assert_eq!(
        (session.status(), session.state.job_ids().count()),
        (SessionStatus::Waiting, 1)
    );

    session.stop();
    assert_eq!(
        (
            session.status(),
            session.state.is_active(),
            session.news().len()
        ),
        (SessionStatus::Idle, false, 2)
    );
}

#[test]
fn after_a_restart_a_subagent_that_waited_goes_on_and_nothing_starts_by_itself() {
    let mut session = Scenario::working("go");
    session.set_permissions(Permissions::Ask);
    let mut session = delegating(session, 5);
    session.model_calls("Bash", json!({"command": "make"}));
    session.restart_host();
    assert_eq!(
        (session.status(), effects(&session.state)),
        (SessionStatus::Waiting, vec![])
    );

    session.settle(Verdict::AllowOnce, "");
    session.tool_returns("");
    session.model_says("built");
    let news = session.news();
    assert_eq!(
        (
            news.iter()
                .filter(|result| result.contains("Outcome unknown"))
                .count(),
            &*news[0]
        ),
        (3, "result: built")
    );
}

#[test]
fn a_subagent_that_fails_is_a_tool_error_and_pauses_nothing() {
    let mut session = delegating(Scenario::working("go"), 1);
    session.model_fails();
    assert!(
        session.news()[0].contains("The subagent failed") && session.state.shared().pause.is_none()
    );
}
