//! The model asks to amend the approved plan.

use countersign_session::ConnectionStatus::{Allowed, NeedsCard};
use protocol::command::Action;
use protocol::*;
use serde_json::{Value, json};

use crate::contract::command_changes;
use crate::scenario::{Scenario, call, consent};

fn executing() -> Scenario {
    let uses = json!({"domains": ["*.a.org"]});
    Scenario::carrying_out(json!({"files": ["src/"], "checks": ["old"], "uses": uses}))
}

fn request(session: &mut Scenario, mut arguments: Value) {
    arguments["reason"] = "It is needed.".into();
    session.model_calls("AmendPlan", arguments);
}

fn request_everything(session: &mut Scenario) {
    let uses = json!({"domains": ["x.a.org", "B.org"], "ports": [80], "commands": ["up", "down"]});
    let files = ["src/a.rs", "docs/*.md"];
    request(
        session,
        json!({"files": files, "checks": ["new"], "uses": uses, "waive": ["old"]}),
    );
}

fn allow(session: &mut Scenario, consent: Option<Consent>) {
    session.accept(Action::DecideAsk(DecideAsk {
        verdict: Verdict::AllowOnce.into(),
        consent,
        ..Default::default()
    }));
}

#[test]
fn one_card_has_all_that_is_new_and_outlives_the_host() {
    let mut session = executing();
    request_everything(&mut session);
    assert_eq!(
        session.card().subject,
        "May change: docs/*.md\nMust pass: new\nMay use: b.org\nMay use: 127.0.0.1:80\n\
         May use: outside the sandbox: up\nMay use: outside the sandbox: down\nNeed not pass: old"
    );
    session.restart_host();
    allow(&mut session, Some(consent(&["up"])));
    assert!(session.was_just_told("outside the sandbox: up\n\nThese are NOT granted"));
    assert_eq!(session.contract().granted().commands, ["up"]);
    assert_eq!(session.network().ports(), [80]);

    command_changes(&mut session, &["docs/a.md", "src/a.rs"]);
    session.model_says("Done.");
    assert!(session.tool_run().unwrap().call.arguments.contains("new"));
    session.tool_returns("ok");

    let report = session.report();
    let files = report.changes.unwrap().files;
    let standings: Vec<Standing> = files.iter().map(FileChange::standing).collect();
    assert_eq!(standings, [Standing::Amended, Standing::Planned]);
    assert!(report.checks[0].is_waived() && report.checks[1].has_run());

    session.accept(Action::ContinuePlan(ContinuePlan::default()));
    for amended in ["- docs/*.md", "- new", "- b.org"] {
        assert!(session.was_just_told(amended));
    }
}

#[test]
fn with_no_consent_an_amendment_grants_no_access() {
    let mut session = executing();
    request_everything(&mut session);
    allow(&mut session, None);
    assert_eq!(session.contract().granted().lines(), ["*.a.org"]);
    assert!(session.state.fence().unwrap().contains("docs/a.md"));
}

#[test]
fn a_denial_changes_nothing() {
    let mut session = executing();
    let approved = session.contract();
    request_everything(&mut session);
    session.settle(Verdict::Deny, "No.");
    assert_eq!(session.contract(), approved);
    assert!(session.was_just_told("stays as it was"));
}

#[test]
fn a_request_for_nothing_new_is_answered_at_once() {
    let mut session = executing();
    let uses = json!({"domains": ["*.x.a.org"]});
    request(
        &mut session,
        json!({"files": ["src/b/"], "checks": ["old"], "uses": uses}),
    );
    assert!(session.cards() == 0 && session.was_just_told("were not asked"));
}

#[test]
fn files_make_no_fence_where_there_is_none() {
    let mut session = Scenario::carrying_out(json!({}));
    request(&mut session, json!({"files": ["a"], "checks": ["new"]}));
    allow(&mut session, None);
    assert!(session.state.fence().is_none());
}

#[test]
fn a_bad_request_is_a_tool_error() {
    let checks: Vec<String> = (0..50).map(|number| number.to_string()).collect();
    for (arguments, error) in [
        (json!({"files": ["a"]}), "missing field `reason`"),
        (json!({"files": ["a"], "reason": " "}), "needs a `reason`"),
        (json!({"files": ["../a"], "reason": "r"}), "outside"),
        (json!({"waive": ["other"], "reason": "r"}), "has no check"),
        (json!({"checks": checks, "reason": "r"}), "up to 50 checks"),
        (json!({"uses": {"domains": "*"}, "reason": "r"}), "too wide"),
    ] {
        let mut session = executing();
        session.model_calls("AmendPlan", arguments);
        assert!(
            session.cards() == 0 && session.was_just_told(error),
            "{error}"
        );
    }
}

#[test]
fn only_the_main_agent_under_a_plan_can_ask() {
    let mut session = executing();
    assert!(session.requests()[0].has_plan);
    session.model_replies(vec![call("Agent", json!({"prompt": "p"}))]);
    assert!(!session.requests()[0].has_plan);
    request(&mut session, json!({"files": ["a"]}));
    assert_eq!(session.cards(), 0);

    let mut session = Scenario::working("go");
    request(&mut session, json!({"files": ["a"]}));
    assert!(session.was_just_told("only while an approved plan"));
}

#[test]
fn an_amendment_to_a_reopened_plan_grants_only_what_it_shows() {
    let mut session = executing();
    session.model_says("Done.");
    session.tool_returns("ok");
    session.queue("something else");
    session.model_calls("TaskUpdate", json!({"id": 1, "status": "in_progress"}));
    assert!(
        session.requests()[0].has_plan,
        "the tools on offer stay, for the provider's cache"
    );

    request(&mut session, json!({"uses": {"domains": ["x.a.org"]}}));
    allow(&mut session, Some(consent(&[])));
    let key = session.model_runs("install");
    assert_eq!(session.connection(&key, "x.a.org"), Allowed);
    assert_eq!(session.connection(&key, "y.a.org"), NeedsCard);
}

#[test]
fn after_an_amendment_a_failure_goes_back_again() {
    let mut session = executing();
    session.model_says("Done.");
    session.tool_ends(ToolOutcome::Failed, "refused");
    request(&mut session, json!({"uses": {"ports": [80]}}));
    allow(&mut session, Some(consent(&[])));

    session.model_says("Done.");
    session.tool_ends(ToolOutcome::Failed, "1 failed");
    assert!(session.was_just_told("attempt 2 of 3"));
}
