//! The short form of the simulation, and the proof that it can find bugs.

use countersign_simulation::{Bug, simulate};

const RARE_CASES: [&str; 20] = [
    "amendments allowed",
    "amendments denied",
    "approvals with consent",
    "approvals with no consent",
    "checks cancelled by a waiver",
    "connection cards allowed always",
    "connection cards allowed for the plan",
    "connection cards allowed once",
    "connection cards denied",
    "connection cards of subagents",
    "connection cards withdrawn by a crash",
    "connection cards withdrawn otherwise",
    "connections allowed",
    "grants brought back by the user",
    "grants ended by a rewind",
    "grants ended by the user",
    "rehearsals dropped by a crash",
    "rehearsals finished",
    "reports with contacts",
    "unconfined runs",
];

#[test]
fn two_thousand_seeds_keep_every_promise() {
    let coverage = simulate(0..2000, None).unwrap_or_else(|failure| panic!("{failure}"));
    let events = coverage.events;
    println!("The seeds logged {events} events.\n{coverage}");
    assert!(
        events > 100_000,
        "only {events} events: the stories are too short to prove much"
    );
    for case in RARE_CASES {
        let count = coverage.cases.get(case).copied().unwrap_or_default();
        assert!(count >= 5, "the seeds have only {count} {case}");
    }
}

#[test]
fn deliberate_bugs_are_caught_and_their_histories_shrunk() {
    for (bug, symptom) in [
        (Bug::NoDeduplication, "message"),
        (Bug::AcknowledgesBeforeCommit, "is in 0 places"),
        (Bug::RerunsToolAfterCrash, "ran twice"),
        (Bug::ResumesOneEventLate, "browser"),
        (Bug::TakesAppForApi, "no consent"),
        (Bug::KeepsEndedAccess, "no standing grant"),
    ] {
        let Err(failure) = simulate(0..2000, Some(bug)) else {
            panic!("{bug:?} was not caught")
        };
        println!("{bug:?}: {failure}");
        assert!(
            failure.broken_promise.contains(symptom),
            "{bug:?}: {failure}"
        );
        assert!(failure.history.len() <= 20, "{bug:?}: {failure}");
    }
}
