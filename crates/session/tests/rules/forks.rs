//! A fork takes the conversation, and none of the work.

use countersign_session::{Input, effects, fork_base};
use protocol::{Decision, ForkSession, SessionStatus, ToolOutcome};
use serde_json::json;

use crate::scenario::Scenario;

#[test]
fn cut_anywhere_a_fork_is_at_rest_and_every_call_has_its_result() {
    let mut source = Scenario::pending();
    source.holds_checkpoints = true;
    source.decide(Decision::Execute, "");
    source.finish_checkpoint_job();
    source.queue("later");
    source.model_calls("Bash", json!({"command": "serve", "background": true}));
    source.tool_ends(ToolOutcome::Backgrounded, "Started.");
    source.steer("mind");
    source.model_calls(
        "Bash",
        json!({"command": "fetch", "access": "full", "reason": "To fetch."}),
    );
    source.stop();

    for before in 2..=source.log.len() + 1 {
        let cut = fork_base(
            &source.log,
            "fork",
            &ForkSession {
                before: before as u64,
                ..Default::default()
            },
        )
        .unwrap();
        let mut fork = Scenario::default();
        fork.state = cut.state;
        fork.log = source.log[..before - 1].to_vec();
        fork.holds_checkpoints = true;
        fork.happen(Input::Forked {
            source: cut.source,
            title: String::new(),
        });

        let session = &fork.state.shared();
        assert!(
            effects(&fork.state).is_empty() && !fork.state.is_active(),
            "{before}"
        );
        assert!(
            session.inbox.is_empty()
                && session.asks.is_empty()
                && !session.unread
                && session.session_id == "fork",
            "{before}"
        );
        assert_eq!(
            fork.status() == SessionStatus::Idle,
            session.pending_plan().is_none(),
            "{before}"
        );
        if fork.status() == SessionStatus::Idle {
            fork.queue("go on");
        }
        let count = |start: &str| {
            fork.history()
                .iter()
                .filter(|line| line.starts_with(start))
                .count()
        };
        assert_eq!(
            count("model:"),
            count("result:") + usize::from(fork.status() == SessionStatus::Waiting),
            "{before}: {:?}",
            fork.history()
        );
    }
}
