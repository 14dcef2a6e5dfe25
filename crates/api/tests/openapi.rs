//! Keeps `docs/openapi.json` and `docs/api.md` in step with the list of calls.

#![allow(clippy::unwrap_used)]

use std::{env, fs};

use countersign_api::openapi;

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs");

#[test]
fn the_openapi_file_is_current() {
    let path = format!("{DOCS}/openapi.json");
    let current = serde_json::to_string_pretty(&openapi()).unwrap() + "\n";
    if env::var("COUNTERSIGN_REPLAY").is_ok_and(|mode| mode == "refresh") {
        fs::write(&path, &current).unwrap();
    }

    assert!(
        fs::read_to_string(&path).unwrap() == current,
        "docs/openapi.json is stale. Run `COUNTERSIGN_REPLAY=refresh cargo test -p countersign-api`."
    );
}

#[test]
fn every_call_has_a_description_and_is_named_in_the_manual() {
    let manual = fs::read_to_string(format!("{DOCS}/api.md")).unwrap();

    for item in openapi()["paths"].as_object().unwrap().values() {
        let name = item["post"]["operationId"].as_str().unwrap();
        assert!(
            item["post"]["description"].is_string(),
            "the request of {name} has no doc comment"
        );
        assert!(
            manual.contains(&format!("`{name}`")),
            "docs/api.md lacks {name}"
        );
    }
}
