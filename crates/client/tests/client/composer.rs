//! Checks which command the user's typing and keys make.

use countersign_client::Client;
use countersign_client::composer::{Gesture, compose, move_row};
use protocol::command::Action;
use protocol::send_message::Answers;
use protocol::{OutboxEntry, Reason, SendMessage, SessionState, SetPlanMode, SteerItems};

use crate::host::{running, submit, type_in, watching, with_pending_plan};

fn press(client: &Client, text: &str, gesture: Gesture) -> Result<Action, Reason> {
    compose(text, Vec::new(), gesture, &client.screen()).map_err(|refusal| refusal.reason())
}

fn message(text: &str) -> SendMessage {
    SendMessage {
        text: text.into(),
        ..Default::default()
    }
}

fn answered_plan(entry: OutboxEntry) -> Option<Answers> {
    match entry.command.unwrap().action {
        Some(Action::Send(message)) => message.answers,
        other => panic!("{other:?}"),
    }
}

#[test]
fn only_the_first_message_names_the_plan_on_screen() {
    let mut client = watching(with_pending_plan());
    let first = type_in(&mut client, "a", "ok");
    let second = type_in(&mut client, "b", "ok");

    assert_eq!(answered_plan(first), Some(Answers::PlanId("p".into())));
    assert_eq!(answered_plan(second), None);
}

#[test]
fn enter_queues_unless_it_has_a_modifier_or_is_swapped() {
    assert_eq!(Gesture::of_enter(false, false), Gesture::Queue);
    assert_eq!(Gesture::of_enter(true, false), Gesture::Steer);
    assert_eq!(Gesture::of_enter(false, true), Gesture::Steer);
}

#[test]
fn a_message_steers_only_while_a_run_is_active() {
    let plain = Ok(Action::Send(message("x")));
    let steer = Ok(Action::Send(SendMessage {
        steer: true,
        run: 5,
        ..message("x")
    }));

    let client = watching(running());
    assert_eq!(press(&client, "x", Gesture::Queue), plain);
    assert_eq!(press(&client, "x", Gesture::Steer), steer);

    let idle = watching(SessionState::default());
    assert_eq!(press(&idle, "x", Gesture::Steer), plain);
}

#[test]
fn the_plan_command_turns_plan_mode_on_with_or_without_a_message() {
    let client = watching(running());

    let alone = Action::SetPlanMode(SetPlanMode { enabled: true });
    assert_eq!(press(&client, "/Plan ", Gesture::Queue), Ok(alone));

    let with_message = Action::Send(SendMessage {
        plan_mode: true,
        ..message("x")
    });
    assert_eq!(press(&client, "/plan x", Gesture::Queue), Ok(with_message));
}

#[test]
fn steering_with_an_empty_draft_steers_the_queue_if_there_is_one() {
    let mut client = watching(running());
    assert_eq!(
        press(&client, " ", Gesture::Steer),
        Err(Reason::EmptyMessage)
    );

    type_in(&mut client, "a", "a");
    type_in(&mut client, "b", "b");
    let steer_both = Action::Steer(SteerItems {
        item_ids: vec!["a".into(), "b".into()],
        run: 5,
    });
    assert_eq!(press(&client, "", Gesture::Steer), Ok(steer_both));
}

#[test]
fn a_moved_row_shows_in_its_new_place_at_once() {
    let mut client = watching(running());
    for id in ["a", "b", "c"] {
        type_in(&mut client, id, id);
    }
    assert_eq!(move_row("a", -1, &client.screen()), None);
    assert_eq!(move_row("c", 1, &client.screen()), None);

    let down = move_row("a", 1, &client.screen()).unwrap();
    submit(&mut client, "down", down);
    let up = move_row("c", -1, &client.screen()).unwrap();
    submit(&mut client, "up", up);

    let screen = client.screen();
    let queue: Vec<&str> = screen.queue.iter().map(|row| &*row.text).collect();
    assert_eq!(queue, ["b", "c", "a"]);
}
