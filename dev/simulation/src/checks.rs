//! The promises. Each is checked from the log with bookkeeping of its own, never by asking the rules.

use std::collections::{HashMap, HashSet};

use protocol::command::Action;
use protocol::event::Kind;
use protocol::history_entry::Entry;
use protocol::{
    Access, Event, InboxItem, Permissions, Placement, PlanStatus, Rewound, ToolKind, Verdict,
    standing_events,
};
use session::context::{History, Window};

use crate::world::World;

macro_rules! promise {
    ($holds:expr, $($broken:tt)+) => {
        if !$holds {
            return Err(format!($($broken)+));
        }
    };
}

type Checked = Result<(), String>;

pub(crate) fn all(world: &World) -> Checked {
    let log = &world.host.log;
    each_message_is_in_one_place(world)?;
    order_is_kept(log)?;
    a_plan_is_settled_once(log)?;
    a_card_is_settled_once_and_before_its_run_ends(log)?;
    tools_run_once_and_change_only_what_they_may(log, &world.host.tool_runs)?;
    every_call_has_a_result(log)?;
    let mut subagents: HashMap<&str, Vec<Event>> = HashMap::new();
    log.iter()
        .filter_map(Event::of_subagent)
        .for_each(|(key, event)| subagents.entry(key).or_default().push(event));
    subagents
        .values()
        .try_for_each(|log| every_call_has_a_result(log))?;
    let fresh = &world.browsers[3].client;
    for (index, browser) in world.browsers.iter().enumerate() {
        promise!(
            browser.client.is_settled(),
            "browser {index} is left with an unanswered command"
        );
        promise!(
            browser.client.screen() == fresh.screen(),
            "browser {index} shows another transcript than a fresh one"
        );
        promise!(
            browser.client.partial() == fresh.partial(),
            "browser {index} shows another partial reply than a fresh one"
        );
    }
    Ok(())
}

fn kinds(log: &[Event]) -> impl Iterator<Item = &Kind> {
    log.iter().filter_map(|event| event.kind.as_ref())
}

const WINDOW: Window = Window(1 << 30);

fn each_message_is_in_one_place(world: &World) -> Checked {
    let (log, mut history) = (&world.host.log, History::default());
    log.iter().for_each(|event| history.apply(event));
    let entries = history.entries(WINDOW);
    let told = entries
        .iter()
        .filter_map(|entry| match entry.entry.as_ref()? {
            Entry::Text(text) => Some(text.as_str()),
            Entry::Result(result) => Some(result.output.as_str()),
            Entry::Reply(_) | Entry::Image(_) => None,
        });
    let mut told: String = told.collect();
    // A subagent is told why its own call was denied.
    let of_subagents = log.iter().filter_map(|event| event.of_subagent()?.1.detail);
    told.extend(of_subagents.map(|detail| detail.output));
    for (command, is_accepted) in world.browsers.iter().flat_map(|browser| &browser.answered) {
        let (id, text) = (&command.id, command.written_text());
        if text.is_empty() || matches!(command.action, Some(Action::Edit(_))) {
            continue;
        }
        let elsewhere = kinds(log).filter(|kind| match kind {
            Kind::ItemWithdrawn(withdrawn) => withdrawn.item_id == *id,
            Kind::PlanMarked(marked) => text == "ok" && marked.command_id == *id,
            Kind::AskSettled(settled) => text == "ok" && settled.command_id == *id,
            Kind::ItemClaimed(item) => text == "ok" && item.id == *id,
            _ => false,
        });
        // The reason for ending a job waits in the news of its end.
        let is_in = |item: &&InboxItem| {
            item.id == *id || (item.id.starts_with("job-") && item.text.contains(text))
        };
        let held = world.host.state.shared.inbox.iter().filter(is_in);
        let places = told.matches(&format!("[{id}]")).count() + elsewhere.count() + held.count();
        // A decision that the model had not heard of is told again after a rewind to that moment.
        let is_retold = |kind: &Kind| matches!(kind, Kind::Rewound(rewound) if rewound.conversation.iter().any(|then| then.untold.as_deref() == Some(text)));
        // The reason for a revert waits for the next request, unless a rewind takes its run away first.
        let settled_at = kinds(log).position(
            |kind| matches!(kind, Kind::AskSettled(settled) if settled.command_id == *id),
        );
        let is_dropped =
            settled_at.is_some_and(|at| log[at..].iter().any(|event| event.rewinds_to().is_some()));
        let is_waiting = settled_at.is_some_and(|at| {
            matches!(log[at + 1].kind, Some(Kind::Rewound(_)))
                && !kinds(&log[at..]).any(|kind| matches!(kind, Kind::StepStarted(_)))
        });
        if kinds(log).any(is_retold) || (places == 0 && (is_dropped || is_waiting)) {
            continue;
        }
        promise!(
            places == usize::from(*is_accepted),
            "message {id} (accepted: {is_accepted}) is in {places} places"
        );
    }
    Ok(())
}

fn order_is_kept(log: &[Event]) -> Checked {
    let (mut queue, mut steers, mut held, mut is_paused) = (
        Vec::<&str>::new(),
        Vec::<&str>::new(),
        HashSet::<&str>::new(),
        false,
    );
    // Ids sort in the order in which their browser made them.
    let mut newest: HashMap<&str, &str> = HashMap::new();
    for kind in kinds(log) {
        if let Kind::ItemAdded(item) | Kind::ItemClaimed(item) = kind
            && item.is_from_user()
            && !queue.iter().chain(&steers).any(|id| *id == item.id)
        {
            let last = newest.insert(&item.id[..1], &item.id);
            promise!(
                last < Some(&item.id),
                "message {} arrived after {last:?}",
                item.id
            );
        }
        match kind {
            Kind::ItemAdded(item) if item.placement() == Placement::Queued => queue.push(&item.id),
            Kind::ItemAdded(item) if item.placement() == Placement::Steering => {
                steers.push(&item.id)
            }
            Kind::ItemMoved(moved) => {
                queue.retain(|id| *id != moved.item_id);
                let place = queue.iter().position(|id| *id == moved.before_id);
                promise!(
                    place.is_some() || moved.before_id.is_empty(),
                    "row {} was moved to nowhere",
                    moved.item_id
                );
                queue.insert(place.unwrap_or(queue.len()), &moved.item_id);
            }
            Kind::ItemWithdrawn(gone) => [&mut queue, &mut steers]
                .into_iter()
                .for_each(|ids| ids.retain(|id| *id != gone.item_id)),
            Kind::ItemsSteered(steered) => {
                queue.retain(|id| !steered.item_ids.iter().any(|steered| steered == id));
                steers.extend(steered.item_ids.iter().map(String::as_str));
                held.retain(|id| !steered.item_ids.iter().any(|steered| steered == id));
            }
            Kind::Paused(_) => {
                (held, is_paused) = (queue.iter().chain(&steers).copied().collect(), true)
            }
            Kind::Resumed(_) => (held, is_paused) = (HashSet::new(), false),
            Kind::ItemClaimed(item) if queue.contains(&item.id.as_str()) => {
                promise!(
                    queue.remove(0) == item.id && !is_paused,
                    "row {} ran out of turn",
                    item.id
                );
            }
            Kind::ItemClaimed(item) if steers.contains(&item.id.as_str()) => {
                let first = steers.iter().position(|id| !held.contains(id));
                promise!(
                    first.is_some_and(|first| steers.remove(first) == item.id),
                    "steer {} went out of turn",
                    item.id
                );
            }
            _ => {}
        }
    }
    Ok(())
}

fn a_plan_is_settled_once(log: &[Event]) -> Checked {
    let mut open: Option<(&str, PlanStatus)> = None;
    for kind in kinds(log) {
        match kind {
            Kind::PlanProposed(plan) => {
                promise!(
                    open.replace((plan.id(), plan.status())).is_none(),
                    "two plans are open"
                )
            }
            Kind::PlanMarked(marked) => {
                let marker = marked.marker.as_ref().ok_or("a marker is missing")?;
                promise!(
                    open.is_some_and(|(id, _)| id == marker.plan_id),
                    "plan {} was settled twice",
                    marker.plan_id
                );
                open = (marker.status() == PlanStatus::SetAside)
                    .then_some((&marker.plan_id, PlanStatus::SetAside));
            }
            Kind::Rewound(Rewound {
                conversation: Some(then),
                ..
            }) => {
                promise!(open.is_none(), "a rewind left a plan open");
                open = then
                    .plan
                    .as_ref()
                    .map(|plan| (plan.id(), plan.status()))
                    .filter(|(_, status)| !status.is_settled());
            }
            Kind::StepStarted(_) => {
                promise!(
                    open.is_none_or(|(_, status)| status != PlanStatus::Pending),
                    "a pending plan held nothing"
                )
            }
            _ => {}
        }
    }
    Ok(())
}

/// A subagent's events, unwrapped, among the session's own.
fn of_all_agents(log: &[Event]) -> impl Iterator<Item = (bool, Kind)> {
    log.iter().filter_map(|event| match event.of_subagent() {
        Some((_, event)) => Some((false, event.kind?)),
        None => Some((true, event.kind.clone()?)),
    })
}

fn tools_run_once_and_change_only_what_they_may(
    log: &[Event],
    runs: &[(String, usize)],
) -> Checked {
    let mut ran = HashSet::new();
    for (key, logged) in runs {
        promise!(ran.insert(key), "tool call {key} ran twice");
        let (mut is_on, mut began_on, mut must_ask, mut started) = (false, false, false, None);
        let (mut card, mut is_allowed) = (None, false);
        for (is_own, kind) in of_all_agents(&log[..*logged]) {
            match kind {
                Kind::PlanModeSet(mode) => is_on = mode.enabled,
                Kind::RunStarted(_) if is_own => began_on = is_on,
                Kind::PermissionsSet(set) => must_ask = set.permissions() == Permissions::Ask,
                Kind::Asked(ask) if ask.key() == key => card = Some(ask.id().to_owned()),
                Kind::AskSettled(settled) if card.as_deref() == Some(settled.id()) => {
                    is_allowed = settled.verdict() == Verdict::AllowOnce;
                }
                Kind::ToolStarted(call) if call.key == *key => started = Some(call),
                _ => {}
            }
        }
        let Some(call) = started else {
            return Err(format!("tool call {key} ran before its start was stored"));
        };
        let only_reads = call.access() == Access::ReadOnly && call.kind() != ToolKind::Write;
        promise!(
            only_reads || !(is_on || began_on),
            "tool call {key} could change the workspace in plan mode"
        );
        promise!(
            only_reads || is_allowed || !(must_ask || card.is_some()),
            "tool call {key} ran without approval"
        );
    }
    Ok(())
}

fn a_card_is_settled_once_and_before_its_run_ends(log: &[Event]) -> Checked {
    let (mut open, mut about_jobs) = (HashSet::new(), HashSet::new());
    for kind in kinds(log) {
        match kind {
            // No run waits for a card about a job.
            Kind::Asked(ask) if ask.job_id().is_some() => drop(about_jobs.insert(ask.id())),
            Kind::Asked(ask) => drop(open.insert(ask.id())),
            Kind::AskSettled(settled) => {
                let was_open = open.remove(settled.id()) || about_jobs.remove(settled.id());
                promise!(was_open, "card {} was settled twice", settled.id());
            }
            Kind::RunEnded(_) => promise!(open.is_empty(), "cards {open:?} outlived their run"),
            _ => {}
        }
    }
    Ok(())
}

/// In every request, a reply is followed by one result for each of its calls before anything else, and is never last.
fn every_call_has_a_result(log: &[Event]) -> Checked {
    let mut history = History::default();
    for (index, event) in log.iter().enumerate() {
        history.apply(event);
        if event.rewinds_to().is_some() {
            history = History::default();
            standing_events(&log[..=index])
                .into_iter()
                .for_each(|event| history.apply(event));
        }
        if let Some(Kind::StepStarted(_)) = event.kind {
            let (entries, mut owed) = (history.entries(WINDOW), HashSet::<u32>::new());
            for entry in entries.iter().filter_map(|entry| entry.entry.as_ref()) {
                match entry {
                    Entry::Result(result) => {
                        promise!(
                            owed.remove(&result.call_index),
                            "request {} answers no call",
                            event.sequence
                        )
                    }
                    _ if !owed.is_empty() => {
                        return Err(format!("request {} lacks a call's result", event.sequence));
                    }
                    Entry::Reply(reply) => owed = (0..reply.calls().count() as u32).collect(),
                    Entry::Text(_) | Entry::Image(_) => {}
                }
            }
            let last = entries.last().and_then(|entry| entry.entry.as_ref());
            promise!(
                owed.is_empty() && !matches!(last, None | Some(Entry::Reply(_))),
                "request {} is not one that a provider takes",
                event.sequence
            );
        }
    }
    Ok(())
}
