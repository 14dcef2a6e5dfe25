//! Approvals and questions.

use countersign_session::Input;
use protocol::command::Action;
use protocol::send_message::Answers;
use protocol::*;
use serde_json::json;

use crate::scenario::{Scenario, call, message};

fn asking() -> Scenario {
    let mut session = Scenario::working("go");
    session.set_permissions(Permissions::Ask);
    session.model_replies(vec![
        call("Bash", json!({"command": "make"})),
        call("Read", json!({"path": "a"})),
    ]);
    session
}

fn questioning() -> Scenario {
    let mut session = Scenario::planning("go");
    session.model_calls(
        "AskUserQuestion",
        json!({"question": "Which?", "options": ["A", {"label": "B"}]}),
    );
    session
}

fn from_script(text: &str) -> Action {
    Action::Send(SendMessage {
        answers: Some(Answers::PendingPlan(true)),
        ..message(text)
    })
}

#[test]
fn nothing_runs_while_an_approval_waits_and_the_first_decision_wins() {
    let mut session = asking();
    let id = session.ask().id().to_owned();
    assert_eq!(
        (session.status(), session.state.is_active()),
        (SessionStatus::Waiting, false)
    );

    session.settle_card(&id, Verdict::AllowOnce, "");
    for named in [id.as_str(), ""] {
        assert_eq!(
            session
                .settle_card(named, Verdict::Deny, "")
                .refusal
                .unwrap()
                .reason(),
            Reason::AlreadySettled
        );
    }
    assert_eq!(
        session
            .settle_card(&id, Verdict::Deny, "")
            .marker
            .unwrap()
            .status(),
        PlanStatus::Approved
    );
    assert_eq!(session.running_tool().unwrap().1, "Bash");
}

#[test]
fn a_denial_reaches_the_model_with_its_reason() {
    let mut session = asking();
    session.settle(Verdict::Deny, "use ninja");
    session.tool_returns("text");
    let [denial, read] = &session.news()[..] else {
        panic!("two results")
    };
    assert!(denial.contains("denied") && denial.ends_with("use ninja") && read == "result: text");
}

#[test]
fn typed_words_never_answer_an_approval() {
    let mut session = asking();
    let id = session.ask().id().to_owned();
    session.queue("ok");
    session.steer("yes");
    session.accept(from_script("approve"));
    assert_eq!(
        session.type_at_plan(&id, "ok").refusal.unwrap().reason(),
        Reason::NoSuchPlan
    );
    assert_eq!(
        session
            .settle_card(&id, Verdict::Answer, "ok")
            .refusal
            .unwrap()
            .reason(),
        Reason::NoSuchAsk
    );
    assert_eq!(
        (session.status(), session.inbox()),
        (SessionStatus::Waiting, vec!["ok", "yes", "approve"])
    );
}

#[test]
fn an_approval_outlives_the_host_and_the_run_goes_on_from_it() {
    let mut session = asking();
    session.restart_host();
    assert_eq!(
        (session.status(), session.tool_run()),
        (SessionStatus::Waiting, None)
    );

    session.settle(Verdict::AllowOnce, "");
    assert_eq!(
        session.tool_run().unwrap().call.arguments,
        r#"{"command":"make"}"#
    );
    session.tool_returns("");
    assert_eq!(
        session.tool_run().unwrap().call.arguments,
        r#"{"path":"a"}"#
    );
}

#[test]
fn an_approval_does_not_stretch_to_a_weaker_sandbox_or_into_plan_mode() {
    let mut session = asking();
    session.facts.sandbox = SandboxKind::None;
    session.settle(Verdict::AllowOnce, "");
    assert_eq!(
        session.ask().approval().unwrap().access(),
        Access::Unconfined
    );

    session.set_plan_mode(true);
    session.settle(Verdict::AllowOnce, "");
    assert!(session.news()[0].contains("Refused: plan mode is on"));
}

#[test]
fn a_tool_that_stops_to_ask_starts_again_with_what_was_allowed() {
    let mut session = Scenario::planning("go");
    session.model_calls("WebFetch", json!({"url": "https://a.test"}));
    let approval = Approval {
        subject: "https://b.test".into(),
        ..Default::default()
    };
    session.happen(Input::ToolAsked {
        key: session.tool_run().unwrap().key,
        approval: approval.clone(),
    });
    assert_eq!(session.tool_run(), None);

    session.settle(Verdict::AllowOnce, "");
    let key = session.tool_run().unwrap().key;
    let context = session
        .state
        .policy_context(&key, SandboxKind::Bubblewrap, vec![]);
    assert_eq!(context.grants.for_call, Some(approval));
}

#[test]
fn stop_withdraws_the_card() {
    let mut session = asking();
    let id = session.ask().id().to_owned();
    session.stop();
    assert_eq!(
        session
            .settle_card(&id, Verdict::AllowOnce, "")
            .marker
            .unwrap()
            .status(),
        PlanStatus::Abandoned
    );
    assert_eq!(
        (session.status(), session.news().len()),
        (SessionStatus::Idle, 2)
    );
}

#[test]
fn a_question_outlives_the_host_and_takes_any_answer() {
    let mut session = questioning();
    assert_eq!(session.ask().question().unwrap().choices.len(), 2);
    session.queue("written before the question was on screen");
    session.restart_host();
    assert_eq!(
        session
            .settle(Verdict::AllowOnce, "")
            .refusal
            .unwrap()
            .reason(),
        Reason::NoSuchAsk
    );
    assert_eq!(
        session
            .settle(Verdict::Answer, " ")
            .refusal
            .unwrap()
            .reason(),
        Reason::EmptyMessage
    );

    session.accept(from_script("Neither"));
    assert_eq!(
        (session.news(), session.inbox().len()),
        (vec!["result: The user answered:\nNeither".to_owned()], 1)
    );
    assert!(session.requests()[0].planning);
}

#[test]
fn a_question_past_its_limits_is_a_tool_error() {
    let mut session = Scenario::working("go");
    session.model_calls(
        "AskUserQuestion",
        json!({"question": "Which?", "choices": vec!["a"; 11]}),
    );
    assert!(session.news()[0].contains("up to 10 choices"));
}
