//! Reads an outside agent's own to-do list as news of the approved plan's steps.
//!
//! The list never takes the steps' place, since it could leave out one that is still open. An entry
//! counts only for the step whose title has nearly the same words, and never reopens it.

use std::collections::BTreeSet;

use protocol::{Task, TaskStatus};

/// Two titles mean the same if at least this percentage of their words is in both.
const SHARED_PERCENT: usize = 60;
const FILLERS: [&str; 10] = [
    "a", "an", "and", "for", "in", "of", "step", "the", "to", "with",
];

/// Moves on each step that the agent's entries speak of. A step with several is done once all are.
pub(super) fn follow(steps: &mut [Task], entries: &[Task]) {
    let titles: Vec<BTreeSet<String>> = steps.iter().map(|step| words(&step.title)).collect();
    let mut statuses = vec![Vec::new(); steps.len()];
    for entry in entries {
        if let Some(index) = closest(&titles, &words(&entry.title)) {
            statuses[index].push(entry.status());
        }
    }
    for (step, statuses) in steps.iter_mut().zip(statuses) {
        let has_begun = statuses.iter().any(|status| *status != TaskStatus::Pending);
        if step.status().is_done() || !has_begun {
            continue;
        }
        if statuses.iter().all(|status| status.is_done()) {
            step.set_status(TaskStatus::Completed);
        } else {
            step.set_status(TaskStatus::InProgress);
        }
    }
}

/// Returns the index of the title that is closest to an entry's, unless another is just as close.
fn closest(titles: &[BTreeSet<String>], entry: &BTreeSet<String>) -> Option<usize> {
    let shares: Vec<usize> = titles
        .iter()
        .map(|title| shared_percent(title, entry))
        .collect();
    let best = *shares.iter().max()?;
    let is_alone = shares.iter().filter(|share| **share == best).count() == 1;
    if best < SHARED_PERCENT || !is_alone {
        return None;
    }
    shares.iter().position(|share| *share == best)
}

fn shared_percent(one: &BTreeSet<String>, other: &BTreeSet<String>) -> usize {
    200 * one.intersection(other).count() / (one.len() + other.len()).max(1)
}

fn words(title: &str) -> BTreeSet<String> {
    let words = title.split_whitespace().map(|word| {
        word.trim_matches(|sign: char| !sign.is_alphanumeric())
            .to_lowercase()
    });
    words
        .filter(|word| !word.is_empty() && !FILLERS.contains(&word.as_str()))
        .collect()
}
