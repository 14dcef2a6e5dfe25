//! Changes outside the plan's fence, once a command has made them.
//!
//! A file tool asks before it makes one, through the policy. What a command does is only known
//! afterwards, from checkpoints, so the user is asked whether to keep it or have it put back.

use std::collections::BTreeMap;

use policy::FileSet;
use protocol::event::Kind;
use protocol::limits::FILES;
use protocol::{
    Amendment, Approval, Ask, DecideAsk, Fence, Restore, RewindCause, Rewound, Span, ToolCall,
    Verdict,
};

use super::contract;
use crate::calls::approvals;
use crate::external;
use crate::input::WorkspaceScan;
use crate::state::{AskKind, State};
use crate::transaction::Transaction;

/// A folder with more unplanned changes than this stands for them on a card.
const CROWD: usize = 20;

/// Returns the card whose changes this verdict would revert, if it would. The command then needs
/// [`crate::Facts::checkpoint`].
pub fn reverted_card<'a>(state: &'a State, decision: &DecideAsk) -> Option<&'a Ask> {
    if decision.verdict() != Verdict::Deny {
        return None;
    }
    let ask = state.open_ask(&decision.ask_id, AskKind::Approval).ok()?;
    ask.past_span().map(|_| ask)
}

/// Returns what denying this card would restore. `now` is a checkpoint of how the files are.
pub fn reversal(state: &State, ask: &Ask, now: &str) -> Option<Restore> {
    let within = ask.past_span()?;
    let mut restore = Restore {
        span: Some(Span::new(now, &within.before)),
        within: Some(within.clone()),
        spared: None,
        rules: within.before.clone(),
    };
    // What changed while planning goes back whole. Otherwise planned files and litter stay.
    if !ask.is_plan_mode_violation() {
        let contract = state.shared().contract.clone()?;
        let mut spared = contract.fence.unwrap_or_default();
        spared.paths.extend(contract.litter);
        restore.spared = Some(spared);
        restore.rules = contract.baseline;
    }
    Some(restore)
}

/// Asks about the scan's unplanned changes, or only shows them if the user has chosen notices. It
/// returns true if the run now waits for the user.
pub(crate) fn raise_unplanned(tx: &mut Transaction, call: ToolCall, scan: &WorkspaceScan) -> bool {
    if tx.session().is_planning_unconfined() && tx.session().main.awaits_model() {
        external::raise_violation(tx, call, scan);
        return false;
    }
    if scan.changed.is_empty() {
        return false;
    }
    let Some(mut known) = tx.session().planned_files().cloned() else {
        return false;
    };
    // Subagents that run side by side see each other's changes, which need only one card.
    for asked in tx
        .session()
        .main
        .past_amendments()
        .filter_map(Ask::amendment)
    {
        known.paths.extend_from_slice(&asked.paths);
    }
    let Some(amendment) = changes_outside(scan, &known) else {
        return false;
    };

    if tx.session().fence().is_none() {
        widen_fence(tx, &amendment);
        tx.emit_for_session(Kind::Strayed(amendment));
        return false;
    }
    approvals::seek(tx, call, Approval::of(amendment));
    true
}

/// Follows the user's verdict on a card that is about an amendment, if this card is.
pub(crate) fn settle(tx: &mut Transaction, ask: &Ask, verdict: Verdict) {
    let Some(amendment) = ask.amendment() else {
        return;
    };
    if verdict != Verdict::Deny {
        if !amendment.while_planning {
            widen_fence(tx, amendment);
        }
        return;
    }

    let Some(restore) = reversal(tx.session(), ask, &tx.facts.checkpoint) else {
        return;
    };
    tx.emit(Kind::Rewound(Rewound {
        since: tx.next_sequence(),
        restore: Some(restore),
        cause: RewindCause::Revert.into(),
        ..Rewound::default()
    }));
    // A check that has just run keeps its result, unless the report finds that it tested other
    // files.
    if !tx.agent().run.is_checking() {
        contract::forget_checks(tx);
    }
}

/// Returns the scan's changes to any but the known files, if there are any.
pub(crate) fn changes_outside(scan: &WorkspaceScan, known: &Fence) -> Option<Amendment> {
    let known_files = FileSet::new(known);
    let changed = scan.changed.iter().map(String::as_str);
    let unplanned: Vec<&str> = changed.filter(|path| !known_files.contains(path)).collect();
    if unplanned.is_empty() {
        return None;
    }

    let mut paths = sum_up_crowds(unplanned, 0, &known.patterns);
    let omitted = paths.len().saturating_sub(FILES) as u32;
    paths.truncate(FILES);
    Some(Amendment {
        paths,
        omitted,
        span: Some(scan.watched.clone()),
        while_planning: false,
        overlaps: scan.overlaps.clone(),
    })
}

fn widen_fence(tx: &mut Transaction, amendment: &Amendment) {
    contract::update(tx, |contract| {
        let fence = contract.fence.get_or_insert_default();
        for path in &amendment.paths {
            contract::add_path(&mut fence.paths, path);
        }
    });
}

/// Replaces the paths in each crowded folder with that folder, unless it holds planned files. All
/// of `paths` share their first `shared` bytes.
fn sum_up_crowds(paths: Vec<&str>, shared: usize, planned: &[String]) -> Vec<String> {
    // A path is grouped under the next folder that it is in, or else under its own name.
    let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for path in paths {
        let group = match path[shared..].find('/') {
            Some(slash) => &path[..=shared + slash],
            None => path,
        };
        groups.entry(group).or_default().push(path);
    }

    let mut entries = Vec::new();
    for (group, paths) in groups {
        // A crowd need not be a folder, since names that are not UTF-8 can all read the same.
        let holds_planned_files =
            group.ends_with('/') && planned.iter().any(|pattern| pattern.starts_with(group));
        if paths.len() <= CROWD {
            entries.extend(paths.into_iter().map(str::to_owned));
        } else if holds_planned_files {
            entries.extend(sum_up_crowds(paths, group.len(), planned));
        } else {
            entries.push(group.to_owned());
        }
    }
    entries
}
