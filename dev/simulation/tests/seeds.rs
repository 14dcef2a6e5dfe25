//! The short form of the simulation, and the proof that it can find bugs.

use countersign_simulation::{Bug, simulate};

#[test]
fn two_thousand_seeds_keep_every_promise() {
    let events = simulate(0..2000, None).unwrap_or_else(|failure| panic!("{failure}"));
    println!("The seeds logged {events} events.");
    assert!(
        events > 100_000,
        "only {events} events: the stories are too short to prove much"
    );
}

#[test]
fn deliberate_bugs_are_caught_and_their_histories_shrunk() {
    for (bug, symptom) in [
        (Bug::NoDeduplication, "message"),
        (Bug::AcknowledgesBeforeCommit, "is in 0 places"),
        (Bug::RerunsToolAfterCrash, "ran twice"),
        (Bug::ResumesOneEventLate, "browser"),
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
