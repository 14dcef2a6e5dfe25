//! One of an agent's tool calls, put together from its updates, as a row, a request or a result.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use agent_client_protocol::v1::schema::{
    ContentBlock, Diff as Change, ToolCallContent, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind as Kind,
};
use protocol::limits::MESSAGE_BYTES;
use protocol::{
    Approval, Call, Diff, DiffLine, LineChange, Task, TaskStatus, ToolKind, ToolOutcome, shorten,
};
use serde_json::{Value, json};
use session::{CallLabel, Request, ToolReport};
use tools::{Outcome, Output, SUBJECT_CHARS, Workspace, describe_change};

/// Of one call. The Changes panel has the rest.
const FILES_SHOWN: usize = 20;
/// What replacing all may add to a file, for a card to show it whole.
const GROWTH_BYTES: usize = 10 << 20;
const REASON_CHARS: usize = 500;

pub(crate) struct Doing {
    fields: ToolCallUpdateFields,
    /// What Codex's commands print comes in pieces, beside the protocol.
    terminal: Output,
    started_at: Instant,
    /// The session has it.
    pub is_shown: bool,
}

impl Doing {
    pub fn new() -> Self {
        Self {
            fields: Default::default(),
            terminal: Output::default(),
            started_at: Instant::now(),
            is_shown: false,
        }
    }

    /// What an update leaves empty stays: Claude Code's request to leave plan mode may lack the plan that it just showed.
    pub fn update(
        &mut self,
        ToolCallUpdate {
            fields: new, meta, ..
        }: ToolCallUpdate,
    ) {
        let old = &mut self.fields;
        (old.kind, old.status) = (new.kind.or(old.kind), new.status.or(old.status));
        (old.title, old.name) = (new.title.or(old.title.take()), new.name.or(old.name.take()));
        old.content = new
            .content
            .filter(|content| !content.is_empty())
            .or(old.content.take());
        old.locations = new
            .locations
            .filter(|locations| !locations.is_empty())
            .or(old.locations.take());
        old.raw_input = new
            .raw_input
            .filter(|input| *input != json!({}))
            .or(old.raw_input.take());
        old.raw_output = new.raw_output.or(old.raw_output.take());
        if let Some(printed) = meta
            .as_ref()
            .and_then(|meta| meta.get("terminal_output_delta")?["data"].as_str())
        {
            self.terminal.push(printed.as_bytes());
        }
    }

    pub fn has_input(&self) -> bool {
        self.fields.raw_input.is_some()
    }

    pub fn is_running(&self) -> bool {
        self.fields.status == Some(ToolCallStatus::InProgress)
    }

    pub fn has_ended(&self) -> bool {
        matches!(
            self.fields.status,
            Some(ToolCallStatus::Completed | ToolCallStatus::Failed)
        )
    }

    pub fn switches_mode(&self) -> bool {
        self.fields.kind == Some(Kind::SwitchMode)
    }

    pub fn plan(&self) -> Option<String> {
        let plan = self
            .input("plan")
            .map_or_else(|| self.text(), str::to_owned);
        Some(plan).filter(|plan| !plan.trim().is_empty())
    }

    /// opencode sends its to-do list only as the input of a call.
    pub fn tasks(&self) -> Option<Vec<Task>> {
        let task = |todo: &Value| {
            let status = match todo["status"].as_str()? {
                "in_progress" => TaskStatus::InProgress,
                "completed" => TaskStatus::Completed,
                "cancelled" => TaskStatus::Skipped,
                _ => TaskStatus::Pending,
            };
            Some(Task {
                title: todo["content"].as_str()?.to_owned(),
                status: status.into(),
            })
        };
        let input = self
            .fields
            .raw_input
            .as_ref()
            .filter(|_| self.kind() == ToolKind::Other)?;
        input["todos"].as_array()?.iter().map(task).collect()
    }

    pub fn call(&self, id: &str) -> Call {
        let arguments = self
            .fields
            .raw_input
            .as_ref()
            .map(Value::to_string)
            .filter(|json| json.len() <= MESSAGE_BYTES);
        Call {
            id: id.to_owned(),
            name: self.name().to_owned(),
            arguments: arguments.unwrap_or("{}".to_owned()),
            malformed: false,
        }
    }

    pub fn label(&self, workspace: &Workspace) -> CallLabel {
        CallLabel {
            kind: self.kind(),
            subject: shorten(&self.subject(workspace), SUBJECT_CHARS),
            ..CallLabel::default()
        }
    }

    /// The last lines of a command that is running.
    pub fn tail(&self) -> Option<String> {
        let mut text = Output::default();
        text.push(self.text().as_bytes());
        let tails = [&self.terminal, &text]
            .into_iter()
            .filter(|output| output.total() > 0)
            .map(Output::last_lines);
        tails
            .take(usize::from(
                self.kind() == ToolKind::Shell && self.is_running(),
            ))
            .next()
    }

    /// Before it runs, Claude Code shows a file that it would overwrite as new, and one of the places that it would replace.
    pub fn compare_with_files(&mut self, workspace: &Workspace) {
        let is_everywhere = self
            .fields
            .raw_input
            .as_ref()
            .is_some_and(|input| input["replace_all"] == true);
        for content in self.fields.content.iter_mut().flatten().take(FILES_SHOWN) {
            let ToolCallContent::Diff(Change {
                path,
                old_text,
                new_text,
                ..
            }) = content
            else {
                continue;
            };
            let Some(file) = workspace.text(&path.to_string_lossy()) else {
                continue;
            };
            match old_text.as_deref() {
                Some(old) if is_everywhere && !old.is_empty() && file.contains(old) => {
                    let growth = file.matches(old).count().saturating_mul(new_text.len());
                    let Some(new) = (growth <= GROWTH_BYTES).then(|| file.replace(old, new_text))
                    else {
                        continue;
                    };
                    *new_text = new;
                }
                Some(_) => continue,
                None => {}
            }
            *old_text = Some(file);
        }
    }

    /// Its subject is all that the user has to know, uncut.
    pub fn request(&self, workspace: &Workspace) -> Request {
        let (diff, subject) = (
            self.diff(workspace).map(|(diff, ..)| diff),
            self.subject(workspace),
        );
        let with_input = || {
            self.fields
                .raw_input
                .iter()
                .fold(subject.clone(), |text, input| format!("{text}\n{input:#}"))
        };
        let (kind, subject) = match self.kind() {
            ToolKind::Shell if self.command().is_some() => (ToolKind::Shell, subject),
            kind @ (ToolKind::Edit | ToolKind::Write) if diff.is_some() => (kind, subject),
            kind @ (ToolKind::Edit | ToolKind::Write) => (kind, with_input()),
            _ => (
                ToolKind::Other,
                format!(
                    "{} {}",
                    self.fields.name.as_deref().unwrap_or_default(),
                    with_input()
                )
                .trim()
                .to_owned(),
            ),
        };
        let reason = ["reason", "justification", "description"]
            .into_iter()
            .find_map(|key| self.input(key));
        let reason = shorten(reason.unwrap_or_default(), REASON_CHARS);
        let files: Option<Vec<String>> = self
            .paths()
            .iter()
            .map(|path| workspace.locate(path))
            .collect();
        // What a move or a deletion names need not be all that it touches. Codex shows a move's target only in its diff.
        let has_diff = |path: &String| self.changes().any(|change| change.path == Path::new(path));
        let is_whole = self.fields.kind == Some(Kind::Edit) && self.paths().iter().all(has_diff);
        let files = files.filter(|_| is_whole).unwrap_or_default();
        Request {
            kind,
            approval: Approval {
                subject,
                reason,
                diff,
                ..Approval::default()
            },
            files,
        }
    }

    pub fn report(&self, workspace: &Workspace) -> ToolReport {
        let raw = self.fields.raw_output.clone().unwrap_or_default();
        let exit_code = ["/exit_code", "/metadata/exit"]
            .into_iter()
            .find_map(|at| raw.pointer(at)?.as_i64()?.try_into().ok());
        let has_worked =
            self.fields.status == Some(ToolCallStatus::Completed) && exit_code.unwrap_or(0) == 0;
        let mut output = Output::default();
        output.push(
            raw.as_str()
                .map_or_else(|| self.text(), str::to_owned)
                .as_bytes(),
        );
        let output = if self.terminal.total() > 0 {
            self.terminal.raw()
        } else {
            output.raw()
        };
        let Outcome {
            mut summary,
            mut detail,
            ..
        } = Outcome::printed(
            if has_worked {
                ToolOutcome::Succeeded
            } else {
                ToolOutcome::Failed
            },
            output,
        );
        summary.duration_ms = self
            .started_at
            .elapsed()
            .as_millis()
            .try_into()
            .unwrap_or(u32::MAX);
        summary.exit_code = exit_code.filter(|_| self.kind() == ToolKind::Shell);
        if let Some((diff, added, removed)) = self.diff(workspace).filter(|_| has_worked) {
            (detail.diff, summary.lines_added, summary.lines_removed) =
                (Some(diff), added, removed);
            summary.path = self
                .changes()
                .next()
                .map(|change| shown(&change.path.to_string_lossy(), workspace))
                .unwrap_or_default();
        }
        ToolReport {
            summary,
            detail,
            sighting: None,
        }
    }

    /// The time that it waited for the user is not its own.
    pub fn start_clock(&mut self) {
        self.started_at = Instant::now();
    }

    fn kind(&self) -> ToolKind {
        match self.fields.kind.unwrap_or_default() {
            Kind::Read => ToolKind::Read,
            Kind::Search => ToolKind::Search,
            Kind::Edit
                if self
                    .changes()
                    .next()
                    .is_some_and(|change| change.old_text.is_none()) =>
            {
                ToolKind::Write
            }
            Kind::Edit | Kind::Delete | Kind::Move => ToolKind::Edit,
            Kind::Execute => ToolKind::Shell,
            Kind::Fetch => ToolKind::Fetch,
            _ => ToolKind::Other,
        }
    }

    /// Never its title, which may hold a command or a path: a redacted export shows names.
    fn name(&self) -> &str {
        self.fields.name.as_deref().unwrap_or(match self.kind() {
            ToolKind::Read => "Read",
            ToolKind::Search => "Search",
            ToolKind::Write => "Write",
            ToolKind::Edit => "Edit",
            ToolKind::Shell => "Bash",
            ToolKind::Fetch => "Fetch",
            _ => "Tool",
        })
    }

    fn subject(&self, workspace: &Workspace) -> String {
        let (title, paths) = (self.fields.title.clone().unwrap_or_default(), self.paths());
        let own = match self.kind() {
            ToolKind::Shell => self.command(),
            ToolKind::Fetch => self.input("url").map(str::to_owned),
            ToolKind::Search => self.input("pattern").map(str::to_owned),
            ToolKind::Other => (title == self.name()).then(String::new),
            _ if paths.is_empty() => None,
            _ => Some(
                paths
                    .iter()
                    .map(|path| shown(path, workspace))
                    .collect::<Vec<String>>()
                    .join(", "),
            ),
        };
        own.unwrap_or(title)
    }

    fn command(&self) -> Option<String> {
        match self.fields.raw_input.as_ref()?.get("command")? {
            Value::String(command) => Some(command.clone()),
            words => Some(words.to_string()),
        }
    }

    fn input(&self, key: &str) -> Option<&str> {
        self.fields.raw_input.as_ref()?[key].as_str()
    }

    fn paths(&self) -> Vec<String> {
        let located = self
            .fields
            .locations
            .iter()
            .flatten()
            .map(|location| &location.path);
        let paths = self
            .changes()
            .map(|change| &change.path)
            .chain(located)
            .map(|path| path.to_string_lossy().into_owned());
        paths.collect::<BTreeSet<String>>().into_iter().collect()
    }

    fn text(&self) -> String {
        let texts = self
            .fields
            .content
            .iter()
            .flatten()
            .filter_map(|content| match content {
                ToolCallContent::Content(inner) => text_of(&inner.content),
                _ => None,
            });
        texts.collect::<Vec<&str>>().join("\n")
    }

    fn changes(&self) -> impl Iterator<Item = &Change> {
        let contents = self.fields.content.iter().flatten();
        contents.filter_map(|content| {
            if let ToolCallContent::Diff(change) = content {
                Some(change)
            } else {
                None
            }
        })
    }

    /// Of all its files, with the lines added and removed. Among several, each starts with its path.
    fn diff(&self, workspace: &Workspace) -> Option<(Diff, u32, u32)> {
        let (mut whole, mut added, mut removed, is_of_several) =
            (Diff::default(), 0, 0, self.paths().len() > 1);
        for (
            index,
            Change {
                path,
                old_text,
                new_text,
                ..
            },
        ) in self.changes().enumerate()
        {
            if index >= FILES_SHOWN {
                whole.omitted += new_text.lines().count() as u32;
                continue;
            }
            let path = shown(&path.to_string_lossy(), workspace);
            let Outcome {
                summary, detail, ..
            } = describe_change(&path, old_text.as_deref().unwrap_or_default(), new_text);
            let Diff { lines, omitted } = detail.diff.unwrap_or_default();
            let gap = DiffLine {
                change: LineChange::Gap.into(),
                pieces: is_of_several.then_some(path).into_iter().collect(),
                ..DiffLine::default()
            };
            whole.lines.extend(
                (index > 0 || is_of_several)
                    .then_some(gap)
                    .into_iter()
                    .chain(lines),
            );
            (whole.omitted, added, removed) = (
                whole.omitted + omitted,
                added + summary.lines_added,
                removed + summary.lines_removed,
            );
        }
        self.changes().next().map(|_| (whole, added, removed))
    }
}

pub(crate) fn text_of(block: &ContentBlock) -> Option<&str> {
    if let ContentBlock::Text(text) = block {
        Some(&text.text)
    } else {
        None
    }
}

fn shown(path: &str, workspace: &Workspace) -> String {
    workspace.locate(path).unwrap_or_else(|| path.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(updates: &[Value]) -> (Doing, Workspace, tempfile::TempDir) {
        let (folder, mut doing) = (tempfile::tempdir().unwrap(), Doing::new());
        std::os::unix::fs::symlink("/etc", folder.path().join("out")).unwrap();
        for mut update in updates.iter().cloned() {
            update["toolCallId"] = "a".into();
            doing.update(serde_json::from_value(update).unwrap());
        }
        (
            doing,
            Workspace::open(folder.path(), &Default::default()).unwrap(),
            folder,
        )
    }

    fn change(path: &str) -> Value {
        json!({"type": "diff", "path": path, "oldText": "a\n", "newText": "b\nc\n"})
    }

    #[test]
    fn an_edit_names_its_files_only_if_it_shows_all_of_them_and_all_are_inside() {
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
                json!({"kind": "edit", "content": [change("a.rs")], "locations": [{"path": "moved.rs"}]}),
                &[],
            ),
            (json!({"kind": "move", "content": [change("a.rs")]}), &[]),
        ] {
            let (doing, workspace, _folder) = described(std::slice::from_ref(&update));
            assert_eq!(doing.request(&workspace).files, files, "{update}");
        }
    }

    #[test]
    fn a_change_to_several_files_is_one_diff_with_their_paths() {
        let (doing, workspace, _folder) = described(&[
            json!({"kind": "edit", "content": [change("a.rs"), change("b.rs")]}),
            json!({"status": "completed", "content": []}),
        ]);
        let ToolReport {
            summary, detail, ..
        } = doing.report(&workspace);
        let lines: Vec<String> = detail
            .diff
            .unwrap()
            .lines
            .iter()
            .map(|line| line.pieces.concat())
            .collect();
        assert_eq!(lines, ["a.rs", "a", "b", "c", "b.rs", "a", "b", "c"]);
        assert_eq!((summary.lines_added, summary.lines_removed), (4, 2));
    }

    #[test]
    fn a_card_shows_all_that_would_happen_to_the_file() {
        for (old, input, lines) in [
            (json!(null), json!({}), "a|b|a|z"),
            (json!("a"), json!({"replace_all": true}), "a|z|b|a|z"),
        ] {
            let content = json!([{"type": "diff", "path": "f", "oldText": old, "newText": "z"}]);
            let (mut doing, workspace, folder) =
                described(&[json!({"kind": "edit", "content": content, "rawInput": input})]);
            std::fs::write(folder.path().join("f"), "a\nb\na\n").unwrap();
            doing.compare_with_files(&workspace);
            let diff = doing.request(&workspace).approval.diff.unwrap();
            assert_eq!(
                diff.lines
                    .iter()
                    .map(|line| line.pieces.concat())
                    .collect::<Vec<_>>()
                    .join("|"),
                lines
            );
        }
    }

    #[test]
    fn a_command_has_its_output_and_exit_code_and_is_not_named_after_its_title() {
        let printed = |data: &str| json!({"_meta": {"terminal_output_delta": {"data": data}}});
        let (doing, workspace, _folder) = described(&[
            json!({"kind": "execute", "title": "cat key"}),
            printed("No such "),
            printed("file"),
            json!({"status": "completed", "rawOutput": {"exit_code": 1}}),
        ]);
        let ToolReport {
            summary, detail, ..
        } = doing.report(&workspace);
        assert_eq!(
            (summary.outcome(), summary.exit_code, &*detail.output),
            (ToolOutcome::Failed, Some(1), "No such file")
        );
        assert_eq!(
            [doing.call("a").name, doing.label(&workspace).subject],
            ["Bash", "cat key"]
        );
    }

    #[test]
    fn a_to_do_list_is_taken_from_a_calls_input() {
        let (doing, ..) = described(&[
            json!({"rawInput": {"todos": [{"content": "Test", "status": "cancelled"}]}}),
        ]);
        assert_eq!(
            doing.tasks().unwrap(),
            [Task {
                title: "Test".into(),
                status: TaskStatus::Skipped.into()
            }]
        );
    }
}
