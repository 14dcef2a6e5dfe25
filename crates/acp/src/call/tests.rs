//! Tests of how a call's updates are read.

use protocol::{Diff, ToolOutcome};
use session::ToolReport;
use tempfile::TempDir;

use super::*;

/// Makes a workspace that has a link named `out` to a folder outside it.
fn open_workspace() -> (Workspace, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/etc", folder.path().join("out")).unwrap();
    let workspace = Workspace::open(folder.path(), &Default::default()).unwrap();
    (workspace, folder)
}

fn call_from(updates: impl IntoIterator<Item = Value>) -> TrackedCall {
    let mut call = TrackedCall::new();
    for mut update in updates {
        update["toolCallId"] = "a".into();
        call.update(serde_json::from_value(update).unwrap());
    }
    call
}

fn change(path: &str) -> Value {
    json!({"type": "diff", "path": path, "oldText": "a\n", "newText": "b\nc\n"})
}

fn lines_of(diff: &Diff) -> Vec<String> {
    diff.lines.iter().map(|line| line.pieces.concat()).collect()
}

#[test]
fn an_edit_names_its_files_only_if_it_shows_all_of_them_and_all_are_inside() {
    let (workspace, _folder) = open_workspace();
    let moved = json!([{"path": "moved.rs"}]);
    for (update, files) in [
        (
            json!({"kind": "edit", "content": [change("./a.rs"), change("b/c.rs")]}),
            &["a.rs", "b/c.rs"][..],
        ),
        (
            json!({"kind": "edit", "content": [change("a.rs"), change("../b.rs")]}),
            &[],
        ),
        (
            json!({"kind": "edit", "content": [change("out/passwd")]}),
            &[],
        ),
        (
            json!({"kind": "edit", "content": [change("a.rs")], "locations": moved}),
            &[],
        ),
        (json!({"kind": "move", "content": [change("a.rs")]}), &[]),
    ] {
        let call = call_from([update.clone()]);
        assert_eq!(call.request(&workspace).files, files, "{update}");
    }
}

#[test]
fn a_change_to_several_files_is_one_diff_with_their_paths() {
    let (workspace, _folder) = open_workspace();
    let call = call_from([
        json!({"kind": "edit", "content": [change("a.rs"), change("b.rs")]}),
        json!({"status": "completed", "content": []}),
    ]);

    let ToolReport {
        summary, detail, ..
    } = call.report(&workspace);
    assert_eq!(
        lines_of(&detail.diff.unwrap()),
        ["a.rs", "a", "b", "c", "b.rs", "a", "b", "c"]
    );
    assert_eq!(summary.lines_added, 4);
    assert_eq!(summary.lines_removed, 2);
}

#[test]
fn a_card_shows_all_that_would_happen_to_the_file() {
    let (workspace, folder) = open_workspace();
    std::fs::write(folder.path().join("f"), "a\nb\na\n").unwrap();

    for (old, input, lines) in [
        (json!(null), json!({}), "a|b|a|z"),
        (json!("a"), json!({"replace_all": true}), "a|z|b|a|z"),
    ] {
        let content = json!([{"type": "diff", "path": "f", "oldText": old, "newText": "z"}]);
        let mut call = call_from([json!({"kind": "edit", "content": content, "rawInput": input})]);
        call.compare_with_files(&workspace);

        let diff = call.request(&workspace).approval.diff.unwrap();
        assert_eq!(lines_of(&diff).join("|"), lines);
    }
}

#[test]
fn a_command_has_its_output_and_exit_code_and_is_not_named_after_its_title() {
    let (workspace, _folder) = open_workspace();
    let printed = |data: &str| json!({"_meta": {"terminal_output_delta": {"data": data}}});
    let call = call_from([
        json!({"kind": "execute", "title": "cat key"}),
        printed("No such "),
        printed("file"),
        json!({"status": "completed", "rawOutput": {"exit_code": 1}}),
    ]);

    let ToolReport {
        summary, detail, ..
    } = call.report(&workspace);
    assert_eq!(summary.outcome(), ToolOutcome::Failed);
    assert_eq!(summary.exit_code, Some(1));
    assert_eq!(detail.output, "No such file");
    assert_eq!(call.to_call("a").name, "Bash");
    assert_eq!(call.label(&workspace).subject, "cat key");
}

#[test]
fn a_to_do_list_is_taken_from_a_calls_input() {
    let todos = json!([{"content": "Test", "status": "cancelled"}]);
    let call = call_from([json!({"rawInput": {"todos": todos}})]);

    let skipped = Task {
        title: "Test".into(),
        status: TaskStatus::Skipped.into(),
    };
    assert_eq!(call.tasks().unwrap(), [skipped]);
}
