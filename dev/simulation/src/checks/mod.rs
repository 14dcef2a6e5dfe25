//! The promises that must hold once a world has settled. Each is checked from the log with
//! bookkeeping of its own, and never by asking the rules.

/// Returns a [`BrokenPromise`] with a formatted description unless the condition holds.
macro_rules! promise {
    ($holds:expr, $($description:tt)+) => {
        if !$holds {
            return Err(crate::checks::BrokenPromise::new(format!($($description)+)));
        }
    };
}

mod access;
mod calls;
mod cards;
mod connections;
mod messages;
mod order;
mod plan_checks;

use std::collections::HashMap;

use protocol::Event;
use protocol::event::Kind;
use session::context::Window;

use crate::world::World;

/// No request is shortened to fit a context window this large.
const HUGE_WINDOW: Window = Window(1 << 30);

pub(crate) struct BrokenPromise {
    pub description: String,
}

impl BrokenPromise {
    fn new(description: impl Into<String>) -> Self {
        Self {
            description: description.into(),
        }
    }
}

type Checked = Result<(), BrokenPromise>;

/// Returns the first promise that is broken.
pub(crate) fn check_all(world: &World) -> Checked {
    let log = &world.host.log;
    messages::each_message_is_in_one_place(world)?;
    order::order_is_kept(log)?;
    cards::a_plan_is_settled_once(log)?;
    cards::a_card_is_settled_once_and_before_its_run_ends(log)?;
    calls::tools_run_once_and_change_only_what_they_may(log, &world.host.started_calls)?;

    calls::every_call_has_a_result(log)?;
    for subagent_log in logs_of_subagents(log).values() {
        calls::every_call_has_a_result(subagent_log)?;
    }

    access::nothing_is_used_without_a_standing_grant(&world.host)?;
    connections::a_command_has_one_card_at_most_and_none_once_it_ends(&world.host)?;
    plan_checks::a_rehearsal_runs_only_while_its_plan_waits(&world.host)?;
    plan_checks::a_waived_check_never_starts(&world.host)?;
    every_browser_shows_the_same(world)
}

fn every_browser_shows_the_same(world: &World) -> Checked {
    let fresh = &world.observer().client;
    for (index, browser) in world.browsers.iter().enumerate() {
        let client = &browser.client;
        promise!(
            client.is_settled(),
            "browser {index} is left with an unanswered command"
        );
        promise!(
            client.screen() == fresh.screen(),
            "browser {index} shows another transcript than a fresh one"
        );
        promise!(
            client.partial() == fresh.partial(),
            "browser {index} shows another partial reply than a fresh one"
        );
    }
    Ok(())
}

/// Returns each subagent's events, unwrapped, by the key of the call that started it.
fn logs_of_subagents(log: &[Event]) -> HashMap<&str, Vec<Event>> {
    let mut logs: HashMap<&str, Vec<Event>> = HashMap::new();
    for (key, event) in log.iter().filter_map(Event::of_subagent) {
        logs.entry(key).or_default().push(event);
    }
    logs
}

fn kinds(log: &[Event]) -> impl Iterator<Item = &Kind> {
    log.iter().filter_map(|event| event.kind.as_ref())
}
