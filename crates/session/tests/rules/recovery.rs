//! Stop, failures, pauses and restarts.

use countersign_session::{Input, effects};
use protocol::command::Action;
use protocol::*;
use serde_json::json;

use crate::scenario::{PLAN, Scenario, call};

#[test]
fn stop_keeps_partial_text_and_with_an_empty_inbox_leaves_the_session_idle() {
    let mut session = Scenario::working("one");
    let request = session.request();
    session.partial = "Half a sen".into();
    session.stop();
    session.happen(Input::Replied {
        request,
        reply: Reply::default(),
        labels: vec![],
    });

    assert_eq!(session.history(), ["user: one", "model: Half a sen"]);
    assert_eq!(session.status(), SessionStatus::Idle);
}

#[test]
fn a_late_stop_cannot_end_a_newer_run() {
    let mut session = Scenario::working("one");
    let run = session.state.shared().run;
    session.queue("two");
    session.model_says("1");
    session.accept(Action::Stop(Stop { run }));

    assert_eq!(session.status(), SessionStatus::Running);
}

#[test]
fn stop_answers_every_open_call_and_ends_the_runs_jobs() {
    let mut session = Scenario::working("one");
    session.model_replies(vec![
        call("Bash", json!({"command": "make"})),
        call("Bash", json!({"command": "make"})),
        call("Write", json!({})),
    ]);
    session.tool_ends(ToolOutcome::Backgrounded, "started");
    session.stop();

    assert!(session.news()[1].contains("pressed Stop") && session.news()[2].contains("Not run"));
    assert_eq!(session.state.shared().jobs, []);
}

#[test]
fn in_a_pause_a_new_message_goes_now_and_older_ones_stay_held() {
    let mut session = Scenario::working("one");
    session.queue("queued");
    session.steer("steered");
    session.stop();
    session.queue("now");
    session.model_says("Done.");
    assert_eq!(
        session.history(),
        ["user: one", "user: now", "model: Done."]
    );
    assert_eq!(session.status(), SessionStatus::Paused);

    session.resume();
    assert_eq!(session.news(), ["user: steered"]);
    session.model_says("Done.");
    assert_eq!(session.news(), ["user: queued"]);
}

#[test]
fn removing_the_last_held_row_ends_the_pause() {
    let mut session = Scenario::working("one");
    let item_id = session.queue("two");
    session.stop();
    session.accept(Action::Withdraw(WithdrawItem { item_id }));

    assert_eq!(session.status(), SessionStatus::Idle);
}

#[test]
fn a_model_error_pauses_the_queue_in_order_and_resume_retries_the_turn() {
    let mut session = Scenario::working("one");
    let rows = ["a", "b", "c", "d", "e"];
    for text in rows {
        session.queue(text);
    }
    session.model_fails();
    assert_eq!(
        (session.status(), session.inbox()),
        (SessionStatus::Paused, rows.to_vec())
    );

    session.resume();
    assert_eq!(
        (session.history(), session.inbox()),
        (vec!["user: one".to_owned()], rows.to_vec())
    );
    session.model_says("1");
    assert_eq!(session.news(), ["user: a"]);
}

#[test]
fn a_resumed_turn_never_ends_in_the_models_own_words() {
    let mut session = Scenario::working("one");
    session.partial = "Half".into();
    session.model_fails();
    session.resume();

    assert!(session.news()[0].contains("cut off"));
}

#[test]
fn an_empty_reply_never_enters_the_history() {
    let mut session = Scenario::working("one");
    session.model_says(" ");

    assert_eq!(
        (session.history(), session.status()),
        (vec!["user: one".to_owned()], SessionStatus::Paused)
    );
}

#[test]
fn a_tool_that_a_crash_caught_is_unknown_and_never_runs_again() {
    let mut session = Scenario::working("deploy");
    session.model_replies(vec![
        call("Bash", json!({"command": "make"})),
        call("Bash", json!({"command": "make"})),
    ]);
    session.restart_host();
    assert_eq!(
        (session.status(), effects(&session.state).pop()),
        (SessionStatus::Paused, None)
    );

    session.resume();
    assert_eq!(session.running_tool(), None);
    assert!(session.news()[0].contains("Outcome unknown") && session.news()[1].contains("Not run"));
}

#[test]
fn a_pending_plan_survives_a_restart_and_the_run_goes_on_from_the_answer() {
    let mut session = Scenario::pending();
    session.restart_host();
    assert_eq!(session.status(), SessionStatus::Waiting);

    session.decide(Decision::Execute, "");
    assert!(
        session.news()[0].starts_with("result: The user approved")
            && session.news()[0].contains(PLAN)
    );
}
