//! Checks which rows a client keeps, and what they carry.

use countersign_client::{Body, Client, Row};
use protocol::event::Kind;
use protocol::host_message::Body as Answer;
use protocol::{
    Delta, InboxItem, RunEnded, RunOutcome, SessionState, ToolCall, ToolFinished, ToolKind,
    ToolOutcome, Translation,
};

use crate::host::{receive, receive_event, running, watching};

#[test]
fn old_rows_are_dropped_only_while_the_user_is_at_the_end() {
    for (is_following, expected_rows) in [(true, 100..=200), (false, 500..=500)] {
        let mut client = watching(SessionState::default());
        client.is_following = is_following;

        for sequence in 11..511 {
            let item = InboxItem {
                id: sequence.to_string(),
                text: "Hello".into(),
                ..Default::default()
            };
            receive_event(&mut client, sequence, Some(Kind::ItemClaimed(item)));
        }

        let screen = client.screen();
        assert!(
            expected_rows.contains(&screen.rows.len()),
            "{}",
            screen.rows.len()
        );
        assert!(screen.older_than.is_some());
        assert!(screen.rows.last().unwrap().key.contains("510"));
    }
}

#[test]
fn a_run_of_reads_counts_as_the_one_row_that_it_shows_and_a_run_of_commands_is_dropped() {
    for (kind, expected_oldest) in [(ToolKind::Read, 11..=11), (ToolKind::Shell, 300..=420)] {
        let mut client = watching(SessionState::default());
        client.is_following = true;

        for sequence in 11..511 {
            let call = ToolCall {
                key: sequence.to_string(),
                kind: kind.into(),
                ..Default::default()
            };
            let finished = ToolFinished {
                call: Some(call),
                outcome: ToolOutcome::Succeeded.into(),
                ..Default::default()
            };
            receive_event(&mut client, sequence, Some(Kind::ToolFinished(finished)));
        }

        let oldest = client.screen().older_than.unwrap();
        assert!(expected_oldest.contains(&oldest), "{kind:?}");
    }
}

/// Streams the start of an attempt, and returns the row that shows it.
fn stream_attempt(client: &mut Client, attempt: u32) -> Row {
    let delta = Delta {
        step: 9,
        attempt,
        text: "Text".into(),
        ..Default::default()
    };
    let has_screen_changed = receive(client, Answer::Delta(delta));
    assert!(has_screen_changed);
    client.screen().rows.pop().unwrap()
}

#[test]
fn a_new_attempt_changes_the_streaming_row() {
    let mut client = watching(running());
    let first = stream_attempt(&mut client, 0);
    let second = stream_attempt(&mut client, 1);

    assert_ne!(first, second);
}

#[test]
fn the_cause_of_a_retry_and_of_a_failed_run_keep_their_translations() {
    let translation = Some(Translation {
        key: "some-key".into(),
        arguments: Vec::new(),
    });
    let mut client = watching(running());

    let retry = Delta {
        step: 9,
        attempt: 1,
        retry_cause_translation: translation.clone(),
        ..Default::default()
    };
    receive(&mut client, Answer::Delta(retry));
    assert_eq!(
        client.screen().retry.unwrap().cause_translation,
        translation
    );

    let ended = RunEnded {
        outcome: RunOutcome::Failed.into(),
        error: "It failed.".into(),
        error_translation: translation.clone(),
        ..Default::default()
    };
    receive_event(&mut client, 11, Some(Kind::RunEnded(ended)));
    let expected = Body::CutOff {
        outcome: RunOutcome::Failed,
        error: "It failed.".into(),
        error_translation: translation,
    };
    assert_eq!(client.screen().rows[0].body, expected);
}
