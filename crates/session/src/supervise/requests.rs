//! What an agent that runs its own tools is told when it asks for leave.

use protocol::event::Kind;
use protocol::{Access, Approval, Grant, GrantKind, Permissions, ToolCall, ToolKind, ToolOutcome};

use crate::change::Change;

/// Besides those that start with a dot, these hold an agent's own permissions.
const SETTINGS: [&str; 2] = ["opencode.json", "opencode.jsonc"];

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub kind: ToolKind,
    /// Its subject, reason and diff.
    pub approval: Approval,
    /// Relative to the workspace, with links followed. Empty unless all that the call names are inside it.
    pub files: Vec<String>,
}

impl Change {
    /// The call goes on, is refused, or waits for the user. While planning, only the user lets one through.
    pub(super) fn weigh(
        &mut self,
        call: ToolCall,
        Request {
            kind,
            approval,
            files,
        }: Request,
    ) {
        let call = ToolCall {
            kind: kind.into(),
            ..call
        };
        if self.in_plan_mode() && changes_files(&call) {
            return self.refuse_change(call);
        }
        let grant = (kind == ToolKind::Shell && !self.in_plan_mode())
            .then(|| Grant::new(GrantKind::UnconfinedCommand, &approval.subject));
        let is_allowed = match self.permissions() {
            _ if self.in_plan_mode() => false,
            Permissions::Full => true,
            Permissions::Workspace if changes_files(&call) => {
                !files.is_empty() && files.iter().all(|path| is_plain(path))
            }
            _ => grant
                .as_ref()
                .is_some_and(|grant| self.facts.grants.contains(grant)),
        };
        if !is_allowed {
            let grants = grant.into_iter().collect();
            self.seek_approval(
                call,
                Approval {
                    access: Access::Unconfined.into(),
                    grants,
                    ..approval
                },
            );
        }
    }

    /// For a call that the user has allowed. Plan mode may have come on since it asked.
    pub(super) fn let_through(&mut self, call: ToolCall) {
        if self.in_plan_mode() && changes_files(&call) {
            return self.refuse_change(call);
        }
        self.emit(Kind::ToolStarted(call));
    }

    fn refuse_change(&mut self, call: ToolCall) {
        self.answer(
            call,
            ToolOutcome::Refused,
            "Refused: plan mode is on, so nothing may be changed.",
        );
    }
}

fn changes_files(call: &ToolCall) -> bool {
    matches!(call.kind(), ToolKind::Write | ToolKind::Edit)
}

/// With git's hooks or its own settings, an agent could have commands run unasked.
fn is_plain(path: &str) -> bool {
    path.split('/').all(|name| {
        !name.starts_with('.') && !SETTINGS.iter().any(|file| file.eq_ignore_ascii_case(name))
    })
}
