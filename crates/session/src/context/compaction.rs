//! Compaction as the session sees it: asking for one, and what comes through it exactly.

use protocol::event::Kind;
use protocol::{
    CompactionAsked, Detail, PlanStatus, Reason, Refusal, RunEnded, RunStarted, estimate_tokens,
    shorten,
};
use wording::phrase;

use crate::change::Change;
use crate::input::Summary;
use crate::plan::obligations;

const COMMAND: &str = "/compact";
const FOCUS_CHARS: usize = 1000;

impl Change {
    /// `None` if the text is an ordinary message. While a run is active or a plan waits, it counts from the next request.
    pub(crate) fn ask_for_compaction(&mut self, text: &str) -> Option<Result<(), Refusal>> {
        let (word, focus) = text
            .trim()
            .split_once(char::is_whitespace)
            .unwrap_or((text.trim(), ""));
        if !word.eq_ignore_ascii_case(COMMAND) || self.shared().abilities().keeps_history {
            return None;
        } else if self.state().last_run == 0 {
            return Some(Err(Refusal::new(
                Reason::Invalid,
                phrase!("There is nothing to compact yet."),
            )));
        }
        self.emit(Kind::CompactionAsked(CompactionAsked {
            focus: shorten(focus.trim(), FOCUS_CHARS),
        }));
        if self.is_free() {
            self.keep_model();
            self.emit(Kind::RunStarted(RunStarted {
                planning: self.shared().plan_mode,
                compacting: true,
            }));
            self.start_step();
        }
        Some(Ok(()))
    }

    pub(crate) fn take_summary(
        &mut self,
        Summary {
            mut compacted,
            text,
            said,
        }: Summary,
    ) {
        let said: String = said
            .iter()
            .map(|text| format!("<message>\n{text}\n</message>\n"))
            .collect();
        let mut output = format!(
            "<notice>\nThe conversation so far has been replaced by what follows.\n</notice>\n\n<summary>\n{text}\n</summary>"
        );
        if !said.is_empty() {
            output += &format!(
                "\n\nEarlier messages from the user, word for word. What they ask for still holds, unless it is done:\n{said}"
            );
        }
        output += &self.plans_and_tasks();
        compacted.usage.get_or_insert_default().context += estimate_tokens(&output) as u32;
        self.emit_with(
            Kind::Compacted(compacted),
            Some(Detail {
                output,
                ..Detail::default()
            }),
        );
        if self.state().is_compacting {
            self.emit(Kind::RunEnded(RunEnded {
                offered_step: self.shared().offered_step,
                ..RunEnded::default()
            }));
        } else {
            self.start_step();
        }
    }

    /// From the log, never from the summary.
    fn plans_and_tasks(&self) -> String {
        let mut text = String::new();
        if let Some((plan, notes)) = &self.state().approved {
            text += &format!(
                "\n\nThe plan that the user approved last:\n{}",
                obligations(plan)
            );
            if !notes.is_empty() {
                text += &format!("\nThe user's notes, which override the plan:\n{notes}");
            }
        }
        match &self.shared().plan {
            Some(plan) if plan.status() == PlanStatus::Abandoned => {
                text += "\n\nThe user abandoned your newest plan. Never carry it out."
            }
            Some(plan) if plan.status() != PlanStatus::Approved => {
                text += &format!(
                    "\n\nYour newest plan, which is NOT approved:\n<plan>\n{}\n</plan>",
                    plan.terms().to_markdown()
                );
            }
            _ => {}
        }
        text += &self.tasks_in_words();
        text.extend(
            self.shared()
                .jobs
                .iter()
                .map(|job| format!("\n\nJob {} is still running: {}", job.id, job.command)),
        );
        text
    }
}
