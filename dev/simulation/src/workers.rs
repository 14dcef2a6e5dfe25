//! Stand-ins for what carries out the rules' effects: the model, the tools and the checkpoints.

use protocol::block::Content;
use protocol::{
    Access, Approval, Block, Call, Reply, Restored, SandboxKind, Span, ToolKind, ToolOutcome,
};
use session::{
    CallLabel, CheckpointJob, Effect, Input, ModelRequest, State, ToolReport, ToolRun,
    WorkspaceScan,
};

use crate::operation::Behaviour;

/// These arguments have the fields of every tool, so they suit any call.
const ANY_ARGUMENTS: &str = r#"{"plan": "1. a", "files": ["a"], "checks": ["c"], "command": "c", "question": "q", "prompt": "p"}"#;

/// What a running effect did next.
pub(crate) enum Progress {
    None,
    /// The model streamed a word of its reply to this request.
    Streamed {
        request: u64,
    },
    /// The effect ended, with this input for the rules.
    Finished(Input),
}

/// `partial` is the text that the current request has streamed so far.
pub(crate) fn advance(
    state: &State,
    effect: Effect,
    behaviour: Behaviour,
    partial: &str,
) -> Progress {
    match effect {
        Effect::CallModel(request) => advance_request(request, behaviour, partial),
        Effect::RunTool(run) => Progress::Finished(finish_tool(state, run, behaviour)),
        Effect::RunCheckpointJob(job) => Progress::Finished(finish_checkpoint_job(job)),
        Effect::AwaitReset(_) | Effect::AddWorktree { .. } | Effect::RemoveWorktree { .. } => {
            Progress::None
        }
    }
}

fn advance_request(request: ModelRequest, behaviour: Behaviour, partial: &str) -> Progress {
    let input = match behaviour {
        // A subagent's text is not streamed.
        Behaviour::Stream if request.subagent.is_some() => return Progress::None,
        Behaviour::Stream => {
            return Progress::Streamed {
                request: request.id,
            };
        }
        Behaviour::Answer => reply(request.id, [Content::Text("Done.".to_owned())]),
        Behaviour::PlanInText => reply(request.id, [Content::Text("Plan:\n1. a\n2. b".to_owned())]),
        Behaviour::Call(names) => reply(request.id, names.iter().copied().map(call_of)),
        Behaviour::Fail => Input::ModelFailed {
            request: request.id,
            partial: partial.to_owned(),
            error: "429".into(),
            resets_at: 0,
        },
    };
    Progress::Finished(input)
}

fn reply(request: u64, contents: impl IntoIterator<Item = Content>) -> Input {
    let reply = Reply {
        blocks: contents.into_iter().map(Block::from).collect(),
        ..Reply::default()
    };
    Input::Replied {
        request,
        labels: reply.calls().map(label_of).collect(),
        reply,
    }
}

fn call_of(tool: &str) -> Content {
    Content::Call(Call {
        name: tool.to_owned(),
        arguments: ANY_ARGUMENTS.to_owned(),
        ..Call::default()
    })
}

fn label_of(call: &Call) -> CallLabel {
    let kind = match call.name.as_str() {
        "Read" => ToolKind::Read,
        "Write" => ToolKind::Write,
        "Bash" => ToolKind::Shell,
        "Agent" => ToolKind::Agent,
        "AskUserQuestion" => ToolKind::Question,
        "ExitPlanMode" => ToolKind::Plan,
        _ => ToolKind::Unknown,
    };
    CallLabel {
        kind,
        ..CallLabel::default()
    }
}

fn finish_tool(state: &State, run: ToolRun, behaviour: Behaviour) -> Input {
    let mut report = ToolReport::default();

    if run.kind == ToolKind::Check {
        // A plan's check leaves a stray file. It has no random choice of its own, so it borrows
        // the model's to decide whether it fails.
        let fails = matches!(behaviour, Behaviour::Call(_));
        report.scan = Some(scan_with_changes(&["stray"]));
        report.summary.set_outcome(if fails {
            ToolOutcome::Failed
        } else {
            ToolOutcome::Succeeded
        });
    } else if only_asks(state, &run) {
        return Input::ToolAsked {
            key: run.key,
            approval: Approval::default(),
        };
    } else if run.call.name == "Bash" && run.access != Access::ReadOnly {
        // A command that may write changes a planned file and an unplanned one, and becomes a job.
        report.scan = Some(scan_with_changes(&["a", &run.key]));
        report.summary.set_outcome(ToolOutcome::Backgrounded);
    } else {
        report.summary.set_outcome(ToolOutcome::Succeeded);
    }

    Input::ToolReturned {
        key: run.key,
        report,
    }
}

/// Returns whether a run changes nothing and only asks for approval, as a file tool does when it
/// shows its diff.
pub(crate) fn only_asks(state: &State, run: &ToolRun) -> bool {
    let context = state.policy_context(&run.key, SandboxKind::default(), Vec::new());
    run.access == Access::GrantedOnly && context.grants.for_call.is_none()
}

fn finish_checkpoint_job(job: CheckpointJob) -> Input {
    match job {
        CheckpointJob::Checkpoint(sequence, _) => Input::Checkpointed {
            sequence,
            scan: scan_with_changes(&[]),
        },
        CheckpointJob::Restore(sequence, _) => Input::Restored(Restored {
            sequence,
            ..Restored::default()
        }),
    }
}

fn scan_with_changes(paths: &[&str]) -> WorkspaceScan {
    WorkspaceScan {
        span: Span::new("a", "b"),
        watched: Span::new("a", "b"),
        changed: paths.iter().map(ToString::to_string).collect(),
        ..WorkspaceScan::default()
    }
}
