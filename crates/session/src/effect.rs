//! What the host should be doing for a session right now.

use protocol::{Access, Approval, Call, ToolKind};

use crate::checkpoint::CheckpointJob;
use crate::state::{OpenCall, State};

/// None changes while it is in flight.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    CallModel(ModelStep),
    RunTool(ToolRun),
    DoChore(CheckpointJob),
    /// Until this time, in milliseconds since the Unix epoch.
    AwaitReset(i64),
    /// For the subagent of the call with this key.
    AddWorktree {
        key: String,
        access: Access,
    },
    /// Unless it holds work that would be lost.
    RemoveWorktree {
        key: String,
        access: Access,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModelStep {
    pub subagent: Option<String>,
    pub folder: String,
    pub run: u64,
    pub step: u64,
    pub planning: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolRun {
    pub key: String,
    pub kind: ToolKind,
    pub call: Call,
    pub folder: String,
    pub access: Access,
    pub approved: Option<Approval>,
    /// For an MCP tool: the server that the call was made to, and allowed for.
    pub server: String,
}

/// Work in flight that is no longer among these must be cancelled.
pub fn effects(session: &State) -> Vec<Effect> {
    let scheduled = session.shared.pause.filter(|pause| pause.is_scheduled);
    let mut effects: Vec<Effect> = scheduled
        .map(|pause| Effect::AwaitReset(pause.resets_at))
        .into_iter()
        .collect();
    effects.extend(session.chores.first().cloned().map(Effect::DoChore));
    for (subagent, agent) in session.agents() {
        let (run, step, planning) = (agent.shared.run, agent.request, agent.planning);
        let worktree = Some(&agent.shared.workspace).filter(|folder| !folder.is_empty());
        let folder = worktree.unwrap_or(&session.shared.workspace);
        // Its tools would not wait for the turn's checkpoint, so the request does.
        let runs_tools = agent.shared.abilities().runs_tools;
        let is_early = runs_tools
            && session
                .chores
                .first()
                .is_some_and(|chore| chore.sequence() < step);
        if agent.shared.step != 0 && !is_early {
            let subagent = subagent.map(str::to_owned);
            effects.push(Effect::CallModel(ModelStep {
                subagent,
                folder: folder.clone(),
                run,
                step,
                planning,
            }));
        }
        if runs_tools && agent.shared.step != 0 {
            continue;
        }
        for OpenCall {
            call,
            request,
            approved,
            ..
        } in agent.calls.iter().filter(|open| agent.is_in_hand(open))
        {
            let (key, access) = (call.key.clone(), call.access());
            effects.push(match call.kind() {
                ToolKind::Agent if agent.subagents.contains_key(&key) => {
                    Effect::RemoveWorktree { key, access }
                }
                ToolKind::Agent => Effect::AddWorktree { key, access },
                _ => {
                    let server = call.server.clone();
                    let (kind, call, folder, approved) = (
                        call.kind(),
                        request.clone(),
                        folder.clone(),
                        approved.clone(),
                    );
                    Effect::RunTool(ToolRun {
                        key,
                        kind,
                        call,
                        folder,
                        access,
                        approved,
                        server,
                    })
                }
            });
        }
    }
    effects
}
