//! Reviewing a plan: comments, struck steps and edits, which are drafts until they go with a decision.

mod fence;
mod sheet;

use protocol::command::Action;
use protocol::limits::{check_message, check_size};
use protocol::send_message::Answers;
use protocol::{Comment, Decision, Refusal, Review, ReviewDraft, Terms, shorten};

pub use self::fence::{drop_unneeded_files, unneeded_files};
pub use self::sheet::{Listed, Mark, Part, list, sheet};
use crate::markdown::to_text;
use crate::overlay::CardStatus;
use crate::row::PlanCard;

const QUOTE_CHARS: usize = 300;

/// The draft as it applies to this card. Comments on earlier revisions stay.
pub fn for_card(draft: ReviewDraft, card: &PlanCard) -> ReviewDraft {
    if draft.plan_id == *card.id && matches!(card.status, CardStatus::Sending(_)) {
        return draft;
    } else if draft.plan_id == *card.id {
        // Edits that went with a decision that was then refused are drafts again.
        let edited = draft
            .edited
            .or(draft.read)
            .filter(|terms| *terms != *card.terms);
        return ReviewDraft {
            read: Some(Terms::clone(&card.terms)),
            edited,
            ..draft
        };
    }
    let is_edited = draft.edited.is_some() || !draft.struck.is_empty();
    let outdated = if is_edited {
        Some(agreed(&draft))
    } else {
        draft.outdated
    };
    let is_sequel =
        card.revision > draft.revision || (card.revision == draft.revision && card.revision > 1);
    let (plan_id, read, read_before) = (
        card.id.to_string(),
        Some(Terms::clone(&card.terms)),
        draft.read.filter(|_| is_sequel),
    );
    ReviewDraft {
        plan_id,
        revision: card.revision,
        read,
        read_before,
        comments: draft.comments,
        outdated,
        ..ReviewDraft::default()
    }
}

/// The text on the card, struck steps included.
pub fn shown(draft: &ReviewDraft) -> Terms {
    draft
        .edited
        .clone()
        .or(draft.read.clone())
        .unwrap_or_default()
}

/// What approving would run.
pub fn agreed(draft: &ReviewDraft) -> Terms {
    let terms = shown(draft);
    Terms {
        markdown: outline::without(&terms.markdown, &draft.struck),
        ..terms
    }
}

pub fn is_edited(draft: &ReviewDraft) -> bool {
    draft
        .read
        .as_ref()
        .is_some_and(|read| *read != agreed(draft))
}

/// What the card marks its changes against: the revision that was read last, else the one before this, else the text as
/// it was before the user's own edits.
pub fn compared(draft: ReviewDraft, previous: Option<Terms>) -> Option<Terms> {
    let earlier = draft
        .read_before
        .or(previous)
        .filter(|earlier| Some(earlier) != draft.read.as_ref());
    earlier.or(draft.edited.and(draft.read))
}

pub fn toggle_strike(draft: &mut ReviewDraft, index: u32) {
    match draft.struck.iter().position(|struck| *struck == index) {
        Some(place) => drop(draft.struck.remove(place)),
        None => draft.struck.push(index),
    }
}

/// A comment stays on its step if that step is still there.
pub fn edit(draft: &mut ReviewDraft, terms: Terms) {
    let [before, after] = [&shown(draft), &terms].map(|terms| outline::steps(&terms.markdown));
    let is_reworded = before.len() == after.len();
    for comment in draft
        .comments
        .iter_mut()
        .filter(|comment| comment.plan_id == draft.plan_id)
    {
        let title = (comment.step as usize)
            .checked_sub(1)
            .and_then(|index| before.get(index))
            .map(|step| &step.title);
        let place = after.iter().position(|step| Some(&step.title) == title);
        comment.step = place.map_or(if is_reworded { comment.step } else { 0 }, |index| {
            index as u32 + 1
        });
    }
    (draft.edited, draft.struck) = (
        Some(terms).filter(|terms| Some(terms) != draft.read.as_ref()),
        Vec::new(),
    );
}

/// Starts an empty comment on a step, from 1, or on a selection in that step or in none.
pub fn add_comment(draft: &mut ReviewDraft, step: u32, selection: &str) {
    let steps = outline::steps(&shown(draft).markdown);
    let title = (step as usize)
        .checked_sub(1)
        .and_then(|index| steps.get(index))
        .map(|step| to_text(&step.title));
    let (words, is_on_selection) = (
        selection
            .split_whitespace()
            .collect::<Vec<&str>>()
            .join(" "),
        !selection.trim().is_empty(),
    );
    let quote = shorten(
        &if is_on_selection {
            words
        } else {
            title.unwrap_or_default()
        },
        QUOTE_CHARS,
    );
    let (plan_id, revision) = (draft.plan_id.clone(), draft.revision);
    draft.comments.push(Comment {
        plan_id,
        revision,
        step,
        quote,
        text: String::new(),
        is_on_selection,
    });
}

/// Each under a quote of what it is about, which needs no step numbers and no language.
fn comments_in_words(draft: &ReviewDraft) -> String {
    let written = draft
        .comments
        .iter()
        .filter(|comment| !comment.text.trim().is_empty());
    written
        .map(|comment| format!("> {}\n{}", comment.quote, comment.text.trim()))
        .collect::<Vec<String>>()
        .join("\n\n")
}

pub fn review(draft: &ReviewDraft) -> Option<Review> {
    let review = Review {
        comments: comments_in_words(draft),
        edited: is_edited(draft).then(|| agreed(draft)),
    };
    Some(review).filter(|review| *review != Review::default())
}

/// Checks the text that goes with a decision. Only feedback must say something, and comments or edits are feedback enough.
pub fn check_input(
    decision: Decision,
    input: &str,
    draft: Option<&ReviewDraft>,
) -> Result<(), Refusal> {
    let is_needed = decision == Decision::Revise && draft.and_then(review).is_none();
    if is_needed {
        check_message(input)
    } else {
        check_size(input)
    }
}

/// Moves the draft into a command that decides its plan. False if the command does not.
pub fn attach(draft: &mut ReviewDraft, action: &mut Action) -> bool {
    let slot = match action {
        Action::DecidePlan(decision) if decision.plan_id == draft.plan_id => &mut decision.review,
        Action::Send(message)
            if message.answers == Some(Answers::PlanId(draft.plan_id.clone())) =>
        {
            &mut message.review
        }
        _ => return false,
    };
    *slot = review(draft);
    let (plan_id, read) = (draft.plan_id.clone(), Some(agreed(draft)));
    *draft = ReviewDraft {
        plan_id,
        revision: draft.revision,
        read,
        read_before: draft.read_before.take(),
        ..ReviewDraft::default()
    };
    true
}

/// All that was written and never sent. A strike alone is no writing.
pub fn leftovers(draft: &ReviewDraft) -> String {
    let edits = draft
        .edited
        .as_ref()
        .map(|_| agreed(draft))
        .or(draft.outdated.clone())
        .map(|terms| terms.to_markdown());
    format!(
        "{}\n\n{}",
        comments_in_words(draft),
        edits.unwrap_or_default()
    )
    .trim()
    .to_owned()
}

#[cfg(test)]
mod tests {
    use protocol::{DecidePlan, GatewayMarker, Plan, PlanStatus};

    use super::*;
    use crate::transcript::card;

    fn plan(id: &str, revision: u32, markdown: &str) -> PlanCard {
        let marker = Some(GatewayMarker::new(id, PlanStatus::Pending));
        card(&Plan {
            marker,
            revision,
            markdown: markdown.into(),
            ..Plan::default()
        })
    }

    fn comment(draft: &mut ReviewDraft, step: u32, selection: &str, text: &str) {
        add_comment(draft, step, selection);
        draft.comments.last_mut().unwrap().text = text.into();
    }

    fn decide(draft: &mut ReviewDraft, id: &str) -> Option<Review> {
        let mut action = Action::DecidePlan(DecidePlan {
            plan_id: id.into(),
            ..DecidePlan::default()
        });
        attach(draft, &mut action);
        action.review().cloned()
    }

    #[test]
    fn comments_and_strikes_go_once_and_only_with_their_own_plan() {
        let first = plan("a", 1, "1. Add `x`\n2. Drop y\n3. Test");
        let mut draft = for_card(ReviewDraft::default(), &first);
        comment(&mut draft, 1, "", "Call it z.");
        comment(&mut draft, 0, " Drop\ny ", "Why?");
        comment(&mut draft, 3, "", " ");
        toggle_strike(&mut draft, 1);

        assert_eq!(decide(&mut draft, "other"), None);
        let Review { comments, edited } = decide(&mut draft, "a").unwrap();
        assert_eq!(
            (&*comments, &*edited.unwrap().markdown),
            (
                "> Add x\nCall it z.\n\n> Drop y\nWhy?",
                "1. Add `x`\n2. Test"
            )
        );
        assert_eq!(leftovers(&draft), "");
        assert_eq!(
            agreed(&for_card(draft, &first)).markdown,
            "1. Add `x`\n2. Test",
            "it was refused"
        );
    }

    #[test]
    fn feedback_may_be_empty_once_a_step_is_struck() {
        let mut draft = for_card(ReviewDraft::default(), &plan("a", 1, "1. a\n2. b"));
        assert!(check_input(Decision::Revise, "", Some(&draft)).is_err());
        assert!(check_input(Decision::Reject, "", Some(&draft)).is_ok());

        toggle_strike(&mut draft, 1);
        assert!(check_input(Decision::Revise, "", Some(&draft)).is_ok());
    }

    #[test]
    fn a_new_revision_is_compared_with_the_one_read_last_and_keeps_what_was_not_sent() {
        let mut draft = for_card(ReviewDraft::default(), &plan("a", 1, "1. a\n2. b"));
        comment(&mut draft, 2, "", "Keep this.");
        edit(
            &mut draft,
            Terms {
                markdown: "1. b".into(),
                ..Terms::default()
            },
        );
        assert_eq!(draft.comments[0].step, 1);

        let mut draft = for_card(draft, &plan("c", 3, "1. c"));
        assert_eq!(draft.read_before.as_ref().unwrap().markdown, "1. a\n2. b");
        assert_eq!(leftovers(&draft), "> b\nKeep this.\n\n1. b");
        assert_eq!(
            decide(&mut draft, "c"),
            Some(Review {
                comments: "> b\nKeep this.".into(),
                edited: None
            })
        );
    }
}
