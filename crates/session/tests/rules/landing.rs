//! The host commits, pushes, proposes and merges, when the user asks or at a plan's end.

use countersign_session::{Drafts, Effect, FileHistory, FileVersion, Input, Share, effects};
use protocol::command::Action;
use protocol::*;
use serde_json::{Value, json};

use crate::contract::command_changes;
use crate::scenario::{Scenario, approval, consent, message};

fn terms() -> Value {
    json!({"files": ["a.rs"], "checks": ["test"]})
}

fn choosing(at_end: AtEnd) -> Review {
    Review {
        at_end: at_end.into(),
        consent: Some(consent(&[])),
        ..Review::default()
    }
}

fn approved_to(at_end: AtEnd) -> Scenario {
    let mut session = Scenario::proposing(terms());
    session.facts.sender = "Phone".into();
    session.approve_with(choosing(at_end));
    session.facts.sender.clear();
    session
}

fn finish_steps(session: &mut Scenario) {
    for id in [1, 2] {
        session.model_calls("TaskUpdate", json!({"id": id, "status": "completed"}));
    }
    session.model_says("Done.");
}

fn finish_cleanly(session: &mut Scenario) {
    command_changes(session, &["a.rs"]);
    finish_steps(session);
    session.tool_returns("ok");
}

fn running(session: &Scenario) -> Option<Landing> {
    effects(&session.state)
        .into_iter()
        .find_map(|effect| match effect {
            Effect::Land(landing) => Some(landing),
            _ => None,
        })
}

fn last(session: &Scenario) -> Landed {
    session.state.shared().last_landed().unwrap().clone()
}

fn land(kind: LandingKind) -> Action {
    Action::Land(Land {
        kind: kind.into(),
        message: "Add a flag".into(),
        consent: Some(consent(&[])),
        ..Land::default()
    })
}

fn host_commits(session: &mut Scenario) {
    let mut landed = Landed::of(&running(session).unwrap());
    landed.commit = "c0ffee".into();
    landed.branch = "main".into();
    session.happen(Input::Landed(landed));
}

fn in_worktree(terms: Value) -> Scenario {
    let mut session = Scenario::default();
    session.facts.sandbox = SandboxKind::Bubblewrap;
    session.facts.worktree = Some(SessionWorktree::default());
    session.accept(Action::Create(CreateSession {
        plan_mode: true,
        ..CreateSession::default()
    }));
    session.queue("add a flag");
    session.host_names_branch();
    let mut terms = terms;
    terms["plan"] = crate::scenario::PLAN.into();
    session.model_calls("ExitPlanMode", terms);
    session
}

#[test]
fn a_clean_report_lands_by_itself_in_the_name_of_the_device_that_approved() {
    let mut session = approved_to(AtEnd::PullRequest);
    finish_cleanly(&mut session);

    let landing = running(&session).unwrap();
    assert!(landing.is_automatic);
    assert_eq!(landing.device, "Phone");
    assert_eq!(landing.reported_files, ["a.rs"]);
    assert_eq!(session.status(), SessionStatus::Running);

    let request = landing.request.unwrap();
    assert_eq!(request.message, "Add a flag\n\n- Add --verbose\n- Test it");
    assert_eq!(request.branch, "countersign/add-flag");
    assert_eq!(request.title(), "Add a flag");
    assert_eq!(
        request.body(),
        "1. Add --verbose\n2. Test it\n\n## Checks\n\n- `test` passed"
    );
}

#[test]
fn an_approval_lands_once_however_often_its_plan_is_reported() {
    let mut session = approved_to(AtEnd::Commit);
    finish_cleanly(&mut session);
    host_commits(&mut session);

    session.accept(Action::ContinuePlan(ContinuePlan::default()));
    assert!(session.was_just_told("The user has committed the work on main."));
    session.model_says("Done.");
    session.tool_returns("ok");
    assert_eq!(running(&session), None);
}

#[test]
fn a_plan_with_no_fence_or_no_check_cannot_be_approved_to_land() {
    for terms in [json!({"files": ["a.rs"]}), json!({"checks": ["test"]})] {
        let mut session = Scenario::proposing(terms);
        let refused = session.refusal(approval(choosing(AtEnd::Commit)));
        assert_eq!(refused, Reason::Invalid);
        assert_eq!(session.plan_status(), PlanStatus::Pending);
    }
}

#[test]
fn a_failed_check_holds_the_landing_until_a_later_report_is_clean() {
    let mut session = approved_to(AtEnd::Commit);
    finish_steps(&mut session);
    session.tool_ends(ToolOutcome::Failed, "");
    session.model_says("I cannot.");
    session.tool_ends(ToolOutcome::Failed, "");
    assert_eq!(last(&session).outcome(), LandingOutcome::Held);
    assert_eq!(session.status(), SessionStatus::Idle);

    session.accept(Action::ContinuePlan(ContinuePlan::default()));
    command_changes(&mut session, &["a.rs"]);
    session.model_says("Done.");
    session.tool_returns("ok");
    assert!(running(&session).is_some());
}

#[test]
fn a_waived_check_or_an_unplanned_file_holds_the_landing() {
    let mut waived = approved_to(AtEnd::Commit);
    let command = "test".into();
    waived.accept(Action::WaiveCheck(WaiveCheck { command }));
    finish_steps(&mut waived);
    assert_eq!(last(&waived).error, "A check was waived.");

    let mut strayed = approved_to(AtEnd::Commit);
    strayed.changed.push("b.rs");
    finish_cleanly(&mut strayed);
    assert_eq!(last(&strayed).error, "The plan did not cover b.rs.");
    assert_eq!(running(&strayed), None);
}

#[test]
fn a_skipped_step_holds_the_landing_and_is_no_pass() {
    let mut session = approved_to(AtEnd::Commit);
    command_changes(&mut session, &["a.rs"]);
    session.model_calls("TaskUpdate", json!({"id": 1, "status": "completed"}));
    session.model_calls("TaskUpdate", json!({"id": 2, "status": "skipped"}));
    session.model_says("The rest was too hard.");
    session.tool_returns("ok");

    assert_eq!(last(&session).error, "The agent skipped a step.");
    assert_eq!(running(&session), None);
    assert_ne!(session.state.outcome(), protocol::SessionOutcome::Passed);
    assert!(Drafts::of(&session.state).body.contains("## Skipped"));
}

#[test]
fn a_message_waits_for_the_landing_and_nothing_else_may_touch_the_files() {
    let mut session = approved_to(AtEnd::Stop);
    assert_eq!(session.refusal(land(LandingKind::Commit)), Reason::Busy);
    finish_cleanly(&mut session);
    assert_eq!(running(&session), None);

    session.accept(land(LandingKind::Commit));
    session.accept(Action::Send(message("and now the docs")));
    assert!(session.requests().is_empty());
    for action in [
        land(LandingKind::Push),
        Action::ContinuePlan(ContinuePlan::default()),
        Action::Rewind(Rewind::default()),
    ] {
        assert_eq!(session.refusal(action), Reason::Busy);
    }

    host_commits(&mut session);
    assert!(session.was_just_told("and now the docs"));
    let stage = |session: &Scenario| session.state.shared().landing_stage();
    assert_eq!(stage(&session), LandingStage::Committed);
    command_changes(&mut session, &["README.md"]);
    assert_eq!(stage(&session), LandingStage::None);
}

#[test]
fn a_fork_takes_no_landing_along() {
    let mut session = approved_to(AtEnd::Commit);
    assert_eq!(session.fork().contract().at_end(), AtEnd::Stop);
    finish_cleanly(&mut session);
    assert_eq!(running(&session.fork()), None);
}

#[test]
fn after_a_restart_a_landing_goes_on_only_when_it_is_sent_again() {
    let mut session = approved_to(AtEnd::Stop);
    finish_cleanly(&mut session);
    session.accept(land(LandingKind::Push));
    session.queue("and now the docs");
    let landing = running(&session).unwrap();

    session.restart_host();
    let state = session.state.shared().landing.clone().unwrap();
    assert!(state.is_interrupted);
    session.happen(Input::Landed(Landed {
        outcome: LandingOutcome::Interrupted.into(),
        commit: "c0ffee".into(),
        ..Landed::of(&landing)
    }));
    assert_eq!(effects(&session.state), []);

    session.happen(Input::LandingResent(landing.clone()));
    assert!(!running(&session).unwrap().request.unwrap().commits());
    session.happen(Input::Landed(Landed::of(&landing)));
    session.happen(Input::LandingResent(landing));
    assert_eq!(running(&session), None);
}

#[test]
fn a_merge_renews_the_plans_domains_and_only_the_commands_that_are_ticked_again() {
    let uses = json!({"domains": ["example.org"], "commands": ["up", "down", "never"]});
    let mut session = in_worktree(json!({"checks": ["test"], "uses": uses}));
    session.approve(&["up", "down"]);
    finish_cleanly(&mut session);

    session.accept(Action::Land(Land {
        kind: LandingKind::Merge.into(),
        consent: Some(consent(&["up", "never"])),
        ..Land::default()
    }));
    let landing = running(&session).unwrap();
    assert_eq!(landing.checks, ["test"]);
    let renewed = landing.uses.unwrap();
    assert_eq!(renewed.domains, ["example.org"]);
    assert_eq!(renewed.commands, ["up"]);
    assert_eq!(session.contract().current_grants, None);
}

#[test]
fn a_conflict_becomes_a_plan_that_is_fenced_and_checked() {
    let mut session = in_worktree(terms());
    session.approve(&[]);
    finish_cleanly(&mut session);
    let mend = || Action::MendMerge(MendMerge {});
    assert_eq!(session.refusal(mend()), Reason::NotFound);

    session.accept(land(LandingKind::Merge));
    session.happen(Input::Landed(Landed {
        outcome: LandingOutcome::Conflict.into(),
        branch: "work".into(),
        base: "main".into(),
        divergence: Some(Divergence {
            base_commit: "abc123".into(),
            conflicts: vec!["a.rs".into()],
            incoming: vec!["a.rs".into(), "b.rs".into()],
        }),
        ..Landed::of(&running(&session).unwrap())
    }));
    session.accept(mend());

    let plan = session.plan();
    assert_eq!(plan.status(), PlanStatus::Pending);
    assert_eq!(plan.files, ["a.rs", "b.rs"]);
    assert_eq!(plan.checks, ["test"]);
    assert!(session.requests().is_empty());

    session.approve(&[]);
    assert!(session.was_just_told("`git merge --no-commit --no-ff abc123`"));
    assert_eq!(Drafts::of(&session.state).title, "Merge main into work");
}

/// Each version is its id, and who made it: the session, another, or either.
fn share(versions: &[(&str, &str)], committed: &str, staged: &str) -> Share {
    let id = |name: &str| Some(name.to_owned()).filter(|name| !name.is_empty());
    let version = |(name, author): &(&str, &str)| FileVersion {
        id: id(name),
        is_own: *author != "other",
        is_foreign: *author != "own",
    };
    let history = FileHistory {
        versions: versions.iter().map(version).collect(),
        committed: id(committed),
        staged: id(staged),
    };
    history.share()
}

#[test]
fn a_file_is_the_sessions_if_nobody_else_has_changed_it_since_it_was_committed() {
    let edited = [("a", "other"), ("b", "own")];
    assert_eq!(share(&edited, "a", "a"), Share::Own);
    assert_eq!(share(&edited, "a", "b"), Share::Own);
    assert_eq!(share(&[("", "other"), ("b", "own")], "", ""), Share::Own);
    assert_eq!(share(&[], "a", "a"), Share::Others);

    // Only its mode has changed.
    assert_eq!(share(&[("a", "other"), ("a", "own")], "a", "a"), Share::Own);
    assert_eq!(
        share(&[("a", "other"), ("a", "other")], "a", "a"),
        Share::Others
    );

    // The user had changed it before the session, or had staged work that is in no version.
    assert_eq!(share(&edited, "old", "old"), Share::Shared);
    assert_eq!(share(&edited, "a", "theirs"), Share::Shared);
    assert_eq!(
        share(&[("a", "other"), ("b", "either")], "a", "a"),
        Share::Shared
    );

    let both = [("a", "other"), ("b", "own"), ("c", "other")];
    assert_eq!(share(&both, "a", "a"), Share::Shared);
    assert_eq!(share(&both, "b", "b"), Share::Others);
}
