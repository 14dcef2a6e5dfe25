//! The calls that settle a card: a plan, an approval or a question.

use protocol::command::Action;
use protocol::{
    Amendments, DecideAsk, DecidePlan, Decision, Launch, ModelChoice, Refusal, Review, Terms,
    Verdict,
};
use serde::Deserialize;

use super::request::named;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Decide {
    plan_id: Option<String>,
    kind: DecisionKind,
    input: Option<String>,
    edited: Option<Edited>,
    fresh_context: Option<bool>,
    amendments: Option<String>,
}

#[derive(Deserialize)]
struct Edited {
    markdown: String,
    files: Vec<String>,
    checks: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum DecisionKind {
    Execute,
    Revise,
    Reject,
    Abandon,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Allow {
    approval_id: Option<String>,
    allow: bool,
    always: Option<bool>,
    reason: Option<String>,
    take: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Answer {
    question_id: Option<String>,
    text: String,
}

pub(super) fn plan(
    request: Decide,
    permissions: i32,
    models: Option<ModelChoice>,
) -> Result<Action, Refusal> {
    let Decide {
        plan_id,
        kind,
        input,
        edited,
        fresh_context,
        amendments,
    } = request;
    let decision = match kind {
        DecisionKind::Execute => Decision::Execute,
        DecisionKind::Revise => Decision::Revise,
        DecisionKind::Reject => Decision::Reject,
        DecisionKind::Abandon => Decision::Abandon,
    };
    let (plan_id, input) = (plan_id.unwrap_or_default(), input.unwrap_or_default());
    let edited = edited.map(
        |Edited {
             markdown,
             files,
             checks,
         }| Terms {
            markdown,
            files,
            checks,
        },
    );
    let review = edited.map(|terms| Review {
        edited: Some(terms),
        ..Review::default()
    });
    let amendments = named(amendments.as_deref(), Amendments::Unspecified)?.into();
    let launch = Launch {
        models,
        permissions,
        fresh_context: fresh_context == Some(true),
        amendments,
    };
    // A request id that an earlier version stored must give the very same command.
    let launch = Some(launch).filter(|launch| *launch != Launch::default());
    Ok(Action::DecidePlan(DecidePlan {
        plan_id,
        decision: decision.into(),
        input,
        review,
        launch,
    }))
}

pub(super) fn approval(
    Allow {
        approval_id,
        allow,
        always,
        reason,
        take,
    }: Allow,
) -> Action {
    Action::DecideAsk(match (allow, always) {
        (true, Some(true)) => decision(approval_id, Verdict::AllowAlways, String::new()),
        (true, _) => decision(approval_id, Verdict::AllowOnce, String::new()),
        (false, _) => DecideAsk {
            take: take.unwrap_or_default(),
            ..decision(approval_id, Verdict::Deny, reason.unwrap_or_default())
        },
    })
}

pub(super) fn question(Answer { question_id, text }: Answer) -> Action {
    Action::DecideAsk(decision(question_id, Verdict::Answer, text))
}

fn decision(id: Option<String>, verdict: Verdict, input: String) -> DecideAsk {
    DecideAsk {
        ask_id: id.unwrap_or_default(),
        verdict: verdict.into(),
        input,
        ..DecideAsk::default()
    }
}
