//! A task on a Go package, whose source comes from Debian.

use std::path::Path;

use serde_json::json;
use toolchain::Package;

use super::project::Project;
use super::script::{Script, read, run, tick, write};

const LINES: &str = r#"package wordwrap

import "strings"

// WrapLines wraps s as WrapString does, and returns the lines.
func WrapLines(s string, lim uint) []string {
	return strings.Split(WrapString(s, lim), "\n")
}
"#;

const LINES_TEST: &str = r#"package wordwrap

import "testing"

func TestWrapLines(t *testing.T) {
	lines := WrapLines("foo bar baz", 7)
	if len(lines) != 2 || lines[1] != "baz" {
		t.Fatalf("got %q", lines)
	}
}
"#;

#[tokio::test]
async fn a_function_is_added_to_a_go_module() {
    if !Path::new("/etc/debian_version").exists() {
        eprintln!("This task is left out, since its source needs apt.");
        return;
    }
    let mut project = Project::of_folder(
        Package::Debian("golang-github-mitchellh-go-wordwrap-dev"),
        "usr/share/gocode/src/github.com/mitchellh/go-wordwrap",
    );
    project.commit_all_but(&[]);

    let script = Script {
        request: "Add WrapLines, which returns the wrapped lines as a slice.",
        research: vec![read("wordwrap.go"), run("go test ./...").prints("ok")],
        plan: json!({
            "plan": "# Return lines\n\n1. Add `WrapLines`.\n2. Test it.",
            "files": ["lines.go", "lines_test.go"],
            "checks": ["go test ./...", "go vet ./..."],
        }),
        work: vec![
            write("lines.go", LINES),
            tick(1),
            write("lines_test.go", LINES_TEST),
            run("go fmt ./... && go test -v ./...").prints("PASS: TestWrapLines"),
            tick(2),
        ],
    };
    let finished = project.complete(script).await;

    assert_eq!(finished.rehearsals(), ["passed", "passed"]);
    assert_eq!(finished.checks(), [(Some("passed"), "passed"); 2]);
    assert!(finished.contacted().is_empty());
    assert_eq!(finished.changed(), ["lines.go", "lines_test.go"]);
}
