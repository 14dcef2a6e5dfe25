//! What an approval grants, when that ends, and what the model and the report are told of it.

use countersign_session::ConnectionStatus::{Allowed, NeedsCard, Refused};
use countersign_session::{Input, Summary};
use protocol::command::Action;
use protocol::send_message::Answers;
use protocol::*;
use serde_json::{Value, json};

use crate::scenario::{Scenario, call, consent, message};

const LISTED: &str = "docker compose up";

fn terms() -> Value {
    json!({"uses": {"domains": ["a.org", "*.b.org"], "ports": [5432], "commands": [LISTED]}})
}

/// The user has granted all that the plan uses.
fn granted() -> Scenario {
    let mut session = Scenario::proposing(terms());
    session.approve(&[LISTED]);
    session
}

/// Returns the access with which a command starts unasked, and then ends or denies it.
fn unasked_access(session: &mut Scenario, command: &str) -> Option<Access> {
    session.model_calls("Bash", json!({"command": command}));
    let access = session.tool_run().map(|run| run.access);
    if access.is_some() {
        session.tool_returns("");
    } else {
        session.settle(Verdict::Deny, "");
    }
    access
}

/// Says whether the domain, the port and the command each work with no card.
fn what_works(session: &mut Scenario) -> [bool; 3] {
    let key = session.model_runs("fetch");
    let reaches_domain = session.connection(&key, "a.org") == Allowed;
    let reaches_port = session.network().ports() == [5432];
    session.tool_returns("");
    let is_unconfined = unasked_access(session, LISTED) == Some(Access::Unconfined);
    [reaches_domain, reaches_port, is_unconfined]
}

fn continue_plan(session: &mut Scenario, end: bool) {
    session.accept(Action::ContinuePlan(ContinuePlan {
        end,
        ..Default::default()
    }));
}

#[test]
fn an_approval_grants_what_is_listed_and_none_of_its_neighbours() {
    let mut session = granted();
    assert_eq!(what_works(&mut session), [true; 3]);

    let key = session.model_runs("fetch");
    assert_eq!(session.connection(&key, "x.y.b.org"), Allowed);
    for neighbour in ["www.a.org", "xa.org", "a.org.test", "b.org", "xb.org"] {
        assert_eq!(session.connection(&key, neighbour), NeedsCard);
    }
    assert_eq!(session.network().domains(&key, &[]), ["a.org", "*.b.org"]);
    session.tool_returns("");

    for neighbour in [
        "docker compose up; id",
        "docker compose",
        "\u{a0}docker compose up",
    ] {
        let access = unasked_access(&mut session, neighbour);
        assert_eq!(access, Some(Access::Workspace));
    }
}

#[test]
fn an_app_that_cannot_show_access_grants_none_and_the_model_is_told() {
    let mut session = Scenario::proposing(terms());
    session.decide(Decision::Execute, "");
    assert!(session.was_just_told("NOT granted") && !session.was_just_told("without asking"));
    assert_eq!(what_works(&mut session), [false; 3]);
}

#[test]
fn the_api_and_a_typed_ok_grant_domains_and_ports_but_no_command() {
    let mut from_api = Scenario::proposing(terms());
    from_api.facts.is_from_api = true;
    from_api.decide(Decision::Execute, "");

    let mut typed = Scenario::proposing(terms());
    typed.accept(Action::Send(SendMessage {
        answers: Some(Answers::PlanId(typed.plan_id())),
        review: Some(Review {
            consent: Some(consent(&[])),
            ..Default::default()
        }),
        ..message("ok")
    }));

    for mut session in [from_api, typed] {
        assert!(session.was_just_told("- a.org\n- *.b.org\n- 127.0.0.1:5432\n\nThese are NOT"));
        assert_eq!(what_works(&mut session), [true, true, false]);
    }
}

#[test]
fn a_tick_grants_only_a_command_that_the_plan_lists() {
    let mut session = Scenario::proposing(terms());
    session.approve(&["id"]);
    assert_eq!(unasked_access(&mut session, "id"), Some(Access::Workspace));
}

#[test]
fn a_port_that_has_become_the_hosts_own_is_not_granted() {
    let mut session = Scenario::proposing(terms());
    session.facts.own_ports = vec![5432];
    session.approve(&[LISTED]);
    assert!(session.was_just_told("closed:\n- 127.0.0.1:5432"));
    assert_eq!(what_works(&mut session), [true, false, true]);
}

#[test]
fn a_listed_check_with_no_tick_asks_and_then_runs_unconfined() {
    let mut terms = terms();
    terms["checks"] = json!([LISTED]);
    let mut session = Scenario::carrying_out(terms);
    session.model_says("Done.");
    assert_eq!(session.card().access(), Access::Unconfined);

    session.settle(Verdict::AllowOnce, "");
    assert_eq!(session.tool_run().unwrap().access, Access::Unconfined);
    session.tool_returns("");
    assert_eq!(session.report().access.unwrap().unconfined, [LISTED]);
}

#[test]
fn a_ticked_command_needs_no_card_under_ask_or_from_a_subagent() {
    let mut session = granted();
    session.set_permissions(Permissions::Ask);
    session.model_replies(vec![call("Agent", json!({"prompt": "start it"}))]);
    assert_eq!(
        unasked_access(&mut session, LISTED),
        Some(Access::Unconfined)
    );
    assert_eq!(unasked_access(&mut session, "ls"), None);
}

#[test]
fn access_ends_with_the_report_also_for_a_job() {
    let mut session = granted();
    let job = session.model_starts_job();
    session.model_says("Done.");
    assert_eq!(session.connection(&job, "a.org"), NeedsCard);

    session.queue("something else");
    assert!(session.was_just_told("granted has ended"));
    assert_eq!(what_works(&mut session), [false; 3]);
}

#[test]
fn reopening_a_step_brings_back_no_access_but_the_users_continue_does() {
    let mut session = granted();
    session.model_says("Done.");
    session.queue("something else");
    session.model_calls("TaskUpdate", json!({"id": 1, "status": "in_progress"}));
    assert!(session.contract().is_in_force);
    assert_eq!(what_works(&mut session), [false; 3]);

    session.stop();
    continue_plan(&mut session, false);
    assert!(session.was_just_told("without asking"));
    assert_eq!(what_works(&mut session), [true; 3]);
}

#[test]
fn continuing_at_once_does_not_say_that_the_access_has_ended() {
    let mut session = granted();
    session.model_says("Done.");
    continue_plan(&mut session, false);
    assert!(!session.was_just_told("has ended"));
}

#[test]
fn access_outlasts_stop_and_a_restart_but_not_the_end_of_the_plan() {
    let mut session = granted();
    session.stop();
    session.restart_host();
    session.queue("go on");
    assert_eq!(what_works(&mut session), [true; 3]);

    session.stop();
    continue_plan(&mut session, true);
    session.queue("go on");
    assert_eq!(what_works(&mut session), [false; 3]);
}

#[test]
fn plan_mode_suspends_access_and_the_next_approval_ends_it() {
    let mut session = granted();
    let job = session.model_starts_job();
    session.set_plan_mode(true);
    assert!(matches!(session.connection(&job, "a.org"), Refused(_)));
    assert!(session.network().ports().is_empty());
    session.set_plan_mode(false);
    assert_eq!(session.connection(&job, "a.org"), Allowed);

    session.stop();
    session.set_plan_mode(true);
    session.queue("plan anew");
    assert_eq!(unasked_access(&mut session, LISTED), Some(Access::ReadOnly));
    session.model_submits_plan("1. Other");
    session.approve(&[LISTED]);
    assert_eq!(what_works(&mut session), [false; 3]);
}

#[test]
fn neither_a_rewind_nor_a_fork_has_the_plans_access() {
    let mut session = granted();
    session.stop();
    let mut fork = session.fork();
    session.queue("go on");
    session.model_says("Going.");
    session.rewind_last_turn();

    for session in [&mut session, &mut fork] {
        session.queue("again");
        assert!(session.contract().is_in_force && session.was_just_told("granted has ended"));
        assert_eq!(what_works(session), [false; 3]);
    }
}

#[test]
fn a_compaction_keeps_the_access_and_says_what_it_is() {
    let mut session = granted();
    let job = session.model_starts_job();
    session.model_calls("TaskUpdate", json!({"id": 1, "status": "completed"}));
    session.model_says("One step is done.");
    session.queue("/compact");
    session.happen(Input::Summarised {
        request: session.request(),
        summary: Summary::default(),
    });

    assert!(session.history()[0].contains("- outside the sandbox: docker compose up"));
    assert_eq!(session.connection(&job, "a.org"), Allowed);
}

#[test]
fn the_report_has_each_server_once_and_as_reached_if_it_ever_was() {
    let reached = Contact::with_domain("a.org", 443);
    let refused = |domain: &str| Contact {
        is_refused: true,
        ..Contact::with_domain(domain, 443)
    };
    let mut session = granted();
    for (contact, is_news) in [
        (refused("a.org"), true),
        (refused("c.org"), true),
        (reached.clone(), true),
        (reached.clone(), false),
        (refused("a.org"), false),
        (refused("All is well"), false),
        (Contact::with_host_port(5432), true),
    ] {
        assert_eq!(session.network().is_news(&contact), is_news);
        let logged = session.log.len();
        session.happen(Input::Contacted(contact));
        assert_eq!(session.log.len() > logged, is_news);
    }
    session.model_says("Done.");

    assert_eq!(
        session.report().access.unwrap().contacts,
        [reached, refused("c.org"), Contact::with_host_port(5432)]
    );
    assert!(!session.network().is_news(&refused("d.org")));
}

#[test]
fn the_record_stops_growing_and_says_so() {
    let mut session = granted();
    for port in 1..=201 {
        session.happen(Input::Contacted(Contact::with_domain("a.org", port)));
    }
    let record = session.contract().access.unwrap();
    assert!(record.contacts.len() == 200 && record.has_more_contacts);
    assert!(!session.network().is_news(&Contact::with_host_port(1)));
}
