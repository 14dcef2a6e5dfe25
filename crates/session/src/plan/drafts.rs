//! An outside agent's plan, from the moment that it is written until it gets its card.
//!
//! A plan cannot be decided during a run, so one that is submitted with the host's tool waits for
//! the end of the agent's turn. One that comes in the agent's own way has only its text. The agent
//! is then asked once to submit it, and failing that its terms are proposed from the text.

use i18n::Message;
use protocol::event::Kind;
use protocol::{Plan, PlanDraft, RunOutcome, Terms, ToolOutcome};

use super::terms::tidy;
use super::{decision, proposal};
use crate::calls::{CallError, results};
use crate::run::ending;
use crate::state::OpenCall;
use crate::transaction::Transaction;

const SUBMITTED: &str = "The plan is submitted, and is not approved yet. End your turn now, \
    without repeating it or presenting it in any other way. You will be told the user's \
    decision.";
const ASK_FOR_TERMS: &str = "The user has not seen your plan yet, and has not rejected it. Submit \
    that plan now with the ExitPlanMode tool of the `countersign` MCP server: its text as `plan`, \
    every path or glob that it will change as `files`, the commands that prove the work as \
    `checks`, and the domains, ports and unsandboxed commands that it needs as `uses`. Change \
    nothing. Then end your turn.";

/// Takes a hosted `ExitPlanMode` call, and answers it at once. A later one replaces it.
pub(crate) fn submit(tx: &mut Transaction, open: &OpenCall) -> Result<(), CallError> {
    let terms = proposal::read_terms(tx, open)?;
    // If the plan was a reply first, the card still stands in for that reply.
    let earlier = tx.agent().run.draft.as_ref();
    let same = earlier.filter(|draft| text_of(draft).trim() == terms.markdown.trim());
    let from_step = same.map_or(0, |draft| draft.from_step);
    tx.emit(Kind::PlanDrafted(PlanDraft {
        terms: Some(terms),
        is_submitted: true,
        from_step,
    }));
    let call = open.call.clone();
    results::answer(tx, call, ToolOutcome::Succeeded, SUBMITTED.to_owned());
    Ok(())
}

/// Takes a plan that has come in the agent's own way, once its request has ended. `from_reply` is
/// the request whose reply has the same text, or zero.
pub(crate) fn take_text(tx: &mut Transaction, markdown: String, from_reply: u64) {
    let draft = tx.agent().run.draft.as_ref();
    let has_draft = draft.is_some();
    // The agent's own prompt makes it present a plan again that it has already submitted.
    if draft.is_some_and(|draft| draft.is_submitted) {
        end_run_with_draft(tx);
        return;
    }
    let terms = Terms {
        markdown,
        ..Terms::default()
    };
    let terms = match tidy(terms, "", &[]) {
        Ok(terms) => terms,
        Err(error) => return ending::fail(tx, "", Message::from(&error), 0),
    };
    // The agent may have entered its plan mode unasked.
    if !tx.agent().run.is_planning() {
        decision::set_plan_mode(tx, true);
    }
    tx.emit(Kind::PlanDrafted(PlanDraft {
        terms: Some(terms),
        is_submitted: false,
        from_step: from_reply,
    }));
    if !has_draft && tx.shared().abilities().has_host_tools {
        tx.notice(ASK_FOR_TERMS);
    } else {
        end_run_with_draft(tx);
    }
}

/// Says whether an outside agent that has nothing more to say has written a plan in this run.
pub(crate) fn is_plan_at_hand(tx: &Transaction) -> bool {
    let agent = tx.agent();
    let reply = agent.last_reply.as_ref();
    let has_replied_with_plan = agent.runs_own_tools()
        && agent.run.is_planning()
        && reply.is_some_and(|reply| proposal::is_plan(&reply.text));
    agent.run.draft.is_some() || has_replied_with_plan
}

/// Moves on such a run.
pub(crate) fn finish(tx: &mut Transaction) {
    let reply = tx.agent().last_reply.clone().unwrap_or_default();
    if proposal::is_plan(&reply.text) {
        take_text(tx, reply.text, reply.step);
    } else {
        end_run_with_draft(tx);
    }
}

/// Opens the card for the run's draft, if it has one.
pub(crate) fn propose(tx: &mut Transaction) {
    let Some(draft) = tx.agent().run.draft.clone() else {
        return;
    };
    let terms = draft.terms.unwrap_or_default();
    if !draft.is_submitted {
        proposal::propose_text(tx, terms.markdown, draft.from_step);
        return;
    }
    let mut plan = Plan {
        from_step: draft.from_step,
        ..Plan::default()
    };
    plan.set_terms(terms);
    proposal::propose(tx, plan);
}

fn end_run_with_draft(tx: &mut Transaction) {
    results::cancel_calls(tx, RunOutcome::Finished, |_, _| true);
    propose(tx);
    tx.end_run();
}

fn text_of(draft: &PlanDraft) -> &str {
    draft.terms.as_ref().map_or("", |terms| &terms.markdown)
}
