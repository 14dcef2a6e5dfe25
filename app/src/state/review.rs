//! The open session's review: one draft, which goes with the next decision on its plan.

use client::Loading;
use client::review::{attach, attach_words, for_card, open_form, take_notes, unsent_text};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{Command, PlanForm, ReviewDraft};

use super::drafts::{decode, encode};
use super::storage::Record;
use super::{App, DraftField};

impl App {
    /// Returns the review as it is stored, which may be about an earlier revision of the plan.
    pub fn stored_review(self) -> ReviewDraft {
        decode(&self.draft(&self.review_key()))
    }

    /// Returns the review as it applies to the open plan, if there is one.
    pub fn review(self) -> Option<ReviewDraft> {
        let card = self.screen.read().open_plan.clone()?;
        Some(for_card(self.stored_review(), &card))
    }

    /// Changes the review, and stores it.
    pub fn update_review(self, change: impl FnOnce(&mut ReviewDraft)) {
        let mut review = untrack(|| self.review().unwrap_or_else(|| self.stored_review()));
        change(&mut review);
        self.set_draft(&self.review_key(), encode(&review));
    }

    /// Moves the review and the words of the open form into `action`, if that decides their plan.
    ///
    /// The result is what is left of them, to be stored in one step with the command.
    pub(super) fn attach_review(self, action: &mut Action) -> Vec<Record> {
        let Some(mut review) = untrack(|| self.review()) else {
            return Vec::new();
        };
        let words_key = self.draft_key(DraftField::Plan, &review.plan_id);
        let words = self.draft_untracked(&words_key);
        let is_form_open = open_form(&review, &words).is_some();
        if !attach(&mut review, action) {
            return Vec::new();
        }

        let is_sent = is_form_open && attach_words(&words, action);
        let mut records = self.take_words(&words_key, is_sent);
        records.push(self.put_draft(&self.review_key(), encode(&review)));
        records
    }

    /// Moves the notes of a refused approval back into their form, so that the next one has them.
    pub(super) fn return_notes(self, command: &mut Command) -> Vec<Record> {
        let Some(notes) = command.action.as_mut().and_then(take_notes) else {
            return Vec::new();
        };
        let mut review = untrack(|| self.stored_review());
        review.set_form(PlanForm::Notes);
        let words_key = self.draft_key(DraftField::Plan, &review.plan_id);
        vec![
            self.put_before_draft(&words_key, &notes),
            self.put_draft(&self.review_key(), encode(&review)),
        ]
    }

    /// Moves what was never sent to the message box, once planning is over.
    pub(super) fn watch_for_orphaned_review(self) {
        let is_planning_over = self.select(|screen| {
            screen.loading == Loading::Done && screen.open_plan.is_none() && !screen.plan_mode
        });
        let is_orphaned =
            move || is_planning_over.get() && !self.draft_untracked(&self.review_key()).is_empty();

        Effect::new(move || {
            if !is_orphaned() {
                return;
            }
            self.read_storage_then(move || {
                if untrack(is_orphaned) {
                    let review = untrack(|| self.stored_review());
                    self.return_orphaned_draft(&self.review_key(), &unsent_text(&review));
                }
            });
        });
    }

    fn review_key(self) -> String {
        self.draft_key(DraftField::Review, "")
    }
}
