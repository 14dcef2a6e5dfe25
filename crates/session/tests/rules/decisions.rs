//! The user's decisions on a plan.

use protocol::command::Action;
use protocol::send_message::Answers;
use protocol::*;
use serde_json::json;

use crate::scenario::{PLAN, Scenario, message};

fn tasks(session: &Scenario) -> Vec<(String, TaskStatus)> {
    let list = session.state.shared().tasks.clone().unwrap();
    list.tasks
        .iter()
        .map(|task| (task.title.clone(), task.status()))
        .collect()
}

#[test]
fn approval_starts_execution_with_the_approved_text_and_notes() {
    let mut session = Scenario::pending();
    let receipt = session.decide(Decision::Execute, "keep it short");

    assert_eq!(receipt.marker.unwrap().status(), PlanStatus::Approved);
    assert!(!session.state.shared().plan_mode);
    assert!(!session.requests()[0].planning);
    let [result] = &session.news()[..] else {
        panic!("one result")
    };
    assert!(
        result.starts_with("result: The user approved")
            && result.contains(PLAN)
            && result.ends_with("keep it short")
    );
}

#[test]
fn the_steps_become_tasks_that_the_model_updates_and_extends() {
    let mut session = Scenario::pending();
    session.decide(Decision::Execute, "");
    session.model_calls("TaskUpdate", json!({"id": "1", "status": "completed"}));
    session.model_calls("TaskCreate", json!({"title": "Document it"}));
    session.model_calls("TaskUpdate", json!({"id": 9, "status": "completed"}));

    let expected = [
        ("Add --verbose", TaskStatus::Completed),
        ("Test it", TaskStatus::Pending),
        ("Document it", TaskStatus::Pending),
    ];
    assert_eq!(
        tasks(&session),
        expected.map(|(title, status)| (title.to_owned(), status))
    );
    assert_eq!(
        session.news(),
        ["result: There is no such task. The list has 3, numbered from 1."]
    );
}

#[test]
fn the_first_decision_wins_and_the_second_learns_the_outcome() {
    let mut session = Scenario::pending();
    session.decide(Decision::Execute, "");
    let length = session.log.len();
    let late = session.decide_on(&session.plan_id(), Decision::Abandon, "");

    assert_eq!(late.refusal.unwrap().reason(), Reason::AlreadySettled);
    assert_eq!(late.marker.unwrap().status(), PlanStatus::Approved);
    assert_eq!(session.log.len(), length);
}

#[test]
fn an_older_revision_cannot_be_approved_by_button_or_phrase() {
    let mut session = Scenario::pending();
    let first = session.plan_id();
    session.decide(Decision::Revise, "shorter");
    session.model_submits_plan("1. Less");

    for stale in [
        session.decide_on(&first, Decision::Execute, ""),
        session.type_at_plan(&first, "ok"),
    ] {
        assert_eq!(stale.refusal.unwrap().reason(), Reason::AlreadySettled);
        assert_eq!(stale.marker.unwrap().status(), PlanStatus::Revised);
    }
    assert_eq!(
        (session.plan_status(), session.plan().revision),
        (PlanStatus::Pending, 2)
    );
}

#[test]
fn a_decision_needs_a_plan_and_a_revision_needs_feedback() {
    assert_eq!(
        Scenario::idle(true)
            .decide(Decision::Execute, "")
            .refusal
            .unwrap()
            .reason(),
        Reason::NoSuchPlan
    );
    let mut session = Scenario::pending();
    assert_eq!(
        session
            .decide_on("other", Decision::Execute, "")
            .refusal
            .unwrap()
            .reason(),
        Reason::NoSuchPlan
    );
    assert_eq!(
        session
            .decide(Decision::Revise, " ")
            .refusal
            .unwrap()
            .reason(),
        Reason::EmptyMessage
    );
    assert_eq!(
        session
            .decide(Decision::Unspecified, "")
            .refusal
            .unwrap()
            .reason(),
        Reason::Invalid
    );
}

#[test]
fn an_approval_phrase_does_not_enter_the_conversation() {
    let mut session = Scenario::pending();
    session.type_at_plan(&session.plan_id(), "同意。");

    assert_eq!(session.plan_status(), PlanStatus::Approved);
    assert!(!session.history().concat().contains("同意"));
}

#[test]
fn an_api_message_answers_whichever_plan_is_pending() {
    let mut session = Scenario::pending();
    session.accept(Action::Send(SendMessage {
        answers: Some(Answers::PendingPlan(true)),
        ..message("ok")
    }));
    assert_eq!(session.plan_status(), PlanStatus::Approved);
}

#[test]
fn anything_but_a_phrase_is_feedback() {
    for text in ["No, change step 2 first", "ok but not the tests"] {
        let mut session = Scenario::pending();
        session.type_at_plan(&session.plan_id(), text);

        assert_eq!(session.plan_status(), PlanStatus::Revised);
        assert!(session.state.shared().plan_mode);
        assert!(session.news()[0].ends_with(text));
    }
}

#[test]
fn refine_in_the_instant_that_the_run_ends_is_delivered_once() {
    let mut session = Scenario::pending();
    assert_eq!(session.decide(Decision::Revise, "use -v").refusal, None);
    session.model_calls("Read", json!({}));
    session.tool_returns("text");

    assert_eq!(session.history().concat().matches("use -v").count(), 1);
}

#[test]
fn a_question_leaves_the_plan_approvable_under_a_new_id() {
    let mut session = Scenario::pending();
    let first = session.plan_id();
    session.type_at_plan(&first, "why step 2?");
    session.model_says("Because flags break.");

    assert_ne!(session.plan_id(), first);
    assert_eq!(
        (session.plan_status(), session.plan().markdown.as_str()),
        (PlanStatus::SetAside, PLAN)
    );
    assert_eq!(
        session
            .decide_on(&session.plan_id(), Decision::Execute, "")
            .refusal,
        None
    );
    let [notice] = &session.news()[..] else {
        panic!("one notice")
    };
    assert!(notice.contains("The user approved") && notice.contains(PLAN));
}

#[test]
fn another_plan_runs_nothing_and_stays_in_plan_mode() {
    let mut session = Scenario::pending();
    session.decide(Decision::Reject, "too big");

    assert!(session.requests()[0].planning);
    assert!(
        session.news()[0].contains("different approach") && session.news()[0].ends_with("too big")
    );
}

#[test]
fn exit_starts_no_turn_and_the_model_learns_of_it_before_the_next_message() {
    let mut session = Scenario::pending();
    session.decide(Decision::Abandon, "");
    assert_eq!(
        (session.status(), session.state.shared().plan_mode),
        (SessionStatus::Idle, false)
    );

    session.queue("hello");
    assert!(session.news()[0].contains("Never carry out that plan"));
    assert_eq!(session.news()[1], "user: hello");
}

#[test]
fn with_the_pill_closed_ok_is_an_ordinary_message() {
    let mut session = Scenario::pending();
    session.set_plan_mode(false);
    session.type_at_plan(&session.plan_id(), "ok");

    assert_eq!(session.plan_status(), PlanStatus::SetAside);
    assert!(session.news()[0].starts_with("result: The plan is not approved yet"));
    assert_eq!(session.news()[1], "user: ok");
}

#[test]
fn a_set_aside_plans_buttons_work_between_runs_and_its_result_never_changes() {
    let mut session = Scenario::pending();
    session.set_plan_mode(false);
    session.queue("hello");
    assert_eq!(
        session
            .decide(Decision::Execute, "")
            .refusal
            .unwrap()
            .reason(),
        Reason::Busy
    );
    session.model_says("Hi.");
    let before = session.history();

    session.decide(Decision::Revise, "smaller");
    assert!(session.state.shared().plan_mode);
    assert_eq!(session.history()[..before.len()], before);
    assert!(
        session.news()[0].starts_with("user: <notice>") && session.news()[0].contains("smaller")
    );
}

#[test]
fn a_new_plan_supersedes_one_that_was_set_aside() {
    let mut session = Scenario::pending();
    let first = session.plan_id();
    session.set_plan_mode(false);
    session.set_plan_mode(true);
    session.queue("plan something else");
    session.model_submits_plan("1. Else");

    assert_eq!(
        session
            .decide_on(&first, Decision::Execute, "")
            .marker
            .unwrap()
            .status(),
        PlanStatus::Superseded
    );
}

#[test]
fn a_queued_ok_does_not_approve_a_later_plan_and_runs_after_it() {
    let mut session = Scenario::planning("add a flag");
    session.queue("ok");
    session.model_submits_plan(PLAN);
    session.queue("yes");
    assert_eq!(
        (session.plan_status(), session.inbox()),
        (PlanStatus::Pending, vec!["ok", "yes"])
    );

    session.decide(Decision::Execute, "");
    assert_eq!(session.inbox(), ["ok", "yes"]);
    session.model_says("Done.");
    assert_eq!(session.news(), ["user: ok"]);
}

#[test]
fn leaving_a_plan_pauses_what_was_queued_while_planning() {
    let abandon = Action::DecidePlan(DecidePlan {
        decision: Decision::Abandon.into(),
        ..Default::default()
    });
    for leave in [abandon, Action::SetPlanMode(SetPlanMode { enabled: false })] {
        let mut session = Scenario::planning("add a flag");
        session.queue("then delete the old one");
        session.steer("and rename it");
        session.model_submits_plan(PLAN);
        session.accept(leave);

        assert_eq!(
            (session.status(), session.inbox().len()),
            (SessionStatus::Paused, 2)
        );
    }
}

#[test]
fn a_steer_that_meets_the_plan_enters_the_first_execution_request() {
    for is_before_plan in [true, false] {
        let mut session = Scenario::planning("add a flag");
        let steer = SendMessage {
            steer: true,
            run: session.state.shared().run,
            ..message("leave the database alone")
        };
        if is_before_plan {
            session.accept(Action::Send(steer));
            session.model_submits_plan(PLAN);
        } else {
            session.model_submits_plan(PLAN);
            session.accept(Action::Send(steer));
        }
        assert_eq!(session.status(), SessionStatus::Waiting);

        session.decide(Decision::Execute, "");
        assert_eq!(session.news()[1], "user: leave the database alone");
    }
}

#[test]
fn deciding_a_plan_does_not_release_rows_that_were_held_for_another_reason() {
    let mut session = Scenario::planning("add a flag");
    session.queue("old");
    session.stop();
    session.queue("plan again");
    session.model_submits_plan(PLAN);
    session.set_plan_mode(false);
    session.decide(Decision::Execute, "");
    session.model_says("Done.");

    assert_eq!(
        (session.status(), session.inbox()),
        (SessionStatus::Paused, vec!["old"])
    );
}

#[test]
fn an_empty_answer_to_feedback_can_be_resumed_and_does_not_lose_the_plan() {
    let mut session = Scenario::pending();
    session.decide(Decision::Revise, "why?");
    session.model_calls("Read", json!({}));
    session.tool_returns("text");
    session.model_says("");
    session.resume();
    session.model_says("Because.");

    assert_eq!(session.plan_status(), PlanStatus::SetAside);
}
