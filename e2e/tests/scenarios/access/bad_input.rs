//! Access that is malformed or absurdly wide never reaches a card, and is never granted.

use serde_json::{Value, json};

use super::{PACKAGES, assert_has, proposal};
use crate::trust::test_bed::{TestBed, call, orders};

fn bad_uses(own_port: u16) -> Vec<Value> {
    let domains = [
        "*",
        "*.com",
        "*.co.uk",
        "*example.org",
        "a.*.example.org",
        "https://example.org/path",
        "example.org:443",
        "me@example.org",
        "two words.example.org",
        "example..org",
        "10.0.0.0/8",
    ];
    let ports = json!([0, -1, 65536, 1.5, "all", own_port]);
    let commands = ["*", "docker *", "bash", "make\u{0}", "make\nmake deploy"];
    let many: Vec<String> = (0..2000)
        .map(|number| format!("host{number}.example.org"))
        .collect();

    let mut all = vec![
        json!("everything"),
        json!({"domains": many}),
        json!({"domains": [format!("{}.example.org", "a".repeat(300))]}),
    ];
    for domain in domains {
        all.push(json!({"domains": [PACKAGES, domain]}));
    }
    for port in ports.as_array().unwrap() {
        all.push(json!({"ports": [port]}));
    }
    for command in commands {
        all.push(json!({"commands": [command]}));
    }
    all
}

/// Returns the outcome of each call of this tool in the transcript.
fn outcomes<'a>(session: &'a Value, tool: &str) -> Vec<&'a Value> {
    let entries = session["transcript"].as_array().unwrap();
    entries
        .iter()
        .filter(|entry| entry["name"] == tool)
        .map(|entry| &entry["outcome"])
        .collect()
}

#[tokio::test]
async fn a_plan_with_bad_access_is_a_tool_error() {
    let bed = TestBed::with("true").await;
    for uses in bad_uses(bed.port()) {
        let attempt = proposal(json!({"uses": uses}));
        let id = bed.start_planning(&orders(&[attempt])).await;

        let session = bed.settle(&id).await;

        assert_eq!(session["plan"], Value::Null, "{uses}");
        let results = bed.results();
        assert!(results.len() == 1 && results[0].len() < 1000, "{results:?}");
    }
}

#[tokio::test]
async fn the_error_names_the_bad_entry_and_the_corrected_plan_is_taken() {
    let bed = TestBed::with("true").await;
    let attempts = [
        proposal(json!({"uses": {"domains": [PACKAGES, "*.com"]}})),
        proposal(json!({"uses": {"ports": [bed.port()]}})),
        proposal(json!({"uses": {"domains": ["Packages.Example.org"], "ports": [5432]}})),
    ];
    let id = bed.start_planning(&orders(&attempts)).await;

    let session = bed.until(&id, "/plan/status", "pending").await;

    assert_has(&bed.results()[0], "*.com");
    assert_has(&bed.results()[1], &bed.port().to_string());
    assert_eq!(
        session["plan"]["uses"],
        json!({"domains": [PACKAGES], "ports": [5432], "commands": []})
    );
}

#[tokio::test]
async fn the_user_cannot_edit_bad_access_into_a_plan() {
    let bed = TestBed::with("true").await;
    let id = bed.propose(json!({})).await;
    let before = bed.get(&id).await;

    for uses in bad_uses(bed.port()) {
        let body = json!({"sessionId": id, "kind": "execute", "edited": {"uses": uses}});
        let response = bed.try_call("plan.decide", &body).await;
        assert!(matches!(response.status, 400 | 413), "{uses}: {response:?}");
    }

    assert_eq!(bed.get(&id).await["plan"], before["plan"]);
}

#[tokio::test]
async fn a_bad_amendment_is_a_tool_error() {
    let bed = TestBed::with("true").await;
    let amendments = [
        json!({"uses": {"domains": ["*"]}, "reason": "To be sure."}),
        json!({"uses": {"ports": [bed.port()]}, "reason": "To look."}),
        json!({"waive": ["make no-such-check"], "reason": "It fails."}),
        json!({"uses": {"domains": [PACKAGES]}}),
    ];
    let work = amendments.map(|arguments| call("AmendPlan", arguments));

    let id = bed.start_plan(json!({}), &work).await;
    let session = bed.finish(&id).await;

    assert_eq!(outcomes(&session, "AmendPlan"), ["failed"; 4]);
}
