//! The result of a call that has ended.

use agent_client_protocol::v1::schema::{ContentBlock, ToolCallContent, ToolCallStatus};
use protocol::{Detail, Diff, DiffLine, LineChange, ToolFinished, ToolKind, ToolOutcome};
use serde_json::{Value, json};
use session::ToolReport;
use workspace::{FileChange, Workspace, styled};

use super::{MAX_FILES_SHOWN, TrackedCall, as_output, display_path};

/// Where agents put a command's exit code in a call's raw output, as JSON pointers.
const EXIT_CODE_POINTERS: [&str; 2] = ["/exit_code", "/metadata/exit"];

impl TrackedCall {
    /// Returns the call's result, for the session to store.
    pub fn report(&self, workspace: &Workspace) -> ToolReport {
        let exit_code = self.exit_code();
        let has_succeeded =
            self.fields.status == Some(ToolCallStatus::Completed) && exit_code.unwrap_or(0) == 0;
        let outcome = if has_succeeded {
            ToolOutcome::Succeeded
        } else {
            ToolOutcome::Failed
        };

        let mut detail = match self.rich_output() {
            Some(rich) => Detail {
                images: rich.images,
                ..detail_of(as_output(&rich.text).raw())
            },
            None => detail_of(self.output()),
        };
        let mut summary = ToolFinished {
            outcome: outcome.into(),
            images: detail.images.len() as u32,
            duration_ms: self
                .started_at
                .elapsed()
                .as_millis()
                .try_into()
                .unwrap_or(u32::MAX),
            ..ToolFinished::default()
        };
        if self.kind() == ToolKind::Shell {
            summary.exit_code = exit_code;
        }

        if has_succeeded
            && let Some(first) = self.changes().next()
            && let Some(change) = self.combined_change(workspace)
        {
            summary.path = display_path(&first.path.to_string_lossy(), workspace);
            summary.lines_added = change.lines_added;
            summary.lines_removed = change.lines_removed;
            detail.diff = Some(change.diff);
        }
        ToolReport {
            summary,
            detail,
            scan: None,
        }
    }

    /// Returns the changes to all of the call's files as one, if it has any. Among several files,
    /// each starts with its path.
    pub(super) fn combined_change(&self, workspace: &Workspace) -> Option<FileChange> {
        self.changes().next()?;
        let has_several_files = self.paths().len() > 1;
        let mut combined = FileChange {
            diff: Diff::default(),
            lines_added: 0,
            lines_removed: 0,
        };

        for (index, change) in self.changes().enumerate() {
            if index >= MAX_FILES_SHOWN {
                combined.diff.omitted += change.new_text.lines().count() as u32;
                continue;
            }

            if has_several_files {
                let path = display_path(&change.path.to_string_lossy(), workspace);
                combined.diff.lines.push(gap(vec![path]));
            } else if index > 0 {
                combined.diff.lines.push(gap(Vec::new()));
            }

            let old_text = change.old_text.as_deref().unwrap_or_default();
            let part = FileChange::new(old_text, &change.new_text);
            combined.diff.lines.extend(part.diff.lines);
            combined.diff.omitted += part.diff.omitted;
            combined.lines_added += part.lines_added;
            combined.lines_removed += part.lines_removed;
        }
        Some(combined)
    }

    fn exit_code(&self) -> Option<i32> {
        let raw = self.fields.raw_output.as_ref()?;
        EXIT_CODE_POINTERS.into_iter().find_map(|pointer| {
            let code = raw.pointer(pointer)?.as_i64()?;
            i32::try_from(code).ok()
        })
    }

    /// Returns a result that may have images, read as that of an MCP tool is and with the same
    /// limits. The two protocols write their content alike.
    fn rich_output(&self) -> Option<mcp::Output> {
        let mut blocks = Vec::new();
        for content in self.fields.content.iter().flatten() {
            if let ToolCallContent::Content(inner) = content {
                blocks.push(&inner.content);
            }
        }
        if blocks
            .iter()
            .any(|block| matches!(block, ContentBlock::Image(_)))
        {
            return Some(mcp::Output::new(&json!({"content": blocks})));
        }

        // Codex passes an MCP tool's result on as it is.
        let result = self.fields.raw_output.as_ref()?.get("result")?;
        result["content"]
            .is_array()
            .then(|| mcp::Output::new(result))
    }

    /// Returns what the call printed or returned, with its terminal escapes.
    fn output(&self) -> String {
        if self.terminal.total() > 0 {
            return self.terminal.raw();
        }
        match &self.fields.raw_output {
            Some(Value::String(text)) => as_output(text).raw(),
            _ => as_output(&self.text()).raw(),
        }
    }
}

/// Stores an output so that the user sees a terminal's colours, and the model no escapes.
fn detail_of(output: String) -> Detail {
    if !output.contains('\x1b') {
        return Detail {
            output,
            ..Detail::default()
        };
    }
    let styled = styled(&output);
    Detail {
        output: styled.text.clone(),
        styled: Some(styled),
        ..Detail::default()
    }
}

/// Makes the line that separates two changes, with a heading or none.
fn gap(heading: Vec<String>) -> DiffLine {
    DiffLine {
        change: LineChange::Gap.into(),
        pieces: heading,
        ..DiffLine::default()
    }
}
