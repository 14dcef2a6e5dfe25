//! A plan's checks are tried while it waits.

use countersign_session::attention::notice;
use countersign_session::{Effect, Input, effects};
use protocol::RehearsalOutcome::{Failed, NeedsAccess, NoCopy, NotTried, Passed, Pending};
use protocol::*;
use serde_json::json;

use crate::contract::command_changes;
use crate::scenario::{PLAN, Scenario};

fn proposed() -> Scenario {
    Scenario::proposing(
        json!({"checks": ["a", "docker up", "b"], "uses": {"commands": ["docker up"]}}),
    )
}

fn outcomes(session: &Scenario) -> Vec<RehearsalOutcome> {
    let plan = session.plan();
    plan.rehearsals.iter().map(Rehearsal::outcome).collect()
}

fn result(plan_id: &str, command: &str, outcome: RehearsalOutcome) -> Input {
    Input::Rehearsed(Rehearsed {
        plan_id: plan_id.into(),
        rehearsal: Some(Rehearsal {
            command: command.into(),
            outcome: outcome.into(),
        }),
    })
}

fn rehearse(session: &mut Scenario, command: &str, outcome: RehearsalOutcome) {
    session.happen(result(&session.plan_id(), command, outcome));
}

fn is_rehearsing(session: &Scenario) -> bool {
    let mut effects = effects(&session.state).into_iter();
    effects.any(|effect| matches!(effect, Effect::Rehearse(_)))
}

#[test]
fn one_effect_lasts_until_every_check_has_its_result() {
    let mut session = proposed();
    assert_eq!(outcomes(&session), [Pending, NeedsAccess, Pending]);
    let running = effects(&session.state);
    assert!(matches!(&running[..], [Effect::Rehearse(run)] if run.checks == ["a", "b"]));

    let logged = session.log.len();
    rehearse(&mut session, "a", Passed);
    assert_eq!(effects(&session.state), running);
    assert!(session.state.is_active() && session.status() == SessionStatus::Waiting);

    rehearse(&mut session, "b", Failed);
    assert_eq!(outcomes(&session), [Passed, NeedsAccess, Failed]);
    assert!(effects(&session.state).is_empty() && !session.state.is_active());
    assert_eq!(notice(&session.log[logged..], session.state.shared()), None);
}

#[test]
fn with_no_overlays_nothing_is_tried() {
    let mut session = Scenario::planning("go");
    session.model_calls("ExitPlanMode", json!({"plan": PLAN, "checks": ["a"]}));
    assert!(outcomes(&session) == [NoCopy] && !is_rehearsing(&session));
}

#[test]
fn an_approval_waits_for_no_rehearsal_and_a_late_result_is_dropped() {
    let mut session = proposed();
    rehearse(&mut session, "a", Failed);
    session.is_untouched = true;
    session.approve(&[]);
    assert!(!is_rehearsing(&session) && session.was_just_told("was approved:\n- a\n"));

    rehearse(&mut session, "b", Failed);
    let checks = session.contract().checks;
    let before: Vec<RehearsalOutcome> = checks.iter().map(Check::before).collect();
    assert_eq!(before, [Failed, NeedsAccess, NotTried]);
    assert_eq!(outcomes(&session), before);
}

#[test]
fn a_rehearsal_does_not_count_if_files_changed_while_the_plan_waited() {
    let mut session = proposed();
    rehearse(&mut session, "a", Failed);
    session.approve(&[]);
    assert_eq!(session.contract().checks[0].before(), NotTried);
}

#[test]
fn a_restart_and_a_fork_drop_what_is_unfinished() {
    let mut session = proposed();
    rehearse(&mut session, "a", Passed);
    let fork = session.fork();
    session.restart_host();

    for session in [session, fork] {
        assert_eq!(outcomes(&session), [Passed, NeedsAccess, NotTried]);
        assert!(effects(&session.state).is_empty());
        assert_eq!(session.plan_status(), PlanStatus::Pending);
    }
}

#[test]
fn a_plan_that_a_rewind_offers_again_is_rehearsed_anew() {
    let mut session = proposed();
    let old_id = session.plan_id();
    rehearse(&mut session, "a", Passed);
    session.approve(&[]);
    session.stop();
    session.rewind_last_turn();

    session.happen(result(&old_id, "b", Failed));
    assert_eq!(outcomes(&session), [Pending, NeedsAccess, Pending]);
    assert!(is_rehearsing(&session));
}

#[test]
fn that_rehearsal_waits_until_the_files_are_back() {
    let mut session = proposed();
    session.approve(&[]);
    command_changes(&mut session, &["a.rs"]);
    session.stop();

    session.holds_checkpoints = true;
    let turns = countersign_session::rewind::timeline(&session.log).turns;
    session.accept(command::Action::Rewind(Rewind {
        target: Some(rewind::Target::Turn(turns.last().unwrap().sequence)),
        files: true,
        conversation: true,
        ..Default::default()
    }));
    assert!(!is_rehearsing(&session));
    session.finish_checkpoint_job();
    assert!(is_rehearsing(&session));
}

#[test]
fn the_model_and_the_report_tell_an_old_failure_from_a_new_one() {
    let mut session = Scenario::proposing(json!({"checks": ["a", "b"]}));
    rehearse(&mut session, "a", Failed);
    rehearse(&mut session, "b", Passed);
    session.is_untouched = true;
    session.approve(&[]);
    command_changes(&mut session, &["src/a.rs"]);

    for _ in 0..2 {
        session.model_says("Done.");
        session.tool_ends(ToolOutcome::Failed, "");
        session.tool_ends(ToolOutcome::Failed, "");
    }
    let told = session.history().concat();
    assert!(told.contains("`a` was already failing") && told.contains("`b` passed before"));
    let checks = session.report().checks;
    assert!(checks[0].was_already_failing() && checks[1].is_broken_by_work());
}

#[test]
fn a_worktree_can_be_removed_under_a_rehearsal_which_that_drops() {
    let mut session = Scenario::default();
    session.facts.has_overlays = true;
    session.facts.worktree = Some(SessionWorktree::default());
    session.accept(command::Action::Create(CreateSession {
        plan_mode: true,
        ..Default::default()
    }));
    session.queue("go");
    session.host_names_branch();
    session.model_calls("ExitPlanMode", json!({"plan": PLAN, "checks": ["a"]}));
    session.host_names_branch();

    session.accept(command::Action::ChangeWorktree(ChangeWorktree {
        change: Some(change_worktree::Change::Remove(false)),
    }));
    assert_eq!(outcomes(&session), [NotTried]);
}
