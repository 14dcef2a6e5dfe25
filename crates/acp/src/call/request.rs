//! What the user is shown of a call that asks for permission.

use std::path::Path;

use agent_client_protocol::v1::schema::{Diff as AcpDiff, ToolCallContent, ToolKind as AcpKind};
use policy::OutsideRequest;
use protocol::{Approval, ToolKind, shorten};
use workspace::Workspace;

use super::{MAX_FILES_SHOWN, TrackedCall};

/// The most that replacing every occurrence may add to a file, for a card to show the whole change.
const MAX_GROWTH_BYTES: usize = 10 << 20;

const MAX_REASON_CHARS: usize = 500;

/// The arguments in which agents say why they make a call.
const REASON_KEYS: [&str; 3] = ["reason", "justification", "description"];

impl TrackedCall {
    /// Makes the call's changes show all that would happen to their files.
    ///
    /// Before a call runs, Claude Code shows a file that it would overwrite as new, and only one of
    /// the places that it would replace.
    pub fn compare_with_files(&mut self, workspace: &Workspace) {
        let replaces_all = self
            .fields
            .raw_input
            .as_ref()
            .is_some_and(|input| input["replace_all"] == true);

        for content in self
            .fields
            .content
            .iter_mut()
            .flatten()
            .take(MAX_FILES_SHOWN)
        {
            if let ToolCallContent::Diff(change) = content
                && let Some(file) = workspace.text(&change.path.to_string_lossy())
            {
                if change.old_text.is_none() {
                    change.old_text = Some(file);
                } else if replaces_all {
                    widen_to_whole_file(change, file);
                }
            }
        }
    }

    /// Returns the request for the session to decide. Its subject is all that the user has to know,
    /// and is never cut.
    pub fn request(&self, workspace: &Workspace) -> OutsideRequest {
        let diff = self.combined_change(workspace).map(|change| change.diff);
        let subject = self.subject(workspace);

        let (kind, subject) = match self.kind() {
            ToolKind::Shell if self.command().is_some() => (ToolKind::Shell, subject),
            kind @ (ToolKind::Edit | ToolKind::Write) if diff.is_some() => (kind, subject),
            kind @ (ToolKind::Edit | ToolKind::Write) => (kind, self.with_arguments(subject)),
            kind => {
                let name = self.fields.name.as_deref().unwrap_or_default();
                let whole = format!("{name} {}", self.with_arguments(subject));
                // A grant for a command must never cover a call whose command is not known.
                let kind = if kind == ToolKind::Shell {
                    ToolKind::Other
                } else {
                    kind
                };
                (kind, whole.trim().to_owned())
            }
        };

        let reason = REASON_KEYS.into_iter().find_map(|key| self.input(key));
        let approval = Approval {
            subject,
            reason: shorten(reason.unwrap_or_default(), MAX_REASON_CHARS),
            diff,
            ..Approval::default()
        };
        OutsideRequest {
            kind,
            approval,
            files: self.edited_files(workspace).unwrap_or_default(),
            names_protected_file: self.names_protected_file(workspace),
        }
    }

    fn names_protected_file(&self, workspace: &Workspace) -> bool {
        let mut files = self
            .paths()
            .into_iter()
            .filter_map(|path| workspace.follow(&path));
        matches!(self.kind(), ToolKind::Edit | ToolKind::Write)
            && files
                .any(|file| workspace.belongs_to_git(&file) || workspace.belongs_to_agent(&file))
    }

    fn with_arguments(&self, subject: String) -> String {
        match &self.fields.raw_input {
            Some(arguments) => format!("{subject}\n{arguments:#}"),
            None => subject,
        }
    }

    /// Returns the files that an edit changes, if it shows them all and all are in the workspace.
    ///
    /// What a move or a deletion names need not be all that it touches. Codex shows a move's target
    /// only in its diff.
    fn edited_files(&self, workspace: &Workspace) -> Option<Vec<String>> {
        if self.fields.kind != Some(AcpKind::Edit) {
            return None;
        }

        let mut files = Vec::new();
        for path in self.paths() {
            let is_shown = self.changes().any(|change| change.path == Path::new(&path));
            if !is_shown {
                return None;
            }
            files.push(workspace.locate(&path)?);
        }
        Some(files)
    }
}

/// Turns a change of one occurrence into the change of all the occurrences in `file`.
fn widen_to_whole_file(change: &mut AcpDiff, file: String) {
    let old = change.old_text.as_deref().unwrap_or_default();
    if old.is_empty() {
        return;
    }
    let occurrences = file.matches(old).count();
    let growth = occurrences.saturating_mul(change.new_text.len());
    if occurrences == 0 || growth > MAX_GROWTH_BYTES {
        return;
    }

    change.new_text = file.replace(old, &change.new_text);
    change.old_text = Some(file);
}
