//! An outside agent's plan, from its terms to its report.

use countersign_session::{AgentEvent, HostedStatus};
use protocol::*;
use serde_json::json;

use crate::outside_agents::*;
use crate::scenario::*;

const WORDY_PLAN: &str =
    "# Plan: add a flag\n\n1. Add --verbose to `src/main.rs`\n2. Run `cargo test`";

impl Scenario {
    fn ticks(&mut self, step: usize) {
        self.calls_host(
            &format!("t{step}"),
            "TaskUpdate",
            json!({"id": step, "status": "completed"}),
        );
    }

    fn lists_as_done(&mut self, titles: &[&str]) {
        let tasks = titles.iter().map(|title| Task {
            title: title.to_string(),
            status: TaskStatus::Completed.into(),
        });
        self.agent(AgentEvent::Listed(tasks.collect()));
    }

    fn steps_done(&self) -> Vec<bool> {
        let list = self.state.shared().tasks.as_ref().unwrap();
        list.tasks
            .iter()
            .map(|task| task.status().is_done())
            .collect()
    }
}

/// The two ways in which an agent presents a plan without the host's tool.
fn own_ways() -> [AgentEvent; 2] {
    [
        AgentEvent::Planned(Reply::default(), WORDY_PLAN.into()),
        AgentEvent::Ended(says(WORDY_PLAN)),
    ]
}

#[test]
fn a_submitted_plan_is_answered_at_once_and_gets_its_card_when_the_turn_ends() {
    for ending in own_ways() {
        let mut session = confined(true);
        let bad = session.calls_host(
            "a",
            "ExitPlanMode",
            json!({"plan": PLAN, "files": ["../x"]}),
        );
        assert!(matches!(bad, HostedStatus::Finished { is_error: true, .. }));
        let good = session.calls_host(
            "b",
            "ExitPlanMode",
            json!({"plan": PLAN, "files": ["a.rs"]}),
        );
        assert!(matches!(
            good,
            HostedStatus::Finished {
                is_error: false,
                ..
            }
        ));
        assert_eq!(session.state.shared().plan, None);

        session.agent(ending);
        let plan = session.plan();
        assert_eq!((&*plan.markdown, plan.are_terms_proposed), (PLAN, false));
        assert_eq!(plan.files, ["a.rs"]);
        assert_eq!(session.status(), SessionStatus::Waiting);
    }
}

#[test]
fn a_submitted_plan_is_not_lost_if_the_turn_is_cut_off() {
    let endings: [fn(&mut Scenario); 3] = [
        Scenario::stop,
        Scenario::model_fails,
        Scenario::restart_host,
    ];
    for end in endings {
        let mut session = confined(true);
        session.calls_host("p", "ExitPlanMode", json!({"plan": PLAN}));
        end(&mut session);
        assert_eq!(session.plan_status(), PlanStatus::Pending);
        session.approve(&[]);
        assert!(session.hears().contains("approved the plan"));
    }
}

#[test]
fn an_agent_that_plans_in_its_own_way_is_asked_for_the_terms() {
    for own_way in own_ways() {
        let mut session = confined(true);
        session.agent(own_way);
        assert!(session.hears().contains("Submit that plan"));
        session.calls_host(
            "p",
            "ExitPlanMode",
            json!({"plan": WORDY_PLAN, "files": ["src/"]}),
        );
        session.ends_turn("Submitted.");
        let plan = session.plan();
        assert_eq!((plan.revision, plan.are_terms_proposed), (1, false));
        assert_eq!(plan.files, ["src/"]);
    }
}

#[test]
fn it_is_asked_only_once_and_then_the_terms_are_proposed_from_the_text() {
    let [request, reply] = own_ways();
    for answer in [request.clone(), reply, AgentEvent::Ended(says("I cannot."))] {
        let mut session = confined(true);
        session.agent(request.clone());
        session.hears();
        session.agent(answer);
        let plan = session.plan();
        assert!(plan.are_terms_proposed);
        assert_eq!(plan.files, ["src/main.rs"]);
        assert_eq!(plan.checks, ["cargo test"]);
        assert_eq!((plan.uses, session.requests()), (None, vec![]));
    }
}

#[test]
fn an_agent_without_the_tools_is_not_asked_and_is_told_the_proposed_terms() {
    for own_way in own_ways() {
        let mut session = outside(true, true);
        session.hears();
        session.agent(own_way);
        assert!(session.plan().are_terms_proposed);
        session.approve(&[]);
        assert!(!session.control().is_bare_approval);
        assert!(session.hears().contains("\n- src/main.rs"));
    }
}

#[test]
fn the_approval_tells_the_fence_the_checks_the_grants_and_the_tools() {
    let terms = json!({"files": ["a.rs"], "checks": ["make"], "uses": {"domains": ["a.example"]}});
    let told = confined_under(terms, &[]).hears();
    for part in ["- a.rs", "- make", "a.example", "TaskUpdate", "AmendPlan"] {
        assert!(told.contains(part), "{part} in {told}");
    }
    assert!(!confined_under(json!({}), &[]).control().is_bare_approval);
}

#[test]
fn ticked_steps_and_a_passed_check_make_a_green_report_with_no_card() {
    let mut session = confined_under(json!({"files": ["a.rs"], "checks": ["make"]}), &[]);
    session.hears();
    session.asks_for("e", ToolKind::Edit, &["a.rs"]);
    session.finishes("e");
    session.ticks(1);
    session.ticks(2);
    assert_eq!(session.cards(), 0);
    session.ends_turn("Done.");
    session.tool_returns("");
    assert!(session.report().is_complete());
    assert_eq!(
        (session.report().access, session.status()),
        (None, SessionStatus::Idle)
    );
}

#[test]
fn a_false_claim_of_success_gets_a_red_report() {
    let mut session = confined_under(json!({"checks": ["make"]}), &[]);
    session.hears();
    session.ticks(1);
    session.ticks(2);
    session.ends_turn("All tests pass.");
    session.tool_ends(ToolOutcome::Failed, "2 failed");
    assert!(session.hears().contains("2 failed"));
    session.ends_turn("They really pass.");
    session.tool_ends(ToolOutcome::Failed, "2 failed");
    let report = session.report();
    assert!(!report.is_complete() && report.checks[0].has_failed());
}

#[test]
fn an_agent_that_has_ticked_nothing_is_asked_once() {
    for does_tick in [true, false] {
        let mut session = confined_under(json!({}), &[]);
        session.hears();
        session.ends_turn("Done.");
        assert!(session.hears().contains("still open"));
        if does_tick {
            session.ticks(1);
            session.ticks(2);
        }
        session.ends_turn("Done.");
        assert_eq!(session.report().is_complete(), does_tick);
        assert_eq!(session.status(), SessionStatus::Idle);
    }
}

#[test]
fn the_agents_own_list_ticks_the_steps_that_it_names_and_hides_no_other() {
    let mut session = confined_under(json!({}), &[]);
    session.hears();
    session.lists_as_done(&["Look around", "Add tests"]);
    assert_eq!(session.steps_done(), [false, false]);
    session.lists_as_done(&["Step 1: add the `--verbose`"]);
    assert_eq!(session.steps_done(), [true, false]);
    session.lists_as_done(&["Something else"]);
    assert_eq!(session.steps_done(), [true, false]);
}

#[test]
fn the_steps_come_back_after_a_list_that_the_agent_kept_while_planning() {
    let mut session = confined_under(json!({}), &[]);
    session.hears();
    session.ticks(1);
    session.stop();
    session.set_plan_mode(true);
    session.queue("think");
    session.hears();
    session.lists_as_done(&["Think"]);
    session.ends_turn("I have.");
    session.set_plan_mode(false);
    session.queue("go on");
    assert_eq!(session.steps_done(), [true, false]);
}

#[test]
fn the_report_says_that_an_unconfined_agents_contacts_are_unknown() {
    let mut session = outside(true, true);
    session.agent(AgentEvent::Planned(Reply::default(), PLAN.into()));
    session.approve(&[]);
    session.hears();
    session.ends_turn("Done.");
    assert!(session.report().access.unwrap().has_unconfined_agent);
}

fn proposed_from(text: &str) -> Plan {
    let mut session = outside(true, true);
    session.agent(AgentEvent::Planned(Reply::default(), text.into()));
    session.plan()
}

#[test]
fn files_are_found_in_backticks_and_in_prose() {
    let text = "1. Edit `src/main.rs:12` and **README.md**, then main.rs again.\n\
        2. Add [a test](./tests/flag.py), `docs/` and `web/*.css`. Don't touch `go.sum`.";
    let expected = [
        "src/main.rs",
        "README.md",
        "tests/flag.py",
        "docs/",
        "web/*.css",
    ];
    assert_eq!(proposed_from(text).files, expected);
}

#[test]
fn fields_hosts_products_and_paths_outside_the_workspace_are_no_files() {
    let text = "Use Node.js and/or `args.verbose`, e.g. v1.2 from https://example.org/a.js.\n\
        Read `/etc/app.conf`, `../a.rs`, `~/b.rs`, `./`, `.rs` and `cat a.txt`.\n\
        ```js\nload(a.json)\n```";
    assert_eq!(proposed_from(text).files, [""; 0]);
}

#[test]
fn only_plain_test_and_build_commands_are_checks() {
    let text = "Run `cargo test -p a` and `cargo test -p a`, and cargo build.\n\
        Then `npm test -- --watch`, `pytest; rm -rf x`, `pytest $(id)`, `pytest-cov`, `git push`.\n\
        Do not run `make test`.\n```sh\n$ go test ./...\nnpm publish\n```";
    assert_eq!(
        proposed_from(text).checks,
        ["cargo test -p a", "go test ./..."]
    );
}
