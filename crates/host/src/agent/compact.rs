//! The step that has the model summarise its history.

use models::{Failure, Progress, Request};
use protocol::history_entry::Entry;
use protocol::{Activity, Compacted, Effort, HistoryEntry, Reply};
use session::context::{Cut, Offer, SUMMARY_PROMPT, request_tokens};
use session::{Input, Summary};

use super::{Assignment, COMPACTIONS, Memory};

/// Each has half the text of the one before.
const ATTEMPTS: u32 = 4;

impl Memory {
    /// `size` is that of the request that was not sent, or did not fit.
    pub(super) async fn compact(
        &mut self,
        assignment: &Assignment,
        size: usize,
        mut report: impl FnMut(Progress),
    ) -> Result<Input, Failure> {
        let (window, fixed) = (
            self.window(),
            request_tokens(&self.system, &self.offer.tools, &[]),
        );
        if assignment.focus.is_none()
            && (self.history.compactions() >= COMPACTIONS || fixed > window.0 * 9 / 10)
        {
            return Err(wording::say!(
                "Even with the history summarised, the request needs about {size} tokens, and the model's context window has {}. \
                 Choose a model with a larger one, or shorten AGENTS.md or the plan.",
                window.0
            )
            .into());
        }
        report(Progress::Doing(Activity::Compacting));
        let mut attempt = 0;
        let (cut, reply) = loop {
            let room = (window.0 * 55 / (100 + self.surplus)) >> attempt;
            let cut = self.history.cut(window, assignment.focus.is_some(), room);
            attempt += 1;
            match self.summarise(&cut, assignment, &mut report).await {
                Err(failure) if failure.is_overflow && attempt < ATTEMPTS => {}
                outcome => break (cut, outcome?),
            }
        };
        let text = cut.fit_summary(&reply.text(), window);
        let usage = Some(self.usage(reply.usage.unwrap_or_default(), fixed + cut.kept_tokens));
        let compacted = Compacted {
            kept_from: cut.kept_from,
            context_before: size.try_into().unwrap_or(u32::MAX),
            usage,
        };
        // The prefix changes anyway, and the window may have.
        self.offer = Offer::default();
        Ok(Input::Summarised {
            step: assignment.step.step,
            summary: Summary {
                compacted,
                text,
                said: cut.said,
            },
        })
    }

    async fn summarise(
        &self,
        cut: &Cut,
        assignment: &Assignment,
        report: &mut impl FnMut(Progress),
    ) -> Result<Reply, Failure> {
        let Some(model) = &self.model else {
            return Ok(Reply::default());
        };
        let focus = assignment
            .focus
            .iter()
            .filter(|focus| !focus.is_empty())
            .map(|focus| format!(" The user wants this kept: {focus}"));
        let words = self.window().summary() * 2 / 3;
        let text = format!(
            "<transcript>\n{}\n</transcript>\n\nSummarise this in at most {words} words.{}",
            cut.transcript,
            String::from_iter(focus)
        );
        let history = vec![HistoryEntry {
            entry: Some(Entry::Text(text)),
        }];
        let request = Request {
            system: SUMMARY_PROMPT.to_owned(),
            tools: Vec::new(),
            history,
            effort: Effort::Default,
            max_tokens: Some(16_000),
        };
        // The summary is not the agent's answer, so only its retries are shown.
        model
            .step(&request, |progress| {
                if let Progress::Retrying(..) = progress {
                    report(progress);
                    report(Progress::Doing(Activity::Compacting));
                }
            })
            .await
    }
}
