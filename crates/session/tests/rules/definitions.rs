//! What the model is told of the session's own tools. A doc comment of an argument is part of that.

use std::{env, fs};

use serde_json::{Value, json};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/definitions.json");

#[test]
fn the_model_is_told_what_the_file_says() {
    let mut tools = Vec::new();
    for tool in countersign_session::own_tools() {
        let schema: Value = serde_json::from_str(&tool.schema).unwrap();
        tools.push(json!({"name": tool.name, "description": tool.description, "schema": schema}));
    }
    let mut tools = Value::Array(tools);
    tools.sort_all_objects();

    if env::var("COUNTERSIGN_REPLAY").is_ok_and(|mode| mode == "refresh") {
        fs::write(FILE, format!("{tools:#}\n")).unwrap();
    }
    let expected: Value = serde_json::from_slice(&fs::read(FILE).unwrap()).unwrap();
    assert_eq!(
        tools, expected,
        "Run it with COUNTERSIGN_REPLAY=refresh, and read the diff."
    );
}
