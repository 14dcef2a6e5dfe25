//! Keeps the review of a plan: comments, struck steps, edits, ticked commands and options.
//!
//! They are held in a [`ReviewDraft`] until they go to the host with a decision. A session has
//! one draft, which [`for_card`] carries over from each revision of the plan to the next.

mod compare;
mod fence;
mod form;
mod sheet;

use protocol::command::Action;
use protocol::limits::{check_message, check_size};
use protocol::{
    AtEnd, Comment, Consent, Decision, PlanForm, Refusal, Rehearsal, RehearsalOutcome, Review,
    ReviewDraft, Terms, shorten,
};

pub use self::fence::{drop_unneeded_files, unneeded_files};
use self::form::decided_plan;
pub use self::form::{attach_words, has_options, open_form, take_notes};
pub use self::sheet::{Listed, Mark, Part, list, sheet};
use crate::markdown::to_text;
use crate::overlay::CardStatus;
use crate::row::PlanCard;

/// The most characters that a comment quotes of the plan.
const QUOTE_CHARS: usize = 300;

/// Returns the draft as it applies to this card. Comments on earlier revisions stay.
pub fn for_card(mut draft: ReviewDraft, card: &PlanCard) -> ReviewDraft {
    supply_uses(&mut draft, card);
    if draft.plan_id != *card.id {
        return for_new_plan(draft, card);
    }
    if matches!(card.status, CardStatus::Sending(_)) {
        return draft;
    }

    // Edits that went with a decision that was then refused are drafts again.
    let own_version = draft.edited.or(draft.read);
    ReviewDraft {
        read: Some(Terms::clone(&card.terms)),
        edited: own_version.filter(|terms| *terms != *card.terms),
        ..draft
    }
}

/// Completes a draft that an earlier release stored, whose terms say nothing of access. The user
/// has not changed this plan's, and has read none in another plan.
fn supply_uses(draft: &mut ReviewDraft, card: &PlanCard) {
    if draft.plan_id == *card.id {
        for terms in draft.read.iter_mut().chain(&mut draft.edited) {
            if terms.uses.is_none() {
                terms.uses.clone_from(&card.terms.uses);
            }
        }
    }
    for terms in draft.read.iter_mut().chain(&mut draft.read_before) {
        terms.uses.get_or_insert_default();
    }
}

/// Starts the draft of another plan, and keeps what was written on the last one and not sent.
fn for_new_plan(old: ReviewDraft, card: &PlanCard) -> ReviewDraft {
    let has_unsent_edits = old.edited.is_some() || !old.struck.is_empty();
    let outdated = if has_unsent_edits {
        Some(agreed(&old))
    } else {
        old.outdated
    };

    let is_next_revision =
        card.revision > old.revision || (card.revision == old.revision && card.revision > 1);
    let read_before = if is_next_revision { old.read } else { None };

    ReviewDraft {
        plan_id: card.id.to_string(),
        revision: card.revision,
        read: Some(Terms::clone(&card.terms)),
        read_before,
        comments: old.comments,
        // Another task must not land because the last one did.
        at_end: if is_next_revision { old.at_end } else { 0 },
        launch: old.launch.filter(|_| is_next_revision),
        outdated,
        ..ReviewDraft::default()
    }
}

/// Returns the text on the card, struck steps included.
pub fn shown(draft: &ReviewDraft) -> Terms {
    let terms = draft.edited.as_ref().or(draft.read.as_ref());
    terms.cloned().unwrap_or_default()
}

/// Returns what approving would run: the text on the card, without the struck steps.
pub fn agreed(draft: &ReviewDraft) -> Terms {
    let mut terms = shown(draft);
    terms.markdown = outline::without(&terms.markdown, &draft.struck);
    terms
}

/// Says whether approving would run anything other than what was proposed.
pub fn is_edited(draft: &ReviewDraft) -> bool {
    draft
        .read
        .as_ref()
        .is_some_and(|read| *read != agreed(draft))
}

/// Returns what the card marks its changes against.
///
/// That is the revision that the user read last, or else `previous`, the revision before this
/// one. If there is none that differs, it is the text as it was before the user's own edits.
pub fn compared(draft: ReviewDraft, previous: Option<Terms>) -> Option<Terms> {
    let earlier = draft.read_before.or(previous);
    if earlier.is_some() && earlier != draft.read {
        earlier
    } else if draft.edited.is_some() {
        draft.read
    } else {
        None
    }
}

/// Strikes out the step at this index, from 0, or takes its strike away.
pub fn toggle_strike(draft: &mut ReviewDraft, index: u32) {
    if let Some(position) = draft.struck.iter().position(|struck| *struck == index) {
        draft.struck.remove(position);
    } else {
        draft.struck.push(index);
    }
}

/// Replaces the plan with the user's own version, and takes every strike away. A comment stays on
/// its step if that step is still there, and a tick on its command if that is unchanged.
pub fn edit(draft: &mut ReviewDraft, mut terms: Terms) {
    if terms.uses.is_none() {
        terms.uses = shown(draft).uses;
    }
    draft.ticked = ticked_in(draft, &terms);

    let old_steps = outline::steps(&shown(draft).markdown);
    let new_steps = outline::steps(&terms.markdown);
    for comment in &mut draft.comments {
        if comment.plan_id == draft.plan_id {
            comment.step = number_after_edit(comment.step, &old_steps, &new_steps);
        }
    }

    let is_unchanged = draft.read.as_ref() == Some(&terms);
    draft.struck_before_edit = if is_unchanged {
        Vec::new()
    } else {
        struck_in_proposal(draft)
    };
    draft.edited = if is_unchanged { None } else { Some(terms) };
    draft.struck.clear();
}

/// Goes back to the proposed text. Strikes are not edits, so they stay, or come back.
pub fn discard_edits(draft: &mut ReviewDraft) {
    let struck = struck_in_proposal(draft);
    edit(draft, draft.read.clone().unwrap_or_default());
    draft.struck = struck;
}

/// Returns the indexes in the proposed plan of the steps that the user has struck out, before or
/// after editing it.
fn struck_in_proposal(draft: &ReviewDraft) -> Vec<u32> {
    let (Some(proposed), Some(edited)) = (&draft.read, &draft.edited) else {
        return draft.struck.clone();
    };
    let proposed_steps = outline::steps(&proposed.markdown);
    let edited_steps = outline::steps(&edited.markdown);

    let mut struck = draft.struck_before_edit.clone();
    for index in &draft.struck {
        let number = number_after_edit(index + 1, &edited_steps, &proposed_steps);
        struck.extend(number.checked_sub(1));
    }
    struck.sort_unstable();
    struck.dedup();
    struck
}

/// Returns the ticked commands that these terms list.
fn ticked_in(draft: &ReviewDraft, terms: &Terms) -> Vec<String> {
    let mut commands = terms.uses.clone().unwrap_or_default().commands;
    commands.retain(|command| draft.ticked.contains(command));
    commands
}

/// Returns how a check on the card did when it was tried, or `None` if none of the plan's checks
/// was to be tried. A check that the user has written was not tried.
pub fn rehearsal_of(rehearsals: &[Rehearsal], command: &str) -> Option<RehearsalOutcome> {
    if rehearsals.is_empty() {
        return None;
    }
    let rehearsal = rehearsals.iter().find(|tried| tried.command == command);
    Some(rehearsal.map_or(RehearsalOutcome::NotTried, Rehearsal::outcome))
}

/// Returns the number that a step has after an edit, or zero if the step is gone.
fn number_after_edit(number: u32, old_steps: &[outline::Step], new_steps: &[outline::Step]) -> u32 {
    if let Some(old) = numbered_step(old_steps, number)
        && let Some(index) = new_steps.iter().position(|new| new.title == old.title)
    {
        return index as u32 + 1;
    }

    // If there are as many steps as before, this one was most likely reworded.
    if old_steps.len() == new_steps.len() {
        number
    } else {
        0
    }
}

/// Finds a step by its number, from 1.
fn numbered_step(steps: &[outline::Step], number: u32) -> Option<&outline::Step> {
    let index = number.checked_sub(1)?;
    steps.get(index as usize)
}

/// Starts an empty comment on a step, or on a selection of text if that is not blank.
/// Steps count from 1, and zero means none.
pub fn add_comment(draft: &mut ReviewDraft, step: u32, selection: &str) {
    let is_on_selection = !selection.trim().is_empty();
    let quote = if is_on_selection {
        let words: Vec<&str> = selection.split_whitespace().collect();
        words.join(" ")
    } else {
        let steps = outline::steps(&shown(draft).markdown);
        numbered_step(&steps, step)
            .map(|step| to_text(&step.title))
            .unwrap_or_default()
    };

    draft.comments.push(Comment {
        plan_id: draft.plan_id.clone(),
        revision: draft.revision,
        step,
        quote: shorten(&quote, QUOTE_CHARS),
        text: String::new(),
        is_on_selection,
    });
}

/// Writes each comment under a quote of what it is about. That form needs no step numbers, and
/// suits any language.
fn comments_as_markdown(draft: &ReviewDraft) -> String {
    let mut paragraphs = Vec::new();
    for comment in &draft.comments {
        let text = comment.text.trim();
        if !text.is_empty() {
            paragraphs.push(format!("> {}\n{text}", comment.quote));
        }
    }
    paragraphs.join("\n\n")
}

/// Returns the comments and edits that would go with a decision, or `None` if there are none.
pub fn review(draft: &ReviewDraft) -> Option<Review> {
    let comments = comments_as_markdown(draft);
    let edited = if is_edited(draft) {
        Some(agreed(draft))
    } else {
        None
    };

    if comments.is_empty() && edited.is_none() {
        return None;
    }
    Some(Review {
        comments,
        edited,
        ..Review::default()
    })
}

/// Returns all that goes with a decision. It always has the consent, since the card shows the
/// plan's access, and a typed message may turn out to be an approval.
fn review_with_consent(draft: &ReviewDraft) -> Review {
    let commands = ticked_in(draft, &shown(draft));
    Review {
        consent: Some(Consent { commands }),
        at_end: at_end(draft).into(),
        ..review(draft).unwrap_or_default()
    }
}

/// Says whether the plan, as the card shows it, can land by itself at its end.
pub fn can_land_by_itself(draft: &ReviewDraft) -> bool {
    let terms = shown(draft);
    AtEnd::is_possible_with(&terms.files, &terms.checks)
}

/// Returns what an approval would have the host do at the plan's end.
pub fn at_end(draft: &ReviewDraft) -> AtEnd {
    if can_land_by_itself(draft) {
        draft.at_end()
    } else {
        AtEnd::Stop
    }
}

/// Checks the text that goes with a decision. Only a request to revise must say something, and
/// comments or edits say enough.
pub fn check_input(
    decision: Decision,
    input: &str,
    draft: Option<&ReviewDraft>,
) -> Result<(), Refusal> {
    let needs_text = decision == Decision::Revise && draft.and_then(review).is_none();
    if needs_text {
        check_message(input)
    } else {
        check_size(input)
    }
}

/// Moves the draft into an action that decides its plan. Returns false if the action does not.
pub fn attach(draft: &mut ReviewDraft, action: &mut Action) -> bool {
    if decided_plan(action) != Some(draft.plan_id.as_str()) {
        return false;
    }
    let review = Some(review_with_consent(draft));
    match action {
        Action::DecidePlan(decision) => {
            decision.review = review;
            if decision.decision() == Decision::Execute {
                decision.launch.clone_from(&draft.launch);
            }
        }
        // Only the host can tell whether a message is an approval.
        Action::Send(message) => {
            message.review = review;
            message.launch.clone_from(&draft.launch);
        }
        _ => return false,
    }

    // The next revision is compared with the plan as the user sent it back. The ticks and the
    // options stay, in case the decision is refused.
    *draft = ReviewDraft {
        plan_id: draft.plan_id.clone(),
        revision: draft.revision,
        read: Some(agreed(draft)),
        read_before: draft.read_before.take(),
        ticked: std::mem::take(&mut draft.ticked),
        at_end: draft.at_end,
        launch: draft.launch.take(),
        form: PlanForm::Closed.into(),
        ..ReviewDraft::default()
    };
    true
}

/// Returns all that was written and never sent. A strike alone does not count as writing.
pub fn unsent_text(draft: &ReviewDraft) -> String {
    let comments = comments_as_markdown(draft);
    let edits = if draft.edited.is_some() {
        agreed(draft).to_markdown()
    } else if let Some(outdated) = &draft.outdated {
        outdated.to_markdown()
    } else {
        String::new()
    };
    format!("{comments}\n\n{edits}").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use protocol::{DecidePlan, GatewayMarker, Plan, PlanStatus};

    use super::*;

    fn card(id: &str, revision: u32, markdown: &str) -> PlanCard {
        PlanCard::of(&Plan {
            marker: Some(GatewayMarker::new(id, PlanStatus::Pending)),
            revision,
            markdown: markdown.into(),
            ..Plan::default()
        })
    }

    fn comment(draft: &mut ReviewDraft, step: u32, selection: &str, text: &str) {
        add_comment(draft, step, selection);
        draft.comments.last_mut().unwrap().text = text.into();
    }

    /// Decides a plan, and returns the review that goes with the decision.
    fn decide(draft: &mut ReviewDraft, plan_id: &str) -> Option<Review> {
        let mut action = Action::DecidePlan(DecidePlan {
            plan_id: plan_id.into(),
            ..DecidePlan::default()
        });
        attach(draft, &mut action);
        action.review().cloned()
    }

    #[test]
    fn comments_and_strikes_go_once_and_only_with_their_own_plan() {
        let first = card("a", 1, "1. Add `x`\n2. Drop y\n3. Test");
        let mut draft = for_card(ReviewDraft::default(), &first);
        comment(&mut draft, 1, "", "Call it z.");
        comment(&mut draft, 0, " Drop\ny ", "Why?");
        comment(&mut draft, 3, "", " ");
        toggle_strike(&mut draft, 1);
        assert_eq!(decide(&mut draft, "other"), None);

        let review = decide(&mut draft, "a").unwrap();
        assert_eq!(review.comments, "> Add x\nCall it z.\n\n> Drop y\nWhy?");
        assert_eq!(review.edited.unwrap().markdown, "1. Add `x`\n2. Test");
        assert_eq!(unsent_text(&draft), "");

        // The card is still pending, so the decision was refused and the edit comes back.
        let draft = for_card(draft, &first);
        assert_eq!(agreed(&draft).markdown, "1. Add `x`\n2. Test");
    }

    #[test]
    fn feedback_may_be_empty_once_a_step_is_struck() {
        let mut draft = for_card(ReviewDraft::default(), &card("a", 1, "1. a\n2. b"));
        assert!(check_input(Decision::Revise, "", Some(&draft)).is_err());
        assert!(check_input(Decision::Reject, "", Some(&draft)).is_ok());

        toggle_strike(&mut draft, 1);
        assert!(check_input(Decision::Revise, "", Some(&draft)).is_ok());
    }

    #[test]
    fn a_new_revision_is_compared_with_the_one_read_last_and_keeps_what_was_not_sent() {
        let mut draft = for_card(ReviewDraft::default(), &card("a", 1, "1. a\n2. b"));
        comment(&mut draft, 2, "", "Keep this.");
        let own_version = Terms {
            markdown: "1. b".into(),
            ..Terms::default()
        };
        edit(&mut draft, own_version);
        assert_eq!(draft.comments[0].step, 1);

        let mut draft = for_card(draft, &card("c", 3, "1. c"));
        assert_eq!(draft.read_before.as_ref().unwrap().markdown, "1. a\n2. b");
        assert_eq!(unsent_text(&draft), "> b\nKeep this.\n\n1. b");

        let review = decide(&mut draft, "c").unwrap();
        assert_eq!(review.comments, "> b\nKeep this.");
        assert_eq!(review.edited, None);
    }
}
