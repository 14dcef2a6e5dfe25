//! Tasks on crates.

use serde_json::json;
use toolchain::Package;

use super::project::Project;
use super::registries::CARGO;
use super::script::{Script, edit, read, run, tick, write};

const APPEND_INTEGER: &str = "    /// Serialize and append a name and an integer.
    pub fn append_integer(&mut self, name: &str, value: impl itoa::Integer) -> &mut Self {
        self.append_pair(name, itoa::Buffer::new().format(value))
    }

    /// Serialize and append a name of parameter without any value.";

const INTEGER_TEST: &str = r#"#[test]
fn integers_are_appended() {
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.append_integer("page", 2).append_integer("shift", -7);
    assert_eq!(query.finish(), "page=2&shift=-7");
}
"#;

#[tokio::test]
async fn a_feature_brings_a_new_crate() {
    let mut project = Project::of(Package::Crate("form_urlencoded", "1.2.1"));
    // The user has the one old dependency in their own cache, and has never built.
    project.shell("cargo fetch");
    project.commit_all_but(&["target"]);

    let script = Script {
        request: "Add Serializer::append_integer, which must not allocate. Use itoa.",
        research: vec![
            read("src/lib.rs"),
            run("cargo test").prints("test result: ok"),
        ],
        plan: json!({
            "plan": "# Append integers\n\n1. Add itoa.\n2. Add `append_integer`, with a test.",
            "files": ["Cargo.toml", "Cargo.lock", "src/lib.rs", "tests/integers.rs"],
            "checks": ["cargo test"],
            "uses": {"domains": *CARGO},
        }),
        work: vec![
            run("cargo add itoa@=1.0.11").prints("Adding itoa"),
            tick(1),
            edit(
                "src/lib.rs",
                "    /// Serialize and append a name of parameter without any value.",
                APPEND_INTEGER,
            ),
            write("tests/integers.rs", INTEGER_TEST),
            run("cargo test --test integers").prints("1 passed"),
            tick(2),
        ],
    };
    let finished = project.complete(script).await;

    assert_eq!(finished.rehearsals(), ["passed"]);
    assert_eq!(finished.checks(), [(Some("passed"), "passed")]);
    assert_eq!(finished.contacted(), *CARGO);
    assert!(project.file("Cargo.lock").contains("name = \"itoa\""));
}

const PREFIX_TEST: &str = r#"extern crate hex;

#[test]
fn a_prefix_is_skipped() {
    assert_eq!(hex::decode("0x6b69").unwrap(), b"ki");
}
"#;

#[tokio::test]
async fn an_old_failure_is_reported_as_such_and_waived() {
    let mut project = Project::of(Package::Crate("hex", "0.3.2"));
    project.shell("cargo generate-lockfile");
    project.commit_all_but(&["target"]);
    let tests = "cargo test --tests";
    // The crate has syntax that Rust has since deprecated.
    let lint = "cargo rustc --lib --profile check -- -D warnings";

    let script = Script {
        request: "Let decode skip a leading 0x. Our CI runs the tests, and denies warnings.",
        research: vec![read("src/lib.rs")],
        plan: json!({
            "plan": "# Skip a leading 0x\n\n1. Strip the prefix in `from_hex`, with a test.",
            "files": ["src/lib.rs", "tests/prefix.rs"],
            "checks": [tests, lint],
        }),
        work: vec![
            edit(
                "src/lib.rs",
                "        if hex.len() % 2 != 0 {\n            return Err(FromHexError::OddLength);",
                "        let hex = hex.strip_prefix(b\"0x\").unwrap_or(hex);\n        \
                 if hex.len() % 2 != 0 {\n            return Err(FromHexError::OddLength);",
            ),
            write("tests/prefix.rs", PREFIX_TEST),
            run(tests).prints("a_prefix_is_skipped ... ok"),
            tick(1),
        ],
    };
    let mut finished = project.play(script).await;

    assert_eq!(finished.rehearsals(), ["passed", "failed"]);
    assert_eq!(
        finished.checks(),
        [(Some("passed"), "passed"), (Some("failed"), "failed")]
    );
    assert_eq!(finished.report["complete"], false);
    // The model rightly leaves the old failure alone, and is not nagged about it.
    let messages = finished.messages_to_model();
    let complaints = messages.iter().filter(|text| text.contains("deprecated"));
    assert_eq!(complaints.count(), 1, "{messages:#?}");

    project.waive(&mut finished, lint).await;
    assert_eq!(
        finished.checks(),
        [(Some("passed"), "passed"), (Some("failed"), "waived")]
    );
    assert_eq!(finished.report["complete"], true);
}
