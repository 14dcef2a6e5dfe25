//! Plan mode, and how a plan is proposed.

use countersign_session::effects;
use protocol::block::Content;
use protocol::command::Action;
use protocol::*;
use serde_json::json;

use crate::scenario::{PLAN, Scenario, call, message};

#[test]
fn a_message_can_turn_plan_mode_on_but_never_off() {
    let mut session = Scenario::idle(false);
    session.accept(Action::Send(SendMessage {
        plan_mode: true,
        ..message("plan this")
    }));
    session.accept(Action::Send(SendMessage {
        plan_mode: false,
        ..message("from a new phone")
    }));

    assert!(session.state.shared().plan_mode);
    assert!(session.requests()[0].planning);
}

#[test]
fn the_gate_refuses_tools_that_were_not_offered() {
    for name in ["Write", "Edit", "TaskCreate"] {
        let mut session = Scenario::planning("add a flag");
        session.model_calls(name, json!({}));

        assert_eq!(session.running_tool(), None);
        assert!(
            session.news()[0].starts_with("result: Refused: plan mode is on"),
            "{name}"
        );
    }
}

#[test]
fn turning_plan_mode_on_in_mid_turn_closes_the_gate_at_once() {
    let mut session = Scenario::working("edit");
    session.model_replies(vec![call("Read", json!({})), call("Write", json!({}))]);
    session.set_plan_mode(true);
    session.tool_returns("text");

    assert!(session.news()[1].contains("Refused"));
    assert!(!session.requests()[0].planning);
}

#[test]
fn closing_the_pill_in_mid_turn_does_not_open_the_gate() {
    let mut session = Scenario::planning("add a flag");
    session.set_plan_mode(false);
    session.model_calls("Write", json!({}));
    assert!(session.news()[0].contains("Refused"));

    session.model_submits_plan(PLAN);
    assert_eq!(session.plan_status(), PlanStatus::SetAside);
}

#[test]
fn a_plan_ends_the_run_once_the_rest_of_its_batch_has_run() {
    let mut session = Scenario::planning("add a flag");
    session.model_replies(vec![
        call("ExitPlanMode", json!({"plan": PLAN})),
        call("Read", json!({})),
    ]);
    session.tool_returns("text");

    assert_eq!(session.status(), SessionStatus::Waiting);
    assert_eq!(effects(&session.state).pop(), None);
    assert_eq!(session.news(), ["result: text"]);
}

#[test]
fn of_two_plans_in_one_reply_the_last_stands() {
    let mut session = Scenario::planning("add a flag");
    session.model_replies(
        ["first", "second"]
            .map(|plan| call("ExitPlanMode", json!({"plan": plan})))
            .to_vec(),
    );

    assert_eq!(session.plan().markdown, "second");
    assert_eq!(
        session.news(),
        ["result: A later plan in the same reply replaced this one."]
    );
}

#[test]
fn bad_calls_are_errors_that_the_model_can_act_on() {
    let mut session = Scenario::planning("add a flag");
    let cut_off = Call {
        name: "Read".into(),
        arguments: "{\"pa".into(),
        malformed: true,
        ..Default::default()
    };
    session.model_replies(vec![
        call("Teleport", json!({})),
        Content::Call(cut_off),
        call("ExitPlanMode", json!({})),
    ]);

    let news = session.news();
    assert!(news[0].contains("no tool named Teleport"));
    assert!(news[1].contains("cut off"));
    assert!(news[2].contains("missing field `plan`"));
    assert_eq!(session.status(), SessionStatus::Running);
}

#[test]
fn a_plain_text_plan_gets_a_card_and_its_decision_is_a_notice() {
    let mut session = Scenario::planning("add a flag");
    session.model_says("My plan:\n1. Add it\n2. Test it");
    assert_eq!(session.status(), SessionStatus::Waiting);

    session.decide(Decision::Execute, "");
    assert!(session.news()[0].starts_with("user: <notice>\nThe user approved the plan."));
}

#[test]
fn a_reply_that_is_too_long_for_a_plan_never_becomes_one() {
    let mut session = Scenario::planning("add a flag");
    let step = session.request();
    session.model_says(&format!("My plan:\n1. Add it\n2. {}", "a".repeat(1 << 20)));
    assert_eq!(session.status(), SessionStatus::Idle);
    assert_eq!(
        session.refusal(Action::UseAsPlan(UseAsPlan { step })),
        Reason::TooLarge
    );
}

#[test]
fn any_other_reply_can_be_used_as_a_plan() {
    let mut session = Scenario::planning("add a flag");
    let step = session.request();
    session.model_says("I would add it to the parser.");
    assert_eq!(
        (session.status(), session.state.shared().offered_step),
        (SessionStatus::Idle, step)
    );

    session.accept(Action::UseAsPlan(UseAsPlan { step }));
    assert_eq!(session.plan().markdown, "I would add it to the parser.");
    assert_eq!(
        session.refusal(Action::UseAsPlan(UseAsPlan { step })),
        Reason::NotFound
    );
}

#[test]
fn a_model_that_repeats_itself_is_nudged_and_then_stopped() {
    let mut session = Scenario::planning("add a flag");
    for repeat in 1..=6 {
        session.model_calls("Read", json!({"path": "a"}));
        session.tool_returns("text");
        assert_eq!(
            session.news().iter().any(|line| line.contains("same call")),
            repeat == 3
        );
    }
    assert_eq!(
        session.state.shared().pause.unwrap().cause(),
        PauseCause::Looping
    );
}

#[test]
fn endless_research_is_nudged_and_then_stopped() {
    let mut session = Scenario::planning("add a flag");
    for step in 1..=60 {
        session.model_calls("Read", json!({"path": step}));
        session.tool_returns("text");
        assert_eq!(
            session
                .news()
                .iter()
                .any(|line| line.contains("Finish now")),
            step == 40
        );
    }
    assert_eq!(session.status(), SessionStatus::Paused);
}

#[test]
fn a_plain_text_plan_that_ends_after_the_pill_was_closed_pauses_the_queue() {
    let mut session = Scenario::planning("add a flag");
    session.queue("then delete the old one");
    session.set_plan_mode(false);
    session.model_says("My plan:\n1. a\n2. b");

    assert_eq!(
        (session.plan_status(), session.status()),
        (PlanStatus::SetAside, SessionStatus::Paused)
    );
}
