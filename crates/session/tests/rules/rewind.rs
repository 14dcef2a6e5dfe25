//! Going back, and undoing that.

use countersign_session::CheckpointJob;
use countersign_session::rewind::{Author, Start, periods, timeline};
use protocol::command::Action;
use protocol::rewind::Target;
use protocol::*;
use serde_json::json;

use crate::contract::{command_changes, executing};
use crate::scenario::Scenario;

fn foreign_spans(session: &Scenario, sequence: u64) -> Vec<Span> {
    let all = periods(
        &session.log,
        Start {
            sequence,
            ..Default::default()
        },
        "now",
    );
    all.into_iter()
        .filter(|period| period.author == Author::Others)
        .flat_map(|period| period.spans)
        .collect()
}

fn to_turn(session: &Scenario, index: usize, files: bool, conversation: bool) -> Action {
    let target = Some(Target::Turn(timeline(&session.log).turns[index].sequence));
    Action::Rewind(Rewind {
        target,
        files,
        conversation,
        ..Default::default()
    })
}

fn undo(session: &Scenario) -> Action {
    let last = session
        .log
        .iter()
        .rfind(|event| matches!(event.kind, Some(event::Kind::Rewound(_))))
        .unwrap();
    Action::Rewind(Rewind {
        target: Some(Target::Undo(last.sequence)),
        ..Default::default()
    })
}

fn executed() -> Scenario {
    let mut session = executing();
    command_changes(&mut session, &["src/a.rs"]);
    session.model_calls("TaskUpdate", json!({"id": 1, "status": "completed"}));
    session.model_says("Done.");
    session.tool_returns("ok");
    session
}

#[test]
fn going_back_to_an_approval_offers_its_plan_again_under_a_new_id() {
    let mut session = executed();
    let first = session.plan_id();
    session.accept(to_turn(&session, 1, true, true));
    session.restart_host();

    assert_eq!(
        (session.plan_status(), &session.state.shared().tasks),
        (PlanStatus::Pending, &None)
    );
    assert!(
        session
            .decide_on(&first, Decision::Execute, "")
            .refusal
            .is_some()
    );
    session.decide(Decision::Revise, "Smaller.");
    let history = session.history();
    assert_eq!(history[..2], ["user: add a flag", "model: ExitPlanMode"]);
    assert!(
        history.len() == 3 && history[2].starts_with("result: The user did not approve"),
        "{history:?}"
    );
}

#[test]
fn a_rewind_and_its_undo_can_each_be_undone() {
    let mut session = executed();
    let whole = session.history();
    let tasks = session.state.shared().tasks.clone();
    session.accept(to_turn(&session, 1, true, true));
    let short = session.history();
    let first_undo = undo(&session);
    session.accept(first_undo.clone());

    assert_eq!(
        (
            session.history(),
            &session.state.shared().tasks,
            session.state.shared().plan_mode
        ),
        (whole, &tasks, false)
    );
    assert_eq!(session.refusal(first_undo), Reason::NotFound);
    session.accept(undo(&session));
    assert_eq!(
        (session.history(), session.status()),
        (short, SessionStatus::Waiting)
    );
}

#[test]
fn the_model_is_told_when_only_the_files_went_back() {
    let mut session = executed();
    session.accept(to_turn(&session, 0, true, false));
    session.queue("next");
    assert!(session.news()[0].contains("took files back") && session.history().len() > 5);
}

#[test]
fn a_rewind_waits_for_the_run_and_holds_the_queue() {
    let mut session = Scenario::planning("add a flag");
    assert_eq!(
        session.refusal(to_turn(&session, 0, false, true)),
        Reason::Busy
    );
    session.queue("then this");
    session.model_submits_plan("1. a");
    session.accept(to_turn(&session, 0, false, true));
    assert_eq!(
        (
            session.status(),
            session.inbox(),
            &session.state.shared().plan
        ),
        (SessionStatus::Paused, vec!["then this"], &None)
    );
}

#[test]
fn a_restore_that_the_host_died_in_is_not_picked_up_again_and_can_be_undone() {
    let mut session = executed();
    session.holds_checkpoints = true;
    session.accept(to_turn(&session, 1, true, false));
    session.restart_host();
    assert!(
        matches!(
            session.checkpoint_job(),
            Some(CheckpointJob::Checkpoint(..))
        ),
        "only the report is brought up to date"
    );
    session.finish_checkpoint_job();
    assert_eq!(
        (session.checkpoint_job(), session.status()),
        (None, SessionStatus::Idle)
    );

    session.accept(undo(&session));
    assert!(
        matches!(session.checkpoint_job(), Some(CheckpointJob::Restore(_, restore)) if restore.span.as_ref().unwrap().after == "now")
    );
}

#[test]
fn the_timeline_has_turns_steps_and_the_gaps_between_the_sessions_own_work() {
    let session = executed();
    let turns = timeline(&session.log).turns;
    let titles: Vec<_> = turns
        .iter()
        .map(|turn| (&*turn.title, turn.is_execution, turn.steps.len()))
        .collect();
    assert_eq!(titles, [("add a flag", false, 0), ("Add a flag", true, 1)]);

    let step = turns[1].steps[0].span.clone().unwrap();
    let turn = turns[1].span.clone().unwrap();
    assert_eq!(
        foreign_spans(&session, turns[1].sequence),
        [
            Span::new(step.after, &turn.after),
            Span::new(turn.after, "now")
        ]
    );
}

#[test]
fn what_changed_while_a_card_waited_is_not_the_sessions_own_work() {
    let mut session = executing();
    session.model_calls("Edit", json!({}));
    let (key, _) = session.running_tool().unwrap();
    session.happen(countersign_session::Input::ToolAsked {
        key,
        approval: Approval::default(),
    });
    session.stop();

    let turn = &timeline(&session.log).turns[1];
    assert_eq!(
        foreign_spans(&session, turn.sequence)[0],
        turn.span.clone().unwrap()
    );
}

#[test]
fn when_only_files_go_back_the_steps_open_again_and_the_checks_have_not_run() {
    let mut session = executed();
    let reported = |session: &Scenario| match &session.log.last().unwrap().kind {
        Some(event::Kind::Reported(report)) => (
            report.tasks.as_ref().unwrap().done(),
            report.checks[0].outcome(),
        ),
        other => panic!("{other:?}"),
    };
    session.accept(to_turn(&session, 1, true, false));
    assert_eq!(reported(&session), (0, CheckOutcome::NotRun));
    session.accept(undo(&session));
    assert_eq!(reported(&session), (1, CheckOutcome::NotRun));
}

#[test]
fn going_back_to_an_approval_keeps_the_users_edits() {
    let mut session = Scenario::pending();
    let review = Some(Review {
        edited: Some(Terms {
            markdown: "1. Mine".into(),
            ..Default::default()
        }),
        ..Default::default()
    });
    session.accept(Action::DecidePlan(DecidePlan {
        decision: Decision::Execute.into(),
        review,
        ..Default::default()
    }));
    session.stop();
    session.accept(to_turn(&session, 1, true, true));
    assert_eq!(
        (session.plan_status(), &*session.plan().markdown),
        (PlanStatus::Pending, "1. Mine")
    );
}

#[test]
fn files_go_under_the_step_in_progress_and_under_none_if_all_are_ticked_off_at_the_end() {
    for (in_progress, steps) in [(Some(2), vec![2]), (None, vec![])] {
        let mut session = executing();
        if let Some(id) = in_progress {
            session.model_calls("TaskUpdate", json!({"id": id, "status": "in_progress"}));
        }
        command_changes(&mut session, &["src/a.rs"]);
        for id in [1, 2] {
            session.model_calls("TaskUpdate", json!({"id": id, "status": "completed"}));
        }

        let numbers: Vec<_> = timeline(&session.log).turns[1]
            .steps
            .iter()
            .map(|step| step.number)
            .collect();
        assert_eq!(numbers, steps);
    }
}
