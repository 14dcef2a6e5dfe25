//! An approved plan's fence, checks and report.

use protocol::command::Action;
use protocol::send_message::Answers;
use protocol::*;
use serde_json::json;

use crate::scenario::{PLAN, Scenario, message};

pub fn proposed() -> Scenario {
    let mut session = Scenario::planning("add a flag");
    session.model_calls(
        "ExitPlanMode",
        json!({"plan": PLAN, "files": ["src/*.rs", "README.md"], "checks": ["make test"]}),
    );
    session
}

fn launched(launch: Launch) -> Scenario {
    let mut session = proposed();
    session.accept(Action::DecidePlan(DecidePlan {
        decision: Decision::Execute.into(),
        launch: Some(launch),
        ..Default::default()
    }));
    session
}

pub fn executing() -> Scenario {
    launched(Launch::default())
}

pub fn command_changes(session: &mut Scenario, paths: &[&'static str]) {
    session.model_calls("Bash", json!({"command": format!("touch {paths:?}")}));
    session.tool_changes(paths);
}

fn files(session: &Scenario) -> Vec<(String, Standing)> {
    session
        .report()
        .changes
        .unwrap()
        .files
        .iter()
        .map(|file| (file.path.clone(), file.standing()))
        .collect()
}

#[test]
fn a_typed_ok_approves_the_edited_text_with_its_comments() {
    let mut session = proposed();
    let edited = Some(Terms {
        markdown: "1. Only this".into(),
        files: vec![" ./a.rs".into()],
        ..Default::default()
    });
    let answers = Some(Answers::PlanId(session.plan_id()));
    let review = Some(Review {
        comments: "> this\nGently.".into(),
        edited,
        ..Default::default()
    });
    session.accept(Action::Send(SendMessage {
        answers,
        review,
        ..message("ok")
    }));

    let told = session.news().concat();
    assert!(
        told.contains("<approved_plan>\n1. Only this\n</approved_plan>")
            && told.ends_with("> this\nGently."),
        "{told}"
    );
    assert_eq!(
        session.state.shared().tasks.as_ref().unwrap().tasks.len(),
        1
    );
    assert_eq!(
        ["a.rs", "README.md"].map(|path| session.state.fence().unwrap().contains(path)),
        [true, false]
    );
}

#[test]
fn no_tool_runs_before_the_turns_checkpoint() {
    let mut session = proposed();
    session.holds_checkpoints = true;
    session.decide(Decision::Execute, "");
    session.model_calls("Write", json!({}));
    assert_eq!(session.running_tool(), None);

    session.finish_checkpoint_job();
    assert!(session.running_tool().is_some() && session.state.scan_options().baseline.is_some());
}

#[test]
fn a_fresh_context_holds_only_the_users_words_and_the_plan() {
    let history = launched(Launch {
        fresh_context: true,
        ..Default::default()
    })
    .history();
    assert_eq!((history.len(), &*history[0]), (3, "user: add a flag"));
    assert!(
        history[2].starts_with("user: <notice>\nThe user approved")
            && history[2].contains("- make test")
    );
}

#[test]
fn a_failed_check_goes_back_three_times_while_files_change_and_then_into_the_report() {
    let mut session = executing();
    for attempt in 1..=4 {
        command_changes(&mut session, &["src/a.rs"]);
        session.model_says("All done, and the tests pass.");
        assert_eq!(session.tool_run().unwrap().access, Access::Workspace);
        session.tool_ends(ToolOutcome::Failed, "1 failed");
        assert!(
            session.news()[0].contains("failed check: make test")
                && session.news()[0].contains("1 failed")
        );
        assert_eq!(session.requests().len(), usize::from(attempt < 4));
    }
    assert_eq!(
        (session.status(), session.report().checks[0].outcome()),
        (SessionStatus::Idle, CheckOutcome::Failed)
    );
}

#[test]
fn checks_ask_like_any_command_and_outlive_the_host() {
    let mut session = launched(Launch {
        permissions: Permissions::Ask.into(),
        ..Default::default()
    });
    session.model_calls("Read", json!({}));
    session.tool_returns("text");
    session.model_says("Done.");
    assert_eq!(session.ask().approval().unwrap().subject, "make test");

    session.restart_host();
    session.settle(Verdict::AllowOnce, "");
    assert!(
        session
            .tool_run()
            .unwrap()
            .call
            .arguments
            .contains("make test")
    );
    session.tool_returns("ok");
    assert_eq!(
        (session.status(), session.report().checks[0].outcome()),
        (SessionStatus::Idle, CheckOutcome::Passed)
    );
}

#[test]
fn a_commands_strays_hold_the_run_until_they_are_allowed_or_reverted() {
    let mut session = executing();
    command_changes(&mut session, &["src/a.rs", "Cargo.lock"]);
    assert_eq!(
        (
            session.requests().len(),
            &session.ask().amendment().unwrap().paths[..]
        ),
        (0, &["Cargo.lock".to_owned()][..])
    );
    session.settle(Verdict::AllowOnce, "");
    command_changes(&mut session, &["Cargo.lock", "junk"]);
    session.restart_host();
    session.holds_checkpoints = true;
    session.settle(Verdict::Deny, "Not that.");

    let Some(countersign_session::CheckpointJob::Restore(_, restore)) = session.checkpoint_job()
    else {
        panic!()
    };
    assert_eq!(
        (restore.span.unwrap().before, restore.spared.unwrap().paths),
        ("now".to_owned(), vec!["Cargo.lock".to_owned()])
    );
    session.finish_checkpoint_job();
    assert!(
        session.news()[1]
            .contains("Do not change them again:\njunk\n\nThe user's reason:\nNot that.")
    );
}

#[test]
fn a_crowd_of_strays_is_one_folder_unless_planned_files_are_there() {
    let mut session = executing();
    let crowd =
        |folder: &'static str| (0..30).map(move |number| &*format!("{folder}/{number}").leak());
    command_changes(
        &mut session,
        &crowd("out/deep")
            .chain(crowd("src/made"))
            .chain(["src/x"])
            .collect::<Vec<_>>(),
    );
    assert_eq!(
        session.ask().amendment().unwrap().paths,
        ["out/", "src/made/", "src/x"]
    );
}

#[test]
fn as_notices_strays_stop_nothing_and_are_unplanned_in_the_report() {
    let mut session = launched(Launch {
        amendments: Amendments::Notice.into(),
        ..Default::default()
    });
    assert!(session.state.fence().is_none());
    command_changes(&mut session, &["src/a.rs", "junk"]);
    session.model_says("Done.");
    session.tool_returns("ok");

    assert_eq!(
        files(&session),
        [
            ("junk".to_owned(), Standing::Unplanned),
            ("src/a.rs".to_owned(), Standing::Planned)
        ]
    );
    assert_eq!(session.report().untouched, ["README.md"]);
}

#[test]
fn the_next_message_is_free_of_a_finished_plan_until_continue() {
    let mut session = executing();
    session.model_says("Done.");
    session.tool_returns("ok");
    session.queue("something else");
    assert!(session.state.fence().is_none());
    session.model_says("Done.");
    assert_eq!(session.status(), SessionStatus::Idle);

    session.accept(Action::ContinuePlan(ContinuePlan::default()));
    assert!(session.state.fence().is_some() && session.news()[0].contains("2. [pending] Test it"));
}

#[test]
fn after_stop_the_fence_holds_and_a_mere_question_runs_no_check() {
    let mut session = executing();
    command_changes(&mut session, &["junk"]);
    session.stop();
    assert_eq!(
        (session.status(), files(&session)),
        (
            SessionStatus::Idle,
            vec![("junk".to_owned(), Standing::Unplanned)]
        )
    );

    session.queue("why?");
    session.model_says("Because.");
    assert!(session.status() == SessionStatus::Idle && session.state.fence().is_some());
    session.accept(Action::ContinuePlan(ContinuePlan {
        end: true,
        ..Default::default()
    }));
    assert!(session.state.fence().is_none());
}

#[test]
fn a_plan_that_was_left_part_of_the_way_still_holds() {
    let mut session = executing();
    session.model_calls("TaskUpdate", json!({"id": 1, "status": "completed"}));
    session.model_says("Step 1 is done.");
    session.tool_returns("ok");
    session.queue("go on");
    assert!(session.state.fence().is_some());
}

#[test]
fn a_check_whose_files_have_changed_runs_once_more_and_is_then_out_of_date() {
    let mut session = executing();
    session.model_says("Done.");
    session.stale_checks = vec![0];
    for _ in 0..2 {
        session.tool_returns("ok");
    }
    assert_eq!(
        session.report().checks[0].outcome(),
        CheckOutcome::OutOfDate
    );
}

#[test]
fn a_crowd_of_names_that_read_the_same_is_one_path() {
    let mut session = Scenario::planning("a");
    session.model_calls(
        "ExitPlanMode",
        json!({"plan": PLAN, "files": "[\"\u{fffd}x\"]"}),
    );
    session.decide(Decision::Execute, "");
    command_changes(&mut session, &["\u{fffd}"; 30]);
    assert_eq!(session.ask().amendment().unwrap().paths, ["\u{fffd}"]);
}

#[test]
fn a_fresh_context_keeps_the_users_images() {
    let mut session = Scenario::idle(true);
    let image = Attachment {
        name: "a.png".into(),
        media_type: "image/png".into(),
        data: "abc".into(),
        ..Default::default()
    };
    session.accept(Action::Send(SendMessage {
        attachments: vec![image],
        ..message("like this")
    }));
    session.model_submits_plan(PLAN);
    let launch = Some(Launch {
        fresh_context: true,
        ..Default::default()
    });
    session.accept(Action::DecidePlan(DecidePlan {
        decision: Decision::Execute.into(),
        launch,
        ..Default::default()
    }));

    assert_eq!(
        session.history()[..2],
        ["user: like this\n\n<image name=\"a.png\"/>", "image: YWJj"]
    );
    assert!(session.history()[2].contains("The research is gone"));
}

#[test]
fn a_failure_goes_back_only_once_if_the_model_changes_nothing() {
    let mut session = executing();
    for requests in [1, 0] {
        session.model_says("That failure is not mine.");
        session.tool_ends(ToolOutcome::Failed, "1 failed");
        assert_eq!(session.requests().len(), requests);
    }
    assert!(session.report().checks[0].has_failed());
}

#[test]
fn a_check_that_newly_fails_goes_back_though_nothing_has_changed() {
    let mut session = Scenario::carrying_out(json!({"checks": ["a", "b"]}));
    session.model_says("Done.");
    session.tool_ends(ToolOutcome::Failed, "");
    session.tool_returns("");

    session.model_says("Done.");
    session.tool_ends(ToolOutcome::Failed, "");
    session.tool_ends(ToolOutcome::Failed, "");
    assert!(session.was_just_told("attempt 2 of 3"));
}
