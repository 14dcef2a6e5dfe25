//! The user lets a plan do without a check.

use protocol::command::Action;
use protocol::*;
use serde_json::json;

use crate::contract::command_changes;
use crate::scenario::Scenario;

fn executing() -> Scenario {
    Scenario::carrying_out(json!({"checks": ["first", "second"]}))
}

fn waiver(command: &str) -> Action {
    Action::WaiveCheck(WaiveCheck {
        command: command.into(),
    })
}

fn outcomes(report: &Report) -> Vec<CheckOutcome> {
    report.checks.iter().map(Check::outcome).collect()
}

fn is_running(session: &Scenario, check: &str) -> bool {
    session.tool_run().unwrap().call.arguments.contains(check)
}

#[test]
fn a_check_that_is_waived_beforehand_never_runs_and_the_model_is_told() {
    let mut session = executing();
    session.accept(waiver("first"));
    command_changes(&mut session, &["a.rs"]);
    assert!(session.was_just_told("waived the check `first`"));

    session.model_says("Done.");
    assert!(is_running(&session, "second"));
    session.tool_returns("ok");
    assert_eq!(
        outcomes(&session.report()),
        [CheckOutcome::Waived, CheckOutcome::Passed]
    );
}

#[test]
fn a_running_check_is_cancelled_and_the_fence_still_sees_what_it_wrote() {
    let mut session = executing();
    session.model_says("Done.");
    assert_eq!(session.state.scan_options().since, None);
    session.accept(waiver("first"));

    assert!(is_running(&session, "second"));
    assert!(session.state.scan_options().since.is_some());
    session.tool_returns("ok");
    assert_eq!(session.status(), SessionStatus::Idle);
}

#[test]
fn a_check_that_asks_loses_its_card() {
    let mut session = executing();
    session.set_permissions(Permissions::Ask);
    session.model_says("Done.");
    session.accept(waiver("second"));
    assert_eq!(session.card().subject, "first");

    session.accept(waiver("first"));
    assert_eq!(outcomes(&session.report()), [CheckOutcome::Waived; 2]);
    assert_eq!(session.status(), SessionStatus::Idle);
}

#[test]
fn a_check_that_is_waived_while_the_report_is_made_is_not_out_of_date() {
    let mut session = executing();
    session.model_says("Done.");
    session.tool_returns("ok");
    session.holds_checkpoints = true;
    session.tool_returns("ok");
    session.stale_checks = vec![0];
    session.accept(waiver("first"));

    session.finish_checkpoint_job();
    assert!(session.report().checks[0].is_waived());
}

#[test]
fn a_waiver_after_the_report_makes_it_complete_and_starts_nothing() {
    let mut session = executing();
    for id in [1, 2] {
        session.model_calls("TaskUpdate", json!({"id": id, "status": "completed"}));
    }
    for _ in 0..2 {
        session.model_says("Done.");
        session.tool_ends(ToolOutcome::Failed, "");
        session.tool_returns("ok");
    }
    let mut report = session.report();
    assert!(!report.is_complete());

    session.accept(waiver(" first\n"));
    report.follow(&session.contract());
    assert!(report.is_complete() && session.status() == SessionStatus::Idle);

    session.accept(Action::ContinuePlan(ContinuePlan::default()));
    assert!(session.was_just_told("need not pass:\n- first"));
    session.model_says("Done.");
    assert!(is_running(&session, "second"));
}

#[test]
fn only_a_check_of_the_approved_plan_can_be_waived() {
    let mut waiting = Scenario::proposing(json!({"checks": ["first"]}));
    assert_eq!(waiting.refusal(waiver("first")), Reason::NotFound);
    assert_eq!(executing().refusal(waiver("firs")), Reason::NotFound);
}
