//! What the demo's model says next. Like a real one, it has only the history to go by.

use protocol::block::Content;
use protocol::history_entry::Entry;
use protocol::{Block, Call, HistoryEntry, Reply};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Lines {
    looking: String,
    proposing: String,
    title: String,
    steps: [String; 3],
    straying: String,
    revising: String,
    passed: String,
    failed: String,
    not_planning: String,
    over: String,
}

pub(super) fn next(history: &[HistoryEntry], planning: bool) -> Reply {
    let entries: Vec<&Entry> = history
        .iter()
        .filter_map(|entry| entry.entry.as_ref())
        .collect();
    let lines = lines(&entries);
    let count = |name: &str| {
        let replies = entries.iter().filter_map(|entry| {
            if let Entry::Reply(reply) = entry {
                Some(reply)
            } else {
                None
            }
        });
        replies
            .flat_map(Reply::calls)
            .filter(|call| call.name == name)
            .count()
    };
    let approved = entries
        .iter()
        .filter_map(|entry| text(entry))
        .find(|text| text.contains("<approved_plan>"));
    let contents = match approved {
        None if !planning => vec![Content::Text(lines.not_planning)],
        None if count("Read") == 0 => {
            let reads = ["greet.sh", "test.sh"].map(|path| call("Read", json!({"path": path})));
            [
                vec![
                    Content::Text(lines.looking),
                    call("Glob", json!({"pattern": "*"})),
                ],
                reads.to_vec(),
            ]
            .concat()
        }
        None if count("ExitPlanMode") == 0 => {
            vec![Content::Text(lines.proposing.clone()), plan(&lines, 2)]
        }
        None => vec![Content::Text(lines.revising.clone()), plan(&lines, 3)],
        Some(plan) => {
            // A step that the user struck out is not done.
            let kept = edits()
                .into_iter()
                .zip(&lines.steps)
                .filter(|(_, step)| plan.contains(*step));
            let (edits, done): (Vec<Content>, usize) =
                (kept.map(|(edit, _)| edit).collect(), count("Edit"));
            let task = |number: usize, status: &str| {
                call("TaskUpdate", json!({"id": number, "status": status}))
            };
            let tick = (done > 0).then(|| task(done, "completed"));
            match (edits.get(done), entries.last()) {
                _ if planning => vec![Content::Text(lines.over)],
                (_, Some(Entry::Text(text))) if text.contains("a check failed") => {
                    vec![Content::Text(lines.failed)]
                }
                (_, Some(Entry::Result(result))) if result.failed && count("Write") == 0 => {
                    vec![Content::Text(lines.failed)]
                }
                (Some(edit), _) => tick
                    .into_iter()
                    .chain([task(done + 1, "in_progress"), edit.clone()])
                    .collect(),
                (None, _) if count("Write") == 0 => {
                    let stray = call(
                        "Write",
                        json!({"path": "CHANGELOG.md", "content": "# Changes\n\n- Add `--shout`.\n"}),
                    );
                    [Content::Text(lines.straying)]
                        .into_iter()
                        .chain(tick)
                        .chain([stray])
                        .collect()
                }
                (None, Some(Entry::Result(_))) => vec![Content::Text(lines.passed)],
                _ => vec![Content::Text(lines.over)],
            }
        }
    };
    Reply {
        blocks: contents.into_iter().map(Block::from).collect(),
        ..Reply::default()
    }
}

/// With this many steps, each of which changes one file.
fn plan(lines: &Lines, steps: usize) -> Content {
    let numbered: String = (1..=steps)
        .zip(&lines.steps)
        .map(|(number, step)| format!("\n{number}. {step}"))
        .collect();
    let files = &["greet.sh", "test.sh", "README.md"][..steps];
    call(
        "ExitPlanMode",
        json!({"plan": format!("{}\n{numbered}", lines.title), "files": files, "checks": ["sh test.sh"]}),
    )
}

/// One for each step.
fn edits() -> [Content; 3] {
    let edit = |path: &str, old: &str, new: &str| {
        call(
            "Edit",
            json!({"path": path, "old_string": old, "new_string": new}),
        )
    };
    let greet = edit(
        "greet.sh",
        "name=${1:-world}\nmessage=\"Hello, $name!\"\necho \"$message\"",
        "filter=cat\nif [ \"$1\" = --shout ]; then\n    filter=\"tr a-z A-Z\"\n    shift\nfi\n\
         name=${1:-world}\nmessage=\"Hello, $name!\"\necho \"$message\" | $filter",
    );
    let test = edit(
        "test.sh",
        "\"Hello, Ada!\" Ada\n",
        "\"Hello, Ada!\" Ada\ncheck \"HELLO, ADA!\" --shout Ada\n",
    );
    [
        greet,
        test,
        edit("README.md", "greet.sh [NAME]", "greet.sh [--shout] [NAME]"),
    ]
}

/// In Chinese, if the first message was.
fn lines(entries: &[&Entry]) -> Lines {
    let is_chinese = entries
        .first()
        .and_then(|entry| text(entry))
        .is_some_and(|text| text.contains(|c| ('一'..='鿿').contains(&c)));
    let json = if is_chinese {
        include_str!("../../demo/zh.json")
    } else {
        include_str!("../../demo/en.json")
    };
    serde_json::from_str(json).expect("the demo's lines are complete")
}

fn text(entry: &Entry) -> Option<&str> {
    match entry {
        Entry::Text(text) => Some(text),
        Entry::Result(result) => Some(&result.output),
        Entry::Reply(_) | Entry::Image(_) => None,
    }
}

fn call(name: &str, arguments: Value) -> Content {
    Content::Call(Call {
        id: name.to_owned(),
        name: name.to_owned(),
        arguments: arguments.to_string(),
        malformed: false,
    })
}
