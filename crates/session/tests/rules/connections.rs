//! The cards that a running command's connections raise.

use countersign_session::ConnectionStatus::{Allowed, NeedsCard, Refused, WaitsForCard};
use countersign_session::{Input, effects};
use policy::{Need, authorize};
use protocol::command::Action;
use protocol::*;
use serde_json::json;

use crate::scenario::{Scenario, call};

/// A command of an approved plan waits on a card for a.org. This also returns its key.
fn held() -> (Scenario, String) {
    let mut session = Scenario::carrying_out(json!({}));
    let key = session.model_runs("install");
    session.proxy_holds(&key, "a.org");
    (session, key)
}

#[test]
fn a_flood_raises_one_card_and_the_command_goes_on() {
    let mut session = Scenario::working("go");
    let key = session.model_runs("install");
    let running = effects(&session.state);
    for domain in ["a.org", "a.org", "b.org"] {
        session.proxy_holds(&key, domain);
    }
    assert_eq!((session.cards(), &*session.card().subject), (1, "a.org"));
    assert_eq!(session.connection(&key, "b.org"), WaitsForCard);
    assert_eq!(effects(&session.state), running);

    session.settle(Verdict::AllowOnce, "");
    assert_eq!(effects(&session.state), running);
    assert_eq!(session.connection(&key, "a.org"), Allowed);
    assert_eq!(session.connection(&key, "b.org"), NeedsCard);
}

#[test]
fn each_verdict_lasts_as_long_as_it_says() {
    for (verdict, in_next_command, after_the_plan) in [
        (Verdict::AllowOnce, NeedsCard, NeedsCard),
        (Verdict::AllowForPlan, Allowed, NeedsCard),
        (Verdict::AllowAlways, Allowed, Allowed),
    ] {
        let (mut session, key) = held();
        session.settle(verdict, "");
        assert_eq!(session.connection(&key, "a.org"), Allowed);
        assert_eq!(session.connection(&key, "www.a.org"), NeedsCard);
        session.tool_returns("");
        assert!(matches!(session.connection(&key, "a.org"), Refused(_)));

        let job = session.model_starts_job();
        assert_eq!(session.connection(&job, "a.org"), in_next_command);
        session.model_says("Done.");
        assert_eq!(session.connection(&job, "a.org"), after_the_plan);
    }
}

#[test]
fn revoking_a_domain_ends_it_for_the_command_that_asked() {
    let (mut session, key) = held();
    session.settle(Verdict::AllowAlways, "");
    let stored = std::mem::take(&mut session.facts.grants);
    assert_eq!(stored, [Grant::new(GrantKind::CommandDomain, "a.org")]);
    assert_eq!(session.connection(&key, "a.org"), NeedsCard);
}

#[test]
fn after_a_denial_the_command_asks_no_more_and_the_model_hears_why() {
    let (mut session, key) = held();
    session.settle(Verdict::Deny, "Use the mirror.");
    for domain in ["a.org", "b.org"] {
        session.proxy_holds(&key, domain);
        let status = session.connection(&key, domain);
        assert!(matches!(status, Refused(why) if why.contains(domain)));
    }
    assert_eq!(session.cards(), 0);

    session.tool_ends(ToolOutcome::Failed, "403");
    assert_eq!(session.news()[0], "result: 403");
    assert!(session.news()[1].contains("a.org") && session.was_just_told("Use the mirror."));
}

#[test]
fn the_reason_for_denying_a_check_its_domain_reaches_the_model_though_the_check_passes() {
    let mut session = Scenario::carrying_out(json!({"checks": ["make test"]}));
    session.model_says("Done.");
    let (key, _) = session.running_tool().unwrap();
    session.proxy_holds(&key, "a.org");
    session.settle(Verdict::Deny, "Why does it call that?");
    session.tool_returns("ok");
    assert!(session.was_just_told("Why does it call that?") && session.requests().len() == 1);
}

#[test]
fn a_command_raises_twenty_cards_at_most() {
    let mut session = Scenario::working("go");
    let key = session.model_runs("crawl");
    for number in 0..20 {
        session.proxy_holds(&key, &format!("{number}.a.org"));
        assert_eq!(session.settle(Verdict::AllowOnce, "").refusal, None);
    }
    assert!(matches!(session.connection(&key, "b.org"), Refused(_)));
    assert_eq!(session.connection(&key, "19.a.org"), Allowed);
}

#[test]
fn a_pattern_is_never_put_on_a_card() {
    let mut session = Scenario::working("go");
    let key = session.model_runs("install");
    for domain in ["*", "*.org", "", "a.org\nb.org"] {
        session.proxy_holds(&key, domain);
    }
    assert_eq!(session.cards(), 0);
}

#[test]
fn a_planning_command_gets_no_card_and_no_grant_even_once_plan_mode_is_off() {
    let mut session = Scenario::planning("look");
    session.facts.grants = vec![Grant::new(GrantKind::CommandDomain, ANY_DOMAIN)];
    let key = session.model_runs("install");
    session.set_plan_mode(false);
    session.proxy_holds(&key, "a.org");

    assert!(matches!(session.connection(&key, "a.org"), Refused(_)));
    assert!(
        session
            .network()
            .domains(&key, &session.facts.grants)
            .is_empty()
    );
    assert_eq!(session.cards(), 0);
}

#[test]
fn the_card_goes_with_its_command() {
    let endings: [fn(&mut Scenario); 5] = [
        |session| session.tool_returns(""),
        Scenario::stop,
        Scenario::restart_host,
        |session| session.set_plan_mode(true),
        |session| *session = session.fork(),
    ];
    for end in endings {
        let (mut session, _) = held();
        let id = session.ask().id().to_owned();
        end(&mut session);
        let late = session.settle_card(&id, Verdict::AllowAlways, "");
        assert_eq!(late.refusal.unwrap().reason(), Reason::AlreadySettled);
    }
}

#[test]
fn a_restart_interrupts_the_run_of_a_command_that_had_a_card() {
    let (mut session, _) = held();
    session.restart_host();
    assert_eq!(session.status(), SessionStatus::Paused);
    assert!(effects(&session.state).is_empty() && session.was_just_told("Outcome unknown"));
}

#[test]
fn a_jobs_card_holds_no_run_and_lasts_until_the_job_ends() {
    let (mut session, job) = held();
    session.tool_ends(ToolOutcome::Backgrounded, "Started.");
    session.model_says("Done.");
    assert_eq!((session.state.shared().run, session.cards()), (0, 1));

    // The plan has ended since the card was opened.
    let late = session.settle(Verdict::AllowForPlan, "");
    assert_eq!(late.refusal.unwrap().reason(), Reason::Invalid);

    session.accept(Action::EndJob(EndJob { job_id: job }));
    assert_eq!(session.cards(), 0);
}

#[test]
fn allowing_a_domain_for_the_plan_closes_another_commands_card_for_it() {
    let (mut session, job) = held();
    session.tool_ends(ToolOutcome::Backgrounded, "Started.");
    let key = session.model_runs("install more");
    session.proxy_holds(&key, "a.org");
    assert_eq!(session.cards(), 2);

    session.settle(Verdict::AllowForPlan, "");
    assert!(session.cards() == 0 && !session.network().has_card(&job));
}

#[test]
fn a_subagents_job_has_a_card_that_ends_with_the_subagent() {
    let mut session = Scenario::working("go");
    session.model_replies(vec![call("Agent", json!({"prompt": "serve"}))]);
    let job = session.model_starts_job();
    session.proxy_holds(&job, "a.org");
    assert!(!session.ask().subagent_key.is_empty());

    session.model_says("It is up.");
    assert_eq!(session.cards(), 0);
    assert!(matches!(session.connection(&job, "a.org"), Refused(_)));
}

#[test]
fn only_a_card_about_a_domain_can_be_allowed_for_the_plan() {
    let mut session = Scenario::carrying_out(json!({}));
    session.model_calls(
        "Bash",
        json!({"command": "id", "access": "full", "reason": "r"}),
    );
    let receipt = session.settle(Verdict::AllowForPlan, "");
    assert_eq!(receipt.refusal.unwrap().reason(), Reason::Invalid);
    assert_eq!(session.cards(), 1);
}

#[test]
fn web_fetch_can_be_allowed_for_the_plan_but_its_always_is_not_for_commands() {
    for (verdict, for_commands) in [
        (Verdict::AllowForPlan, Allowed),
        (Verdict::AllowAlways, NeedsCard),
    ] {
        let mut session = Scenario::carrying_out(json!({}));
        session.model_calls("WebFetch", json!({}));
        let (key, _) = session.running_tool().unwrap();
        let context = session
            .state
            .policy_context(&key, session.facts.sandbox, Vec::new());
        let need = Need::Contact {
            url: "https://a.org/",
            domain: "a.org",
        };
        let policy::Decision::Ask(approval) = authorize(&context, need) else {
            panic!("it should ask");
        };
        session.happen(Input::ToolAsked { key, approval });
        session.settle(verdict, "");
        session.tool_returns("page");

        let key = session.model_runs("install");
        assert_eq!(session.connection(&key, "a.org"), for_commands);
    }
}
