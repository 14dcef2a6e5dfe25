//! Pins what the decisions of a script come to.

#![allow(clippy::unwrap_used)]

use countersign_api as api;
use protocol::{DecideAsk, Reason, Refusal, Review, Terms, TermsPart, Uses, Verdict};
use serde_json::{Value, json};

fn review(edited: Value) -> Result<Review, Refusal> {
    Review::try_from(serde_json::from_value::<api::Edited>(edited).unwrap())
}

fn decision(body: Value) -> Result<DecideAsk, Refusal> {
    DecideAsk::try_from(serde_json::from_value::<api::DecideApproval>(body).unwrap())
}

#[test]
fn edits_without_access_make_the_review_that_stored_receipts_were_made_from() {
    let terms = Terms {
        markdown: "# Plan".to_owned(),
        files: vec!["a".to_owned()],
        ..Terms::default()
    };
    let expected = Review {
        edited: Some(terms),
        ..Review::default()
    };

    let edited = json!({"markdown": "# Plan", "files": ["a"], "checks": []});
    assert_eq!(review(edited).unwrap(), expected);
}

#[test]
fn repeating_a_command_grants_it_and_leaves_the_rest_of_the_plan() {
    let review = review(json!({"uses": {"commands": [" docker ps\n"]}})).unwrap();

    assert_eq!(
        Vec::from_iter(review.unedited()),
        [
            TermsPart::Markdown,
            TermsPart::Files,
            TermsPart::Checks,
            TermsPart::Domains,
            TermsPart::Ports,
        ]
    );
    assert_eq!(review.consent.unwrap().commands, ["docker ps"]);
}

#[test]
fn editing_the_domains_grants_no_command() {
    let review = review(json!({"uses": {"domains": []}})).unwrap();

    assert_eq!(review.consent, None);
    assert!(review.unedited().any(|part| part == TermsPart::Commands));
    assert!(review.unedited().all(|part| part != TermsPart::Domains));
}

#[test]
fn access_with_no_list_is_no_access() {
    let review = review(json!({"uses": {}})).unwrap();

    assert_eq!(
        Vec::from_iter(review.unedited()),
        [TermsPart::Markdown, TermsPart::Files, TermsPart::Checks]
    );
    assert_eq!(review.edited.unwrap().uses, Some(Uses::default()));
}

#[test]
fn edits_with_no_known_field_are_refused() {
    assert_eq!(
        review(json!({"text": "# Plan"})).unwrap_err().message,
        "The request is not right: edited must have markdown, files, checks or uses."
    );
}

#[test]
fn a_port_that_cannot_be_is_named() {
    for port in ["0", "65536", "-1", "4294967297", "80.5", "\"80\"", "null"] {
        let value: Value = serde_json::from_str(port).unwrap();
        let refusal = review(json!({"uses": {"ports": [value]}})).unwrap_err();

        assert_eq!(refusal.reason(), Reason::Invalid);
        let cause = format!("from 1 to 65535, and {port} is not.");
        assert!(refusal.message.ends_with(&cause), "{}", refusal.message);
    }

    let widest = review(json!({"uses": {"ports": [1, 65535]}})).unwrap();
    assert_eq!(widest.edited.unwrap().uses.unwrap().ports, [1, 65535]);
}

#[test]
fn an_approval_is_allowed_once_for_the_plan_or_always() {
    let verdict = |body| decision(body).map(|decision| decision.verdict());

    assert_eq!(verdict(json!({"allow": true})), Ok(Verdict::AllowOnce));
    assert_eq!(
        verdict(json!({"allow": true, "always": false, "forPlan": true})),
        Ok(Verdict::AllowForPlan)
    );
    assert_eq!(
        verdict(json!({"allow": true, "always": true})),
        Ok(Verdict::AllowAlways)
    );
    assert!(verdict(json!({"allow": true, "always": true, "forPlan": true})).is_err());
}

#[test]
fn a_requests_commands_are_granted_only_by_an_allowance_that_repeats_them() {
    let consent = |body| decision(body).unwrap().consent;

    assert_eq!(consent(json!({"allow": true})), None);
    assert_eq!(consent(json!({"allow": false, "commands": ["ls"]})), None);
    let repeated = consent(json!({"allow": true, "commands": ["ls"]}));
    assert_eq!(repeated.unwrap().commands, ["ls"]);
}
