//! The calls about an approved plan and its changes, and the report.

use std::sync::Arc;

use protocol::command::Action;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::rewind::Target;
use protocol::{
    Changes, Check, CheckOutcome, ContinuePlan, FileChange, Reason, Refusal, Report, Rewind,
    SessionId, Standing, Task, Turn,
};
use serde::Deserialize;
use serde_json::{Value, json};
use wording::phrase;

use crate::host::Host;

#[derive(Deserialize)]
pub(super) struct GoBack {
    turn: Option<u64>,
    undo: Option<u64>,
    files: Option<bool>,
    conversation: Option<bool>,
    basis: Option<String>,
    keep: Option<Vec<String>>,
    take: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Scope {
    turn: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct GoOn {
    plan_id: Option<String>,
    end: Option<bool>,
}

impl GoBack {
    pub fn action(self) -> Action {
        Action::Rewind(self.rewind())
    }

    fn rewind(self) -> Rewind {
        let target = self.undo.map(Target::Undo).or(self.turn.map(Target::Turn));
        let (files, conversation) = (self.files != Some(false), self.conversation != Some(false));
        Rewind {
            target,
            files,
            conversation,
            basis: self.basis.unwrap_or_default(),
            keep: self.keep.unwrap_or_default(),
            take: self.take.unwrap_or_default(),
        }
    }
}

pub(super) fn go_on(GoOn { plan_id, end }: GoOn) -> Action {
    Action::ContinuePlan(ContinuePlan {
        plan_id: plan_id.unwrap_or_default(),
        end: end == Some(true),
    })
}

pub(super) async fn preview(
    host: &Arc<Host>,
    id: &SessionId,
    request: GoBack,
) -> Result<Value, Refusal> {
    let changes = changes_for(host, id, Query::RewindPreview(request.rewind())).await?;
    let file = |change: &FileChange| {
        with(
            with(file(change), "foreign", change.is_foreign),
            "database",
            change.is_database,
        )
    };
    let basis = changes.span.as_ref().map(|span| &span.before);
    let files: Value = changes.files.iter().map(file).collect();
    Ok(
        json!({"files": files, "omitted": changes.omitted, "basis": basis, "staying": changes.staying}),
    )
}

pub(super) async fn changes(
    host: &Arc<Host>,
    id: &SessionId,
    Scope { turn }: Scope,
) -> Result<Value, Refusal> {
    let turns = if let Answer::Timeline(timeline) = host.inspect(id, Query::Timeline(true)).await? {
        timeline.turns
    } else {
        Vec::new()
    };
    let span = match turn.map(|sequence| turns.iter().find(|turn| turn.sequence == sequence)) {
        Some(turn) => turn
            .ok_or(Refusal::new(
                Reason::NotFound,
                phrase!("The conversation has no such turn."),
            ))?
            .span
            .clone(),
        None => host.state(id).await?.shared.span,
    };
    let changes = if let Some(span) = span {
        changes_for(host, id, Query::Changes(span)).await?
    } else {
        Changes::default()
    };
    let turn = |turn: &Turn| json!({"turn": turn.sequence, "title": turn.title, "at": turn.at});
    let (turns, files): (Value, Value) = (
        turns.iter().map(turn).collect(),
        changes.files.iter().map(file).collect(),
    );
    Ok(json!({"turns": turns, "files": files, "omitted": changes.omitted}))
}

pub(super) fn report(report: &Report) -> Value {
    let check = |check: &Check| {
        let outcome = match report.outcome_of(check) {
            CheckOutcome::NotRun => "notRun",
            CheckOutcome::Passed => "passed",
            CheckOutcome::Failed => "failed",
            CheckOutcome::Denied => "denied",
            CheckOutcome::OutOfDate => "outOfDate",
        };
        json!({"command": check.command, "outcome": outcome, "exitCode": check.exit_code})
    };
    let file = |change: &FileChange| {
        let standing = match change.standing() {
            Standing::Planned => "planned",
            Standing::Unplanned => "unplanned",
            Standing::Amended => "amended",
            Standing::Changed => "changed",
        };
        with(
            with(file(change), "standing", standing),
            "foreign",
            change.is_foreign,
        )
    };
    let changes = report.changes.clone().unwrap_or_default();
    json!({
        "planId": report.plan.as_ref().map(|plan| plan.id()),
        "steps": report.tasks.iter().flat_map(|list| &list.tasks).map(task).collect::<Value>(),
        "files": changes.files.iter().map(file).collect::<Value>(),
        "omitted": changes.omitted,
        "complete": report.is_complete(),
        "unknown": report.unknown_because(),
        "outOfDate": report.is_stale(),
        "untouched": report.untouched,
        "litter": report.litter,
        "checks": report.checks.iter().map(check).collect::<Value>(),
    })
}

pub(super) fn task(task: &Task) -> Value {
    json!({"title": task.title, "status": session::status_name(task.status())})
}

async fn changes_for(host: &Arc<Host>, id: &SessionId, query: Query) -> Result<Changes, Refusal> {
    Ok(
        if let Answer::Changes(changes) = host.inspect(id, query).await? {
            changes
        } else {
            Changes::default()
        },
    )
}

fn file(change: &FileChange) -> Value {
    let (fate, from) = (
        ["modified", "added", "deleted", "renamed"][change.fate() as usize],
        &change.renamed_from,
    );
    json!({
        "path": change.path, "change": fate, "from": (!from.is_empty()).then_some(from),
        "added": change.lines_added, "removed": change.lines_removed,
    })
}

fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}
