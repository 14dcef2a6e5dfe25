//! Checks what goes with a decision on a plan's access, and what the cards say of that access.

use countersign_client::access::{AccessSummary, Coverage, UsesText, toggle_tick};
use countersign_client::composer::{Gesture, compose};
use countersign_client::{Body, Client, PlanCard, Waiver, review};
use protocol::ask::About;
use protocol::command::Action;
use protocol::event::Kind;
use protocol::{
    AccessRecord, Approval, Ask, CallDeferred, Check, CheckOutcome, Contact, Contract, DecidePlan,
    GatewayMarker, HeldConnection, Plan, PlanDraft, PlanStatus, Reason, Rehearsal,
    RehearsalOutcome, Rehearsed, Report, Review, ReviewDraft, SessionState, Terms, ToolCall, Uses,
    WaiveCheck, Warned,
};

use crate::host::{marker, receive_event, receive_receipt, running, submit, watching};

const START: &str = "docker compose up -d";
const STOP: &str = "docker compose down";

fn uses() -> Uses {
    Uses {
        domains: vec!["*.example.org".into()],
        ports: vec![5432],
        commands: vec![START.into(), STOP.into()],
    }
}

fn plan() -> Plan {
    Plan {
        marker: marker(PlanStatus::Pending),
        revision: 1,
        markdown: "1. Fix it".into(),
        checks: vec!["make test".into()],
        uses: Some(uses()),
        ..Plan::default()
    }
}

fn reviewing(plan: Plan) -> Client {
    watching(SessionState {
        plan: Some(plan),
        ..SessionState::default()
    })
}

fn card_of(plan: Plan) -> PlanCard {
    reviewing(plan).screen().open_plan.unwrap()
}

fn draft_with_a_tick() -> ReviewDraft {
    let mut draft = review::for_card(ReviewDraft::default(), &card_of(plan()));
    toggle_tick(&mut draft.ticked, START);
    draft
}

/// Decides the draft's plan, and returns what goes with the decision.
fn decide(draft: &mut ReviewDraft) -> Review {
    let mut action = Action::DecidePlan(DecidePlan {
        plan_id: draft.plan_id.clone(),
        ..DecidePlan::default()
    });
    review::attach(draft, &mut action);
    action.review().cloned().unwrap()
}

fn edit_uses(draft: &mut ReviewDraft, change: impl FnOnce(&mut Uses)) {
    let mut terms = review::agreed(draft);
    change(terms.uses.as_mut().unwrap());
    review::edit(draft, terms);
}

#[test]
fn a_decision_has_a_consent_even_if_nothing_is_ticked() {
    let mut draft = review::for_card(ReviewDraft::default(), &card_of(plan()));
    assert!(decide(&mut draft).consent.unwrap().commands.is_empty());
}

#[test]
fn a_tick_goes_with_a_typed_ok_and_is_no_edit() {
    let mut draft = draft_with_a_tick();
    assert!(!review::is_edited(&draft));
    assert_eq!(review::review(&draft), None);

    let screen = reviewing(plan()).screen();
    let mut action = compose("ok", Vec::new(), Gesture::Queue, &screen).unwrap();
    review::attach(&mut draft, &mut action);
    let sent = action.review().cloned().unwrap();
    assert_eq!(sent.consent.unwrap().commands, [START]);
    assert_eq!(sent.edited, None);
}

#[test]
fn a_tick_does_not_carry_over_to_another_revision() {
    let next = Plan {
        marker: Some(GatewayMarker::new("q", PlanStatus::Pending)),
        revision: 2,
        ..plan()
    };
    let mut draft = review::for_card(draft_with_a_tick(), &card_of(next));
    assert!(decide(&mut draft).consent.unwrap().commands.is_empty());
}

#[test]
fn an_edited_command_loses_its_tick_and_its_neighbour_keeps_its_own() {
    let mut draft = draft_with_a_tick();
    toggle_tick(&mut draft.ticked, STOP);
    edit_uses(&mut draft, |uses| uses.commands[0].push_str(" db"));
    edit_uses(&mut draft, |uses| uses.commands[0] = START.into());
    assert_eq!(decide(&mut draft).consent.unwrap().commands, [STOP]);
}

#[test]
fn a_refused_decision_gives_back_its_edits_and_its_ticks() {
    let mut draft = draft_with_a_tick();
    edit_uses(&mut draft, |uses| uses.domains.push("*".into()));
    let first = decide(&mut draft);

    let mut draft = review::for_card(draft, &card_of(plan()));
    assert_eq!(decide(&mut draft), first);
}

#[test]
fn removing_all_access_is_sent_as_an_empty_list() {
    let mut draft = draft_with_a_tick();
    edit_uses(&mut draft, |uses| *uses = Uses::default());
    let sent = decide(&mut draft);
    assert_eq!(sent.edited.unwrap().uses, Some(Uses::default()));
    assert!(sent.consent.unwrap().commands.is_empty());
}

#[test]
fn a_draft_of_the_last_release_leaves_the_plans_access_alone() {
    let read = Terms {
        uses: None,
        ..plan().terms()
    };
    let stored = ReviewDraft {
        plan_id: "p".into(),
        revision: 1,
        read: Some(read.clone()),
        ..ReviewDraft::default()
    };
    let card = card_of(plan());
    assert!(!review::is_edited(&review::for_card(stored.clone(), &card)));

    let own_version = Terms {
        markdown: "1. Fix it well".into(),
        ..read
    };
    let with_edits = ReviewDraft {
        edited: Some(own_version.clone()),
        ..stored.clone()
    };
    let sent = decide(&mut review::for_card(with_edits, &card));
    assert_eq!(sent.edited.unwrap().uses, Some(uses()));

    let mut restored = review::for_card(stored, &card);
    review::edit(&mut restored, own_version);
    assert_eq!(review::shown(&restored).uses, Some(uses()));
}

#[test]
fn the_editor_reads_ports_among_the_domains_and_keeps_what_was_typed() {
    let typed = UsesText {
        servers: "localhost:80\n\n example.org \n127.0.0.1:81\n82\n127.0.0.1:x\n".into(),
        commands: "\nmake ".into(),
    };
    let read = typed.to_uses();
    assert_eq!(read.ports, [80, 81, 82]);
    assert_eq!(read.domains, ["example.org", "127.0.0.1:x"]);
    assert_eq!(read.commands, ["make"]);

    assert_eq!(typed.clone().showing(&read), typed);
    assert_eq!(
        typed.showing(&uses()).servers,
        "*.example.org\n127.0.0.1:5432"
    );
}

#[test]
fn a_rehearsal_changes_the_card_and_adds_no_row() {
    let rehearsal = |outcome: RehearsalOutcome| Rehearsal {
        command: "make test".into(),
        outcome: outcome.into(),
    };
    let mut client = reviewing(Plan {
        rehearsals: vec![rehearsal(RehearsalOutcome::Pending)],
        ..plan()
    });
    let rehearsed = Rehearsed {
        plan_id: "p".into(),
        rehearsal: Some(rehearsal(RehearsalOutcome::Failed)),
    };
    receive_event(&mut client, 11, Some(Kind::Rehearsed(rehearsed)));

    let rows = client.screen().rows;
    assert_eq!(rows.len(), 1);
    let Body::Plan(card) = &rows[0].body else {
        panic!("no card")
    };
    let outcome_of = |command| review::rehearsal_of(&card.rehearsals, command);
    assert_eq!(outcome_of("make test"), Some(RehearsalOutcome::Failed));
    assert_eq!(outcome_of("make lint"), Some(RehearsalOutcome::NotTried));
}

#[test]
fn of_the_events_about_an_outside_agent_only_a_warning_is_a_row() {
    let deferred = Kind::CallDeferred(CallDeferred::default());
    let mut client = watching(running());
    receive_event(&mut client, 11, Some(deferred));
    receive_event(
        &mut client,
        12,
        Some(Kind::PlanDrafted(PlanDraft::default())),
    );
    receive_event(&mut client, 13, Some(Kind::Warned(Warned::default())));

    let rows = client.screen().rows;
    assert_eq!(rows.len(), 1);
    assert!(matches!(rows[0].body, Body::Warning(_)));
}

#[test]
fn a_command_keeps_its_row_while_its_connection_waits() {
    let call = ToolCall {
        key: "k".into(),
        ..ToolCall::default()
    };
    let approval = Approval {
        connection: Some(HeldConnection::default()),
        ..Approval::default()
    };
    let ask = Ask {
        marker: Some(GatewayMarker::new("a", PlanStatus::Pending)),
        call: Some(call.clone()),
        about: Some(About::Approval(approval)),
        ..Ask::default()
    };
    let mut client = watching(running());
    receive_event(&mut client, 11, Some(Kind::ToolStarted(call)));
    receive_event(&mut client, 12, Some(Kind::Asked(ask)));

    let rows = client.screen().rows;
    assert!(matches!(&rows[0].body, Body::Tools(tools) if tools[0].finished.is_none()));
    assert!(matches!(rows[1].body, Body::Ask(_)));
}

#[test]
fn a_waiver_is_offered_then_travels_and_then_shows_in_the_logged_report() {
    let contract = |outcome: CheckOutcome| Contract {
        plan_id: "p".into(),
        checks: vec![Check {
            command: "make test".into(),
            outcome: outcome.into(),
            ..Check::default()
        }],
        ..Contract::default()
    };
    let report = Report {
        plan: Some(plan()),
        checks: contract(CheckOutcome::Failed).checks,
        ..Report::default()
    };
    let mut client = watching(SessionState {
        contract: Some(contract(CheckOutcome::Failed)),
        ..SessionState::default()
    });
    receive_event(&mut client, 11, Some(Kind::Reported(report)));
    let waiver = |client: &Client| client.screen().waiver("p", "make test");
    assert_eq!(waiver(&client), Waiver::Offered);
    assert_eq!(
        client.screen().waiver("older", "make test"),
        Waiver::Unavailable
    );

    let waive = Action::WaiveCheck(WaiveCheck {
        command: "make test".into(),
    });
    submit(&mut client, "first", waive.clone());
    assert_eq!(waiver(&client), Waiver::Sending);
    receive_receipt(&mut client, "first", Some(Reason::Storage), None);
    assert_eq!(waiver(&client), Waiver::Offered);

    submit(&mut client, "second", waive);
    let waived = contract(CheckOutcome::Waived);
    receive_event(&mut client, 12, Some(Kind::ContractSet(waived)));
    assert_eq!(waiver(&client), Waiver::Unavailable);
    let rows = client.screen().rows;
    assert!(matches!(&rows[0].body, Body::Report(report) if report.checks[0].is_waived()));
}

fn granted() -> AccessRecord {
    AccessRecord {
        granted: Some(uses()),
        ..AccessRecord::default()
    }
}

#[test]
fn a_report_tells_what_was_contacted_from_what_was_refused_or_not_needed() {
    let refused = Contact {
        is_refused: true,
        ..Contact::with_domain("example.com", 8443)
    };
    let record = AccessRecord {
        contacts: vec![
            Contact::with_domain("a.example.org", 80),
            Contact::with_domain("a.example.org", 443),
            refused,
        ],
        unconfined: vec!["docker compose u…".into()],
        ..granted()
    };
    let summary = AccessSummary::of(&record, Coverage::All).unwrap();
    assert_eq!(summary.contacted, ["a.example.org"]);
    assert_eq!(summary.refused, ["example.com:8443"]);
    assert_eq!(summary.unused, ["127.0.0.1:5432", STOP]);
    assert!(summary.is_incomplete);
}

#[test]
fn a_report_claims_that_nothing_was_contacted_only_if_the_host_saw_everything() {
    assert_eq!(
        AccessSummary::of(&AccessRecord::default(), Coverage::All),
        None
    );

    let cut_short = AccessRecord {
        has_more_contacts: true,
        ..granted()
    };
    let unconfined_agent = AccessRecord {
        has_unconfined_agent: true,
        ..granted()
    };
    for (record, coverage, is_incomplete, unused) in [
        (unconfined_agent, Coverage::All, true, 0),
        (granted(), Coverage::All, false, 4),
        (granted(), Coverage::DomainsOnly, true, 3),
        (granted(), Coverage::Partial, true, 0),
        (cut_short, Coverage::All, true, 2),
    ] {
        let summary = AccessSummary::of(&record, coverage).unwrap();
        assert_eq!(summary.is_incomplete, is_incomplete, "{coverage:?}");
        assert_eq!(summary.unused.len(), unused, "{coverage:?}");
    }
}
