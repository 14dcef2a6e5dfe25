//! Compaction as the session sees it: asking for one, and what comes through it word for word.

use i18n::message;
use protocol::event::Kind;
use protocol::{
    CompactionAsked, Detail, PlanStatus, Reason, Refusal, RunEnded, RunStarted, estimate_tokens,
    shorten,
};

use crate::inbox::delivery;
use crate::input::Summary;
use crate::plan::{news, tasks};
use crate::run::{self, models};
use crate::transaction::Transaction;

const COMMAND: &str = "/compact";
const FOCUS_CHARS: usize = 1000;

/// If a message asks for a compaction, this returns its words on what to keep. An outside agent
/// keeps its own history, so for it the message is an ordinary one.
pub(crate) fn as_request<'a>(tx: &Transaction, text: &'a str) -> Option<&'a str> {
    let text = text.trim();
    let (word, focus) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let is_request = word.eq_ignore_ascii_case(COMMAND) && !tx.shared().abilities().keeps_history;
    is_request.then_some(focus.trim())
}

/// Compacts now. While a run is active or a plan waits, the next request does it instead.
pub(crate) fn ask_for(tx: &mut Transaction, focus: &str) -> Result<(), Refusal> {
    if tx.agent().run.id == 0 {
        return Err(Refusal::new(
            Reason::Invalid,
            message!("session-nothing-to-compact"),
        ));
    }
    let focus = shorten(focus, FOCUS_CHARS);
    tx.emit(Kind::CompactionAsked(CompactionAsked { focus }));

    if delivery::can_start_turn(tx) {
        models::keep(tx);
        tx.emit(Kind::RunStarted(RunStarted {
            planning: tx.shared().plan_mode,
            compacting: true,
        }));
        run::start_request(tx);
    }
    Ok(())
}

/// Logs the text that replaces the history, and goes on with the run if it is a turn.
pub(crate) fn take_summary(tx: &mut Transaction, summary: Summary) {
    let mut output = format!(
        "<notice>\nThe conversation so far has been replaced by what follows.\n</notice>\n\n\
         <summary>\n{}\n</summary>",
        summary.text
    );
    if !summary.user_messages.is_empty() {
        output += "\n\nEarlier messages from the user, word for word. What they ask for still \
            holds, unless it is done:\n";
    }
    for text in &summary.user_messages {
        output += &format!("<message>\n{text}\n</message>\n");
    }
    // These come from the log, never from the summary, so that the model cannot misremember them.
    if tx.subagent().is_none() {
        output += &describe_plans(tx);
        output += &tasks::in_words(tx);
    }
    for job in &tx.shared().jobs {
        output += &format!("\n\nJob {} is still running: {}", job.id, job.command);
    }

    let mut compacted = summary.compacted;
    compacted.usage.get_or_insert_default().context += estimate_tokens(&output) as u32;
    tx.emit_with_detail(
        Kind::Compacted(compacted),
        Detail {
            output,
            ..Detail::default()
        },
    );

    if tx.agent().run.is_compacting() {
        tx.emit(Kind::RunEnded(RunEnded {
            offered_step: tx.shared().offered_step,
            ..RunEnded::default()
        }));
    } else {
        run::start_request(tx);
    }
}

fn describe_plans(tx: &Transaction) -> String {
    let mut text = String::new();
    if let Some(approved) = &tx.session().plans.approved {
        text += "\n\nThe plan that the user approved last:\n";
        text += &news::obligations(tx, &approved.plan);
        if !approved.notes.is_empty() {
            text += &format!(
                "\nThe user's notes, which override the plan:\n{}",
                approved.notes
            );
        }
    }

    let Some(newest) = &tx.shared().plan else {
        return text;
    };
    match newest.status() {
        PlanStatus::Approved => {}
        PlanStatus::Abandoned => {
            text += "\n\nThe user abandoned your newest plan. Never carry it out.";
        }
        _ => {
            let plan = newest.terms().to_markdown();
            text +=
                &format!("\n\nYour newest plan, which is NOT approved:\n<plan>\n{plan}\n</plan>");
        }
    }
    text
}
