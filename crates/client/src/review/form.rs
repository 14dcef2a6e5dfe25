//! The form at the foot of a plan's card. Its words and options go with the decision, whichever
//! control makes that.

use protocol::command::Action;
use protocol::send_message::Answers;
use protocol::{Decision, Launch, PlanForm, ReviewDraft};

/// Returns the form that is open, given the `words` that are stored for the card's field.
pub fn open_form(draft: &ReviewDraft, words: &str) -> Option<PlanForm> {
    match draft.form() {
        // Earlier releases stored the words alone, and showed them as feedback.
        PlanForm::Unspecified if !words.is_empty() => Some(PlanForm::Feedback),
        PlanForm::Unspecified | PlanForm::Closed => None,
        form => Some(form),
    }
}

/// Says whether the card shows the options of an approval. Options that have been chosen go with
/// any approval, so they are never hidden.
pub fn has_options(draft: &ReviewDraft) -> bool {
    let is_chosen = draft
        .launch
        .as_ref()
        .is_some_and(|launch| *launch != Launch::default());
    is_chosen || draft.form() == PlanForm::Options
}

/// Returns the id of the plan that an action decides.
pub(super) fn decided_plan(action: &Action) -> Option<&str> {
    match action {
        Action::DecidePlan(decision) => Some(&decision.plan_id),
        Action::Send(message) => match &message.answers {
            Some(Answers::PlanId(plan_id)) => Some(plan_id),
            _ => None,
        },
        _ => None,
    }
}

/// Takes the notes out of an approval, if that is what the action is and it has any.
pub fn take_notes(action: &mut Action) -> Option<String> {
    match action {
        Action::DecidePlan(decision)
            if decision.decision() == Decision::Execute && !decision.input.is_empty() =>
        {
            Some(std::mem::take(&mut decision.input))
        }
        _ => None,
    }
}

/// Adds the words of the open form to an action that has its review, and says whether it did.
/// Abandoning a plan takes none.
pub fn attach_words(words: &str, action: &mut Action) -> bool {
    match action {
        Action::DecidePlan(decision) if decision.decision() != Decision::Abandon => {
            words.clone_into(&mut decision.input);
        }
        // The message's own text must stay as it is, or it would not be taken for an approval.
        Action::Send(message) => {
            let review = message.review.get_or_insert_default();
            let joined = format!("{}\n\n{}", words.trim(), review.comments);
            joined.trim().clone_into(&mut review.comments);
        }
        _ => return false,
    }
    true
}
