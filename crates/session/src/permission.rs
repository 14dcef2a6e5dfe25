//! What a call may do, and when the user has to be asked.

use protocol::event::Kind;
use protocol::{
    Access, Approval, Grant, GrantKind, Permissions, Reason, Refusal, SandboxKind, SetPermissions,
    ToolCall, ToolKind, ToolOutcome, shorten,
};
use serde::Deserialize;
use wording::phrase;

use crate::change::Change;
use crate::state::{OpenCall, State};
use crate::subagent;

/// Linux takes no longer argument than 128 KB.
const COMMAND_BYTES: usize = 100_000;
const REASON_CHARS: usize = 500;

/// Who is being offered tools, and where.
#[derive(Clone, Copy, Debug, Default)]
pub struct Role {
    pub planning: bool,
    pub is_subagent: bool,
    pub sandbox: SandboxKind,
}

pub(crate) enum Clearance {
    Run(Access),
    Ask(Approval),
    NotWhilePlanning,
}

#[derive(Deserialize)]
struct ShellRequest {
    command: String,
    #[serde(alias = "run_in_background")]
    background: Option<bool>,
    access: Option<Wish>,
    reason: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Wish {
    Workspace,
    Network,
    Full,
}

pub fn is_offered(kind: ToolKind, role: Role) -> bool {
    let fits_mode = if role.planning {
        is_harmless(kind, role.sandbox)
    } else {
        kind != ToolKind::Plan
    };
    fits_mode && (!role.is_subagent || subagent::may_use(kind))
}

/// Lists what plan mode allows, so that a kind added later is refused until someone decides otherwise.
fn is_harmless(kind: ToolKind, sandbox: SandboxKind) -> bool {
    use ToolKind::{Agent, Fetch, Plan, Question, Read, Recall, Search, Shell};
    matches!(
        kind,
        Read | Recall | Search | Fetch | Question | Agent | Plan
    ) || (kind == Shell && sandbox != SandboxKind::None)
}

impl State {
    /// A run's mode is fixed, but turning plan mode on closes the gate at once.
    pub(crate) fn in_plan_mode(&self) -> bool {
        self.planning || self.shared.plan_mode
    }
}

impl Change {
    pub(crate) fn set_permissions(&mut self, set: SetPermissions) -> Result<(), Refusal> {
        if set.permissions() == Permissions::Unspecified {
            return Err(Refusal::new(
                Reason::Invalid,
                phrase!("The permissions must be ask, workspace or full."),
            ));
        }
        let is_tighter = set.permissions() < self.permissions().or_usual();
        self.emit(Kind::PermissionsSet(set));
        if is_tighter {
            self.ask_about_jobs();
        }
        Ok(())
    }

    pub(crate) fn in_plan_mode(&self) -> bool {
        self.state().planning || self.session().in_plan_mode()
    }

    pub(crate) fn is_barred(&self, kind: ToolKind) -> bool {
        self.in_plan_mode() && !is_harmless(kind, self.facts.sandbox)
    }

    pub(crate) fn refuse_in_plan_mode(&mut self, call: ToolCall) {
        let means = match self.facts.sandbox {
            SandboxKind::None => "Read, Glob and Grep",
            _ => "Read, Glob, Grep and plain Bash commands, with no `access` or `background`,",
        };
        let refusal = format!(
            "Refused: plan mode is on, so nothing may be changed. Use {means} to research, and put this action in a plan \
             for the user to approve."
        );
        self.answer(call, ToolOutcome::Refused, refusal);
    }

    /// For a call that has passed the gate. An error is worded for the model.
    pub(crate) fn clear(&self, open: &OpenCall) -> Result<Clearance, String> {
        Ok(Clearance::Run(
            match (open.call.kind(), self.permissions()) {
                (ToolKind::Shell | ToolKind::Check, _) => return self.clear_command(open),
                (ToolKind::Mcp, _) => return Ok(self.clear_mcp_call(open)),
                (ToolKind::Fetch, _) | (ToolKind::Write | ToolKind::Edit, Permissions::Ask) => {
                    Access::GrantedOnly
                }
                (ToolKind::Write | ToolKind::Edit, Permissions::Full) => Access::Unconfined,
                (ToolKind::Write | ToolKind::Edit, _) => Access::Workspace,
                _ => Access::ReadOnly,
            },
        ))
    }

    /// Making a worktree runs git, and with it whatever the repository tells git to run.
    pub(crate) fn clear_worktree(&self, open: &OpenCall) -> Clearance {
        let access = match (self.permissions(), self.facts.sandbox) {
            (Permissions::Full, _) => return Clearance::Run(Access::Unconfined),
            (_, SandboxKind::None) => Access::Unconfined,
            _ => Access::Workspace,
        };
        let needed = self.commands_ask().then(|| match access {
            Access::Unconfined => Grant::new(GrantKind::UnconfinedCommand, "git worktree"),
            _ => Grant::new(GrantKind::Worktrees, ""),
        });
        let approval = Approval {
            subject: open.call.subject.clone(),
            access: access.into(),
            ..Approval::default()
        };
        self.unless_granted(open, approval, needed)
    }

    /// Plan mode or tighter permissions may have come since the worktree was made.
    pub(crate) fn may_remove_worktree(&self, open: &OpenCall) -> bool {
        let may_be_unconfined =
            self.permissions() == Permissions::Full || self.facts.sandbox == SandboxKind::None;
        !self.in_plan_mode() && (open.call.access() != Access::Unconfined || may_be_unconfined)
    }

    /// A server runs outside the sandbox, and its word that a tool only reads is not taken.
    fn clear_mcp_call(&self, open: &OpenCall) -> Clearance {
        let grant = Grant {
            server: open.call.server.clone(),
            ..Grant::new(GrantKind::Tool, &open.request.name)
        };
        let lasts = self.permissions() != Permissions::Ask;
        let is_allowed = self.permissions() == Permissions::Full
            || (lasts && self.session().grants.contains(&grant));
        let arguments = open
            .request
            .parse(serde_json::from_str::<serde_json::Value>)
            .unwrap_or_default();
        let subject = format!("{} {arguments:#}", open.request.name);
        let approval = Approval {
            subject,
            access: Access::Unconfined.into(),
            lasts,
            ..Approval::default()
        };
        self.unless_granted(open, approval, (!is_allowed).then_some(grant))
    }

    fn clear_command(&self, open: &OpenCall) -> Result<Clearance, String> {
        let ShellRequest {
            command,
            background,
            access,
            reason,
        } = open.request.parse(serde_json::from_str)?;
        let (wish, reason) = (
            access.unwrap_or(Wish::Workspace),
            reason.unwrap_or_default(),
        );
        if command.len() > COMMAND_BYTES {
            return Err("The command is over 100 KB. Write it to a file, and run that.".to_owned());
        }
        if self.in_plan_mode() {
            let is_plain = wish == Wish::Workspace && background != Some(true);
            return Ok(if is_plain {
                Clearance::Run(Access::ReadOnly)
            } else {
                Clearance::NotWhilePlanning
            });
        }
        if self.permissions() == Permissions::Full {
            return Ok(Clearance::Run(Access::Unconfined));
        }
        if wish != Wish::Workspace && reason.trim().is_empty() {
            return Err(
                "`access` needs a `reason`: one sentence that the user decides by.".to_owned(),
            );
        }
        let network = Grant::new(GrantKind::Network, "");
        let (access, needed) = if wish == Wish::Full || self.facts.sandbox == SandboxKind::None {
            (
                Access::Unconfined,
                [
                    Some(Grant::new(GrantKind::UnconfinedCommand, &command)),
                    None,
                ],
            )
        } else {
            let has_network = wish == Wish::Network || self.facts.grants.contains(&network);
            let to_run = self
                .commands_ask()
                .then(|| Grant::new(GrantKind::Command, &command));
            (
                if has_network {
                    Access::Network
                } else {
                    Access::Workspace
                },
                [to_run, has_network.then_some(network)],
            )
        };
        let reason = shorten(reason.trim(), REASON_CHARS);
        let approval = Approval {
            subject: command,
            access: access.into(),
            reason,
            ..Approval::default()
        };
        Ok(self.unless_granted(open, approval, needed.into_iter().flatten()))
    }

    pub(crate) fn permissions(&self) -> Permissions {
        self.session().shared.permissions()
    }

    /// Landlock cannot keep a command from writing `.git/hooks`, which the user's own git would then run.
    fn commands_ask(&self) -> bool {
        self.permissions() == Permissions::Ask
            || matches!(
                self.facts.sandbox,
                SandboxKind::None | SandboxKind::Landlock
            )
    }

    /// An approval covers only the access that its card showed: a restart may have brought a weaker sandbox.
    fn unless_granted(
        &self,
        open: &OpenCall,
        approval: Approval,
        needed: impl IntoIterator<Item = Grant>,
    ) -> Clearance {
        let approved = open
            .approved
            .as_ref()
            .filter(|approved| approved.access == approval.access);
        let is_granted = |grant: &Grant| {
            self.facts.grants.contains(grant)
                || approved.is_some_and(|approved| approved.grants.contains(grant))
        };
        let needed: Vec<Grant> = needed.into_iter().collect();
        if needed.iter().all(is_granted) {
            return Clearance::Run(approval.access());
        }
        let grants = needed
            .into_iter()
            .filter(|grant| !self.facts.grants.contains(grant))
            .collect();
        Clearance::Ask(Approval { grants, ..approval })
    }
}
