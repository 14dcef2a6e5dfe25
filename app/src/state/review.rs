//! The open session's review: one draft, which goes with the next decision on its plan.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use client::Loading;
use client::review::{attach, for_card, leftovers};
use leptos::prelude::*;
use prost::Message;
use protocol::ReviewDraft;
use protocol::command::Action;

use super::storage::Record;
use super::{App, Beside};
use crate::reactive::effect;
use crate::text::tr;

impl App {
    pub fn stored_review(self) -> ReviewDraft {
        let bytes = BASE64
            .decode(self.draft(&self.review_key()))
            .unwrap_or_default();
        ReviewDraft::decode(&bytes[..]).unwrap_or_default()
    }

    /// As it applies to the open plan, if there is one.
    pub fn review(self) -> Option<ReviewDraft> {
        self.screen
            .with(|screen| screen.open_plan.clone())
            .map(|card| for_card(self.stored_review(), &card))
    }

    pub fn change_review(self, change: &dyn Fn(&mut ReviewDraft)) {
        let mut draft = untrack(|| self.review().unwrap_or_else(|| self.stored_review()));
        change(&mut draft);
        self.set_draft(&self.review_key(), BASE64.encode(draft.encode_to_vec()));
    }

    /// Gives what is left of the draft, to be stored in one step with the command.
    pub(super) fn attach_review(self, action: &mut Action) -> Option<Record> {
        let mut draft = untrack(|| self.review())?;
        attach(&mut draft, action)
            .then(|| self.put_draft(&self.review_key(), BASE64.encode(draft.encode_to_vec())))
    }

    /// Once planning is over, what was never sent goes to the message box.
    pub(super) fn rescue_review(self) {
        let is_over = self.watch(|screen| {
            screen.loading == Loading::Done && screen.open_plan.is_none() && !screen.plan_mode
        });
        let is_due =
            move || is_over.get() && !untrack(|| self.draft(&self.review_key())).is_empty();
        let rescue = move || {
            if untrack(is_due) {
                let (text, cause) = (
                    leftovers(&untrack(|| self.stored_review())),
                    tr!(settled_meanwhile).to_owned(),
                );
                let returned = (!text.is_empty())
                    .then(|| self.give_back(&self.session_id.get_untracked(), &text, cause));
                self.write(
                    returned
                        .into_iter()
                        .chain([self.take_draft(&self.review_key())])
                        .collect(),
                    drop,
                );
            }
        };
        effect(move || is_due().then(|| self.after_reading(Box::new(rescue))));
    }

    fn review_key(self) -> String {
        self.key_beside(Beside::Review, "")
    }
}
