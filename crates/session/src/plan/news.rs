//! What the model is told about its plans, just before the next request.

use protocol::{Check, Contract, Permissions, Plan, PlanStatus, RehearsalOutcome, ToolOutcome};

use super::access;
use crate::calls::results;
use crate::state::PlanNews;
use crate::transaction::Transaction;

const NOT_APPROVED: &str =
    "The plan is not approved yet. Do not carry it out unless you are told that it is approved.";

/// Tells the model what has happened to its plans, and then its other notes.
pub(crate) fn tell(tx: &mut Transaction) {
    // Plans belong to the session's own agent.
    if tx.subagent().is_none() {
        tell_of_plans(tx);
    }
    tell_notes(tx);
}

/// Tells the model of reverts, rewinds and the like.
pub(crate) fn tell_notes(tx: &mut Transaction) {
    for note in tx.agent().notes.clone() {
        tx.notice(note.text);
    }
}

/// Returns an approved plan's text, with what it is held to and may use. Those come from its
/// contract, which has the amendments and the waivers too.
pub(crate) fn obligations(tx: &Transaction, plan: &Plan) -> String {
    let mut text = format!("<approved_plan>\n{}\n</approved_plan>", plan.markdown);
    let contract = tx.shared().contract.as_ref();
    let Some(contract) = contract.filter(|contract| contract.plan_id == plan.id()) else {
        return text;
    };

    text += &list(
        "Change only these files. A change to any other goes to the user, who may refuse it:",
        &contract.fence.clone().unwrap_or_default().patterns,
    );
    text += &list(
        "When you end your turn, these are run for you, and you are told if one fails:",
        &checks_where(contract, |check| !check.is_waived()),
    );
    text += &list(
        "Of those, these were already failing before the plan was approved:",
        &checks_where(contract, |check| {
            !check.is_waived() && check.before() == RehearsalOutcome::Failed
        }),
    );
    text += &list(
        "The user has waived these checks, so they need not pass:",
        &checks_where(contract, Check::is_waived),
    );
    text + &describe_access(tx, contract) + how_to_work(tx)
}

/// The host's own agent has this in its system prompt.
fn how_to_work(tx: &Transaction) -> &'static str {
    let abilities = tx.shared().abilities();
    if abilities.has_host_tools {
        "\n\nUse these tools of the `countersign` MCP server. Call TaskUpdate with a step's number \
         and `completed` as soon as that step is done. If the plan lacks files, checks or access, \
         ask for it all at once with AmendPlan. Run a command that is granted outside the sandbox \
         with that server's Bash, and any other with your own shell."
    } else if abilities.runs_tools {
        "\n\nIf you keep a to-do list, give its entries the titles of the plan's steps, word for \
         word. The user sees a step as done only when its entry is."
    } else {
        ""
    }
}

/// Returns the paragraphs that say which of a plan's access is granted, and which is not.
pub(super) fn describe_access(tx: &Transaction, contract: &Contract) -> String {
    // With no sandbox and no cards, a command needs no grant.
    if tx.shared().permissions() == Permissions::Full {
        return String::new();
    }

    let granted = contract.current_grants.clone().unwrap_or_default();
    let withheld = access::beyond(&contract.uses.clone().unwrap_or_default(), &granted);
    let granted = list(
        "Until the plan ends, you may use these without asking. Write a command exactly as listed:",
        &granted.lines(),
    );
    let withheld = list(
        "These are NOT granted. A domain or a command asks the user when you use it, and a port is \
         closed:",
        &withheld.lines(),
    );
    granted + &withheld
}

fn checks_where(contract: &Contract, is_meant: impl Fn(&Check) -> bool) -> Vec<String> {
    let checks = contract.checks.iter().filter(|check| is_meant(check));
    checks.map(|check| check.command.clone()).collect()
}

/// The `ExitPlanMode` call gets its one result here. Any other news becomes a notice.
fn tell_of_plans(tx: &mut Transaction) {
    let mut untold = tx.session().plans.untold.clone();
    let how_to_submit = if tx.shared().abilities().has_host_tools {
        " with the ExitPlanMode tool of the `countersign` MCP server"
    } else if tx.agent().runs_own_tools() {
        ""
    } else {
        " with ExitPlanMode"
    };

    if let Some(call) = tx.session().plans.waiting_call.clone() {
        let index = untold
            .iter()
            .rposition(|news| news.plan.call.as_ref() == Some(&call));
        let news = index.map(|index| untold.remove(index));
        let result = news.and_then(|news| describe(tx, &news, how_to_submit));
        let result = result.unwrap_or_else(|| NOT_APPROVED.to_owned());
        results::answer(tx, call, ToolOutcome::Succeeded, result);
    }
    for news in &untold {
        if let Some(text) = describe(tx, news, how_to_submit) {
            tx.notice(text);
        }
    }
}

/// Returns `None` for news that the model need not hear.
fn describe(tx: &Transaction, news: &PlanNews, how_to_submit: &str) -> Option<String> {
    let status = news.plan.status();
    let mut text = match status {
        PlanStatus::Pending | PlanStatus::Superseded => return None,
        PlanStatus::SetAside => NOT_APPROVED.to_owned(),
        PlanStatus::Approved => describe_approval(tx, news),
        PlanStatus::Revised => format!(
            "The user did not approve the plan, and sent feedback. Plan mode is on. If they want \
             changes, submit the whole revised plan{how_to_submit}. If they only ask a question, \
             just answer it."
        ),
        PlanStatus::Rejected => format!(
            "The user rejected the plan. Plan mode is on. Propose a different \
             approach{how_to_submit}."
        ),
        PlanStatus::Abandoned => {
            "The user abandoned the plan and left plan mode. Never carry out that plan.".to_owned()
        }
    };

    // An approval already has the plan's text.
    if news.is_edited && status != PlanStatus::Approved {
        let plan = news.plan.terms().to_markdown();
        text += &format!("\n\nThe user edited the plan to this:\n<plan>\n{plan}\n</plan>");
    }
    if !news.input.is_empty() {
        let label = match status {
            PlanStatus::Approved => "The user's notes, which override the plan",
            PlanStatus::Revised => "The user's feedback",
            PlanStatus::Rejected => "The user's reason",
            _ => "The user said",
        };
        text += &format!("\n\n{label}:\n{}", news.input);
    }
    Some(text)
}

fn describe_approval(tx: &Transaction, news: &PlanNews) -> String {
    let mut text = "The user approved the plan. Plan mode is off. Carry it out now.".to_owned();
    if news.is_edited {
        text += " The user edited it first, so only this text counts.";
    }
    match outline::steps(&news.plan.markdown).len() {
        0 => text += " It is your task 1.",
        count => text += &format!(" Its numbered steps are your tasks 1 to {count}."),
    }
    if !news.struck.is_empty() {
        text += &format!(
            " The user struck out these steps. Do not do them, even where the plan still speaks of them:\n- {}",
            news.struck.join("\n- ")
        );
    }
    format!("{text}\n\n{}", obligations(tx, &news.plan))
}

fn list(lead: &str, entries: &[String]) -> String {
    if entries.is_empty() {
        return String::new();
    }
    format!("\n\n{lead}\n- {}", entries.join("\n- "))
}
