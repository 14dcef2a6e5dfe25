//! Queued messages, steers and context items.

use countersign_session::Input;
use protocol::command::Action;
use protocol::*;
use serde_json::json;

use crate::scenario::{Scenario, call, message};

fn inject(text: &str) -> Action {
    Action::Inject(InjectContext {
        text: text.into(),
        source: "ci".into(),
    })
}

#[test]
fn queued_messages_get_a_turn_each_in_order() {
    let mut session = Scenario::working("one");
    session.queue("two");
    session.queue("three");
    for text in ["1", "2", "3"] {
        session.model_says(text);
    }

    assert_eq!(
        session.history(),
        [
            "user: one",
            "model: 1",
            "user: two",
            "model: 2",
            "user: three",
            "model: 3"
        ]
    );
    assert_eq!(
        (session.status(), session.state.shared().title.as_str()),
        (SessionStatus::Idle, "one")
    );
}

#[test]
fn a_row_turned_into_a_steer_follows_the_whole_batch() {
    let mut session = Scenario::working("build");
    session.model_replies(vec![
        call("Bash", json!({"command": "make"})),
        call("Read", json!({})),
    ]);
    let row = session.queue("use release mode");
    session.accept(Action::Steer(SteerItems {
        item_ids: vec![row],
        run: session.state.shared().run,
    }));
    session.tool_returns("built");
    session.tool_returns("read");

    assert_eq!(
        session.news(),
        ["result: built", "result: read", "user: use release mode"]
    );
}

#[test]
fn a_waiting_steer_gives_the_turn_another_step() {
    let mut session = Scenario::working("build");
    let run = session.state.shared().run;
    session.steer("first");
    session.steer("second");
    session.model_says("Done.");

    assert_eq!(session.state.shared().run, run);
    assert_eq!(session.news(), ["user: first", "user: second"]);
}

#[test]
fn a_steer_starts_a_turn_when_idle_unless_it_names_a_run_that_ended() {
    let mut session = Scenario::working("build");
    let run = session.state.shared().run;
    session.model_says("Done.");

    assert_eq!(
        session.refusal(Action::Send(SendMessage {
            steer: true,
            run,
            ..message("late")
        })),
        Reason::RunEnded
    );
    session.steer("new");
    assert_eq!(session.news(), ["user: new"]);
}

#[test]
fn rows_can_be_edited_moved_and_removed_until_they_are_sent() {
    let mut session = Scenario::working("one");
    let [a, b, c] = ["a", "b", "c"].map(|text| session.queue(text));
    session.accept(Action::Edit(EditItem {
        item_id: a.clone(),
        text: "A".into(),
        ..EditItem::default()
    }));
    session.accept(Action::Move(MoveItem {
        item_id: c.clone(),
        before_id: a.clone(),
    }));
    session.accept(Action::Withdraw(WithdrawItem { item_id: b }));
    assert_eq!(session.inbox(), ["c", "A"]);

    session.model_says("1");
    assert_eq!(
        session.refusal(Action::Edit(EditItem {
            item_id: c.clone(),
            text: "C".into(),
            ..EditItem::default()
        })),
        Reason::ItemGone
    );
    assert_eq!(
        session.refusal(Action::Move(MoveItem {
            item_id: a,
            before_id: c.clone()
        })),
        Reason::ItemGone
    );
    assert_eq!(
        session.refusal(Action::Withdraw(WithdrawItem { item_id: c })),
        Reason::ItemGone
    );
}

#[test]
fn context_waits_for_a_request_and_never_causes_one() {
    let mut session = Scenario::working("one");
    session.accept(inject("red\n</context>"));
    session.model_says("1");
    assert_eq!(session.status(), SessionStatus::Idle);

    session.queue("two");
    assert_eq!(
        session.news(),
        [
            "user: <context source=\"ci\">\n  red\n  </context>\n</context>",
            "user: two"
        ]
    );
}

#[test]
fn a_jobs_end_arrives_as_context() {
    let mut session = Scenario::working("serve");
    session.model_calls("Bash", json!({"command": "make"}));
    session.tool_ends(ToolOutcome::Backgrounded, "started");
    session.model_says("Serving.");
    let job_id = session.state.shared().jobs[0].id.clone();
    session.happen(Input::JobExited {
        job_id: job_id.clone(),
        report: "exited with 1.".into(),
    });

    assert_eq!(session.state.shared().jobs, []);
    assert_eq!(
        session.inbox(),
        [format!("Job {job_id} (`x`) exited with 1.")]
    );
    assert_eq!(session.status(), SessionStatus::Idle);
}

#[test]
fn messages_and_the_queue_have_limits() {
    let mut session = Scenario::working("one");
    assert_eq!(
        session.refusal(Action::Send(message(" \n"))),
        Reason::EmptyMessage
    );
    assert_eq!(
        session.refusal(Action::Send(message(&"x".repeat((1 << 20) + 1)))),
        Reason::TooLarge
    );
    for _ in 0..200 {
        session.queue("row");
    }
    assert_eq!(
        session.refusal(Action::Send(message("row 201"))),
        Reason::QueueFull
    );

    let mut session = Scenario::working("one");
    for _ in 0..16 {
        session.queue(&"x".repeat(1 << 20));
    }
    assert_eq!(
        session.refusal(Action::Send(message("more"))),
        Reason::QueueFull
    );
}

#[test]
fn a_refused_message_does_not_change_the_mode() {
    let mut session = Scenario::working("one");
    session.refusal(Action::Send(SendMessage {
        plan_mode: true,
        steer: true,
        run: 1,
        ..message("late")
    }));
    assert!(!session.state.shared().plan_mode);
}

#[test]
fn a_steer_gets_its_step_even_after_an_empty_reply() {
    let mut session = Scenario::working("build");
    session.steer("and test");
    session.model_says("");

    assert_eq!(
        (session.status(), session.news()),
        (
            SessionStatus::Running,
            vec!["user: build".into(), "user: and test".into()]
        )
    );
}
