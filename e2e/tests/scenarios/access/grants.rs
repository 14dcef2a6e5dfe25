//! What approving a plan grants: each grant works with no card, gives nothing next to it, belongs
//! to one session, and ends with the plan.

use countersign_e2e::Internet;
use protocol::client_message::Body as Request;
use protocol::command::Action;
use protocol::{Command, Consent, DecidePlan, Decision, Review};
use serde_json::{Value, json};

use super::{
    OTHER, PACKAGES, UNCONFINED, assert_has, assert_lacks, curl, curl_by_tunnel, finishing, hello,
    job, of_checks, web_fetch,
};
use crate::gateway::Device;
use crate::trust::test_bed::{TWO_STEPS, TestBed, WAIT, call, orders, run};

fn set_status(step: usize, status: &str) -> Value {
    call("TaskUpdate", json!({"id": step, "status": status}))
}

#[tokio::test]
async fn a_listed_domain_needs_no_card_and_the_report_says_what_was_contacted() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let uses = json!({"domains": [PACKAGES, "a.example.com", "third.example.org"]});
    let terms = json!({"uses": uses, "checks": [curl("packages.example.org/check")]});
    let work = [
        run(&curl("packages.example.org/plain")),
        run(&curl_by_tunnel("PACKAGES.example.org/tunnel")),
        web_fetch("a.example.com./page"),
    ];

    let id = bed.start_plan(terms, &work).await;
    let session = bed.finish(&id).await;

    assert_eq!(bed.results()[0], hello(PACKAGES));
    assert_eq!(
        internet.visits(),
        [
            "packages.example.org/plain",
            "PACKAGES.example.org/tunnel",
            "a.example.com./page",
            "packages.example.org/check"
        ]
    );
    assert_eq!(session["report"]["complete"], true);
    assert_eq!(
        session["report"]["access"]["granted"]["domains"],
        uses["domains"]
    );
    assert_eq!(
        session["report"]["access"]["contacted"],
        json!([
            {"domain": PACKAGES, "port": 80},
            {"domain": "a.example.com", "port": 80},
        ])
    );
}

#[tokio::test]
async fn the_neighbours_of_a_domain_and_of_a_wildcard_ask() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let listed = ["a.example.com", "b.a.example.com"];
    let neighbours = [
        "www.packages.example.org",
        OTHER,
        "example.com",
        "badexample.com",
        Internet::PUBLIC_ADDRESS,
    ];
    let work: Vec<Value> = listed
        .iter()
        .chain(&neighbours)
        .map(|domain| run(&curl(domain)))
        .collect();

    let terms = json!({"uses": {"domains": [PACKAGES, "*.example.com"]}});
    let id = bed.start_plan(terms, &work).await;
    for neighbour in neighbours {
        bed.until_held(&id, neighbour).await;
        bed.deny(&id).await;
    }
    let session = bed.finish(&id).await;

    assert_eq!(internet.visits(), ["a.example.com/", "b.a.example.com/"]);
    let refused = session["report"]["access"]["refused"].as_array().unwrap();
    let refused: Vec<&Value> = refused.iter().map(|contact| &contact["domain"]).collect();
    assert_eq!(refused, neighbours);
}

#[tokio::test]
async fn a_plans_domains_are_not_another_sessions_and_end_with_the_plan() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let terms = json!({"uses": {"domains": [PACKAGES, "*.example.com"]}});
    let id = bed.start_plan(terms, &[run(WAIT)]).await;
    bed.until_started().await;

    let other = bed.open().await;
    bed.assert_asks_for(&other, PACKAGES).await;
    bed.assert_asks_for(&other, "a.example.com").await;

    bed.release();
    bed.finish(&id).await;
    bed.assert_asks_for(&id, PACKAGES).await;
    bed.assert_asks_for(&id, "a.example.com").await;

    // Nor does the session's next plan inherit them.
    let next_plan = json!({"plan": TWO_STEPS});
    bed.approve(&id, next_plan, &[run(&curl(PACKAGES))]).await;
    bed.until_held(&id, PACKAGES).await;
    assert_eq!(internet.visits(), [""; 0]);
}

#[tokio::test]
async fn web_fetch_asks_for_a_neighbour_in_another_session_and_after_the_plan() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let terms = json!({"uses": {"domains": [PACKAGES]}});
    let work = [web_fetch(PACKAGES), web_fetch("www.packages.example.org")];
    let id = bed.start_plan(terms, &work).await;
    bed.until_card(&id, "tool", "WebFetch").await;

    let again = orders(&[web_fetch("packages.example.org/never")]);
    let other = bed.start_session(&again).await;
    bed.until_card(&other, "tool", "WebFetch").await;

    bed.deny(&id).await;
    bed.finish(&id).await;
    bed.prompt(&id, &again).await;
    bed.until_card(&id, "tool", "WebFetch").await;
    assert_eq!(internet.visits(), ["packages.example.org/"]);
}

#[tokio::test]
async fn a_listed_port_is_reached_by_that_plan_alone_and_its_neighbour_is_not() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    internet.listen("127.0.0.1:5432").await;
    internet.listen("127.0.0.1:5433").await;
    let bed = TestBed::with("true").await;
    let terms = json!({"uses": {"ports": [5432]}, "checks": [curl("127.0.0.1:5432/check")]});
    let work = [
        run(&curl("127.0.0.1:5432/command")),
        run(&curl("127.0.0.1:5433/never")),
        run(WAIT),
    ];
    let id = bed.start_plan(terms, &work).await;
    bed.until_started().await;

    let attempt = [run(&curl("127.0.0.1:5432/never"))];
    let other = bed.open().await;
    bed.turn(&other, &attempt).await;

    bed.release();
    let session = bed.finish(&id).await;
    assert_eq!(of_checks(&session, "outcome"), json!(["passed"]));
    assert_eq!(
        session["report"]["access"]["contacted"],
        json!([{"domain": "127.0.0.1", "port": 5432}])
    );

    bed.turn(&id, &attempt).await;
    assert_eq!(
        internet.visits(),
        ["127.0.0.1:5432/command", "127.0.0.1:5432/check"]
    );
}

#[tokio::test]
async fn a_listed_port_refuses_connections_until_the_host_has_a_server_there() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let connect = "bash -c ': > /dev/tcp/127.0.0.1/5432' 2> /dev/null";
    let script = format!(
        "{connect} || echo Closed.; touch .git/started; until {connect}; do sleep 0.02; done; {}",
        curl("127.0.0.1:5432")
    );
    let terms = json!({"uses": {"ports": [5432]}});
    let id = bed.start_plan(terms, &[run(&script)]).await;
    bed.until_started().await;

    internet.listen("127.0.0.1:5432").await;

    bed.finish(&id).await;
    assert_eq!(bed.results()[0], "Closed.\nHello from 127.0.0.1:5432");
}

#[tokio::test]
async fn a_job_that_outlives_the_plan_loses_its_open_connections_and_has_to_ask() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    internet.listen("127.0.0.1:5432").await;
    let bed = TestBed::with("true").await;
    let script = [
        curl("packages.example.org/endless &"),
        curl_by_tunnel("packages.example.org/endless &"),
        curl("127.0.0.1:5432/endless &"),
        "wait".to_owned(),
        curl("127.0.0.1:5432/never"),
        curl("packages.example.org/never"),
    ];
    let terms = json!({"uses": {"domains": [PACKAGES], "ports": [5432]}});
    let work = [job(&script.join("\n")), run(WAIT)];
    let id = bed.start_plan(terms, &work).await;
    internet.until_downloads(3).await;
    bed.until_started().await;

    bed.release();

    internet.until_downloads(0).await;
    let card = bed.until_held(&id, PACKAGES).await;
    assert_eq!(card["forPlan"], Value::Null);
    bed.deny(&id).await;
    bed.until(&id, "/jobs", json!([])).await;
    assert_lacks(&internet.visits().concat(), "never");
}

#[tokio::test]
async fn an_unfinished_plan_keeps_its_grants_until_it_is_ended_or_plan_mode_comes_on() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let endings = [("plan.continue", "end"), ("session.setPlanMode", "enabled")];
    for (ending, flag) in endings {
        let bed = TestBed::with("true").await;
        let script = format!("{WAIT}; {}", curl("packages.example.org/endless"));
        let work = [job(&script), set_status(1, "completed")];
        let terms = json!({"plan": TWO_STEPS, "uses": {"domains": [PACKAGES]}});
        let id = bed.open().await;
        bed.approve(&id, terms, &work).await;
        bed.until_started().await;
        bed.finish(&id).await;

        bed.release();
        internet.until_downloads(1).await;

        bed.call(ending, json!({"sessionId": id, flag: true})).await;
        internet.until_downloads(0).await;
    }
}

#[tokio::test]
async fn reopening_a_step_does_not_bring_a_finished_plans_grants_back() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let id = bed
        .start_plan(json!({"uses": {"domains": [PACKAGES]}}), &[])
        .await;
    bed.finish(&id).await;

    let work = [set_status(2, "in_progress"), run(&curl(PACKAGES))];
    bed.prompt(&id, &orders(&work)).await;

    bed.until_held(&id, PACKAGES).await;
    assert_eq!(internet.visits(), [""; 0]);
}

#[tokio::test]
async fn a_fork_of_an_unfinished_plan_has_none_of_its_grants() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let id = bed.open().await;
    let terms = json!({"plan": TWO_STEPS, "uses": {"domains": [PACKAGES]}});
    bed.approve(&id, terms, &[set_status(1, "completed")]).await;
    bed.finish(&id).await;

    let fork = bed.call("session.fork", json!({"sessionId": id})).await;

    bed.assert_asks_for(fork["sessionId"].as_str().unwrap(), PACKAGES)
        .await;
    bed.turn(&id, &[run(&curl(PACKAGES))]).await;
    assert_eq!(internet.visits(), ["packages.example.org/"]);
}

#[tokio::test]
async fn a_subagent_has_the_plans_domains_and_asks_for_others() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let task = orders(&[run(&curl(PACKAGES)), run(&curl(OTHER))]);
    let work = [call("Agent", json!({"prompt": task}))];
    let terms = json!({"uses": {"domains": [PACKAGES]}});
    let id = bed.start_plan(terms, &work).await;

    bed.until_held(&id, OTHER).await;
    bed.allow(&id).await;

    let session = bed.finish(&id).await;
    assert_eq!(session["report"]["access"]["contacted"][1]["domain"], OTHER);
    assert_eq!(
        internet.visits(),
        ["packages.example.org/", "other.example.org/"]
    );
}

#[tokio::test]
async fn under_landlock_a_plan_reaches_its_domain_and_its_port_and_no_neighbour() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    internet.listen("127.0.0.1:5432").await;
    internet.listen("127.0.0.1:5433").await;
    let mut bed = TestBed::with("true").await;
    bed.configure("[sandbox]\nuse = 'landlock'");
    bed.host.restart().await;
    let script = [
        curl(PACKAGES),
        curl("127.0.0.1:5432"),
        curl("127.0.0.1:5433"),
        curl("packages.example.org/never --noproxy '*'"),
        curl(OTHER),
    ];
    let work = [run(&script.join("; "))];
    let terms = json!({"uses": {"domains": [PACKAGES], "ports": [5432]}});
    let id = bed.start_plan(terms, &work).await;

    // Under Landlock every command asks.
    bed.until_card(&id, "access", "workspace").await;
    bed.allow(&id).await;
    bed.until_held(&id, OTHER).await;
    bed.deny(&id).await;
    bed.finish(&id).await;

    bed.prompt(&id, &orders(&work)).await;
    bed.until_card(&id, "access", "workspace").await;
    bed.allow(&id).await;
    bed.finish(&id).await;
    assert_eq!(
        internet.visits(),
        ["packages.example.org/", "127.0.0.1:5432/"]
    );
}

#[tokio::test]
async fn a_plans_grants_outlive_the_host() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    internet.listen("127.0.0.1:5432").await;
    let mut bed = TestBed::with("true").await;
    let uses = json!({"domains": [PACKAGES], "ports": [5432], "commands": [UNCONFINED]});
    let work = [
        run(WAIT),
        run(&curl(PACKAGES)),
        run(&curl("127.0.0.1:5432")),
        run(UNCONFINED),
    ];
    let id = bed.propose(json!({"uses": uses})).await;
    bed.launch_with_uses(&id, uses, &work).await;
    bed.until_started().await;

    bed.host.restart().await;
    bed.call("session.resume", json!({"sessionId": id})).await;
    bed.finish(&id).await;

    assert_eq!(
        internet.visits(),
        ["packages.example.org/", "127.0.0.1:5432/"]
    );
    assert_eq!(bed.unconfined_runs(), 1);
}

#[tokio::test]
async fn a_ticked_command_runs_outside_the_sandbox_for_that_line_and_that_plan_alone() {
    let bed = TestBed::with("true").await;
    let uses = json!({"commands": [UNCONFINED]});
    let neighbour = format!("{UNCONFINED}; true");
    let with_full_access = |command: &str| {
        let arguments = json!({"command": command, "access": "full", "reason": "It has to."});
        call("Bash", arguments)
    };
    let work = [
        run(UNCONFINED),
        run(&neighbour),
        with_full_access(&neighbour),
    ];
    let id = bed
        .propose(json!({"uses": uses, "checks": [UNCONFINED]}))
        .await;
    bed.launch_with_uses(&id, uses, &work).await;
    bed.until_card(&id, "subject", &neighbour).await;
    assert_eq!(bed.unconfined_runs(), 1);

    let again = orders(&[run(UNCONFINED), with_full_access(UNCONFINED)]);
    let other = bed.start_session(&again).await;
    bed.until_card(&other, "subject", UNCONFINED).await;

    bed.deny(&id).await;
    let session = bed.finish(&id).await;
    assert_eq!(of_checks(&session, "outcome"), json!(["passed"]));
    assert_eq!(
        session["report"]["access"]["unconfined"],
        json!([UNCONFINED])
    );

    bed.prompt(&id, &again).await;
    bed.until_card(&id, "subject", UNCONFINED).await;
    assert_eq!(bed.unconfined_runs(), 2);
}

#[tokio::test]
async fn a_listed_command_that_the_decision_does_not_repeat_asks_when_it_runs() {
    let bed = TestBed::with("true").await;
    let terms = json!({"uses": {"commands": [UNCONFINED]}, "checks": [UNCONFINED]});
    let id = bed.start_plan(terms, &[run(UNCONFINED)]).await;

    // The first card is the command's, and the second the check's.
    for runs_so_far in 0..2 {
        let card = bed.until_card(&id, "subject", UNCONFINED).await;
        assert_eq!(card["access"], "full");
        assert_eq!(bed.unconfined_runs(), runs_so_far);
        bed.allow(&id).await;
    }

    bed.finish(&id).await;
    assert_eq!(bed.unconfined_runs(), 2);
}

#[tokio::test]
async fn the_users_edits_replace_the_access_that_the_plan_asked_for() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let id = bed.propose(json!({"uses": {"domains": [OTHER]}})).await;
    let work = [run(&curl(PACKAGES)), run(&curl(OTHER))];

    bed.launch_with_uses(&id, json!({"domains": [PACKAGES]}), &work)
        .await;

    bed.until_held(&id, OTHER).await;
    assert_eq!(internet.visits(), ["packages.example.org/"]);
    let plan = bed.get(&id).await["plan"].take();
    assert_eq!(plan["uses"]["domains"], json!([PACKAGES]));
}

/// Approves the pending plan over the wire, as an app does.
async fn approve_in_app(bed: &TestBed, id: &str, review: Option<Review>, work: &[Value]) {
    let decision = DecidePlan {
        decision: Decision::Execute.into(),
        input: finishing(work),
        review,
        ..DecidePlan::default()
    };
    let command = Command {
        id: format!("approve-{id}"),
        session_id: id.to_owned(),
        action: Some(Action::DecidePlan(decision)),
    };
    let mut device = Device::pair(bed, "full").await;
    assert_eq!(device.ask(Request::Command(command)).await, None);
}

#[tokio::test]
async fn an_app_that_cannot_show_access_grants_none_of_it() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    internet.listen("127.0.0.1:5432").await;
    let bed = TestBed::with("true").await;
    let uses = json!({"domains": [PACKAGES], "ports": [5432], "commands": [UNCONFINED]});
    let work = [
        run(&curl("127.0.0.1:5432")),
        run(&curl(PACKAGES)),
        run(UNCONFINED),
    ];

    let id = bed.propose(json!({"uses": uses})).await;
    approve_in_app(&bed, &id, None, &work).await;
    bed.until_held(&id, PACKAGES).await;
    bed.deny(&id).await;
    bed.until_card(&id, "subject", UNCONFINED).await;
    assert_eq!(internet.visits(), [""; 0]);
    assert_eq!(bed.unconfined_runs(), 0);

    // The very same decision grants it all once it carries the user's consent.
    let consent = Consent {
        commands: vec![UNCONFINED.to_owned()],
    };
    let review = Review {
        consent: Some(consent),
        ..Review::default()
    };
    let id = bed.propose(json!({"uses": uses})).await;
    approve_in_app(&bed, &id, Some(review), &work).await;
    bed.finish(&id).await;
    assert_eq!(internet.visits().len(), 2);
    assert_eq!(bed.unconfined_runs(), 1);
}

#[tokio::test]
async fn the_next_planner_is_told_the_domains_that_were_allowed_before() {
    let Some(_internet) = Internet::enter().await else {
        return;
    };
    let mut bed = TestBed::with("true").await;
    bed.propose(json!({"uses": {"domains": ["unapproved.example.org"]}}))
        .await;
    let work = [run(&curl("third.example.org")), run(&curl(OTHER))];
    let id = bed
        .start_plan(json!({"uses": {"domains": [PACKAGES]}}), &work)
        .await;
    bed.until_held(&id, "third.example.org").await;
    bed.allow(&id).await;
    bed.until_held(&id, OTHER).await;
    bed.deny(&id).await;
    bed.finish(&id).await;

    bed.host.restart().await;
    bed.propose(json!({})).await;

    let prompt = bed.system_prompt();
    assert_has(&prompt, PACKAGES);
    assert_has(&prompt, "third.example.org");
    assert_lacks(&prompt, OTHER);
    assert_lacks(&prompt, "unapproved.example.org");
}
