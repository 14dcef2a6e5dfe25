//! A user, who acts only on what the screen shows.

use client::composer::{Gesture, compose, move_row, steer_rows};
use client::{Body, Delivery, Message, Screen};
use protocol::command::Action;
use protocol::{
    ContinuePlan, DecidePlan, Decision, EditItem, Resume, SetPermissions, SetPlanMode, Stop,
    UseAsPlan, Verdict, WithdrawItem,
};

use crate::operation::{UserAction, picked_by};

/// Returns what the app would send for a user's action, or `None` if the screen has nothing to do
/// it to. `text` is what the user types, if the action needs words.
pub(crate) fn command_for(action: UserAction, text: &str, screen: &Screen) -> Option<Action> {
    match action {
        UserAction::Write(gesture) => compose(text, Vec::new(), gesture, screen).ok(),
        UserAction::SayOk => compose("ok", Vec::new(), Gesture::Queue, screen).ok(),
        UserAction::SteerAll => compose("", Vec::new(), Gesture::Steer, screen).ok(),
        UserAction::SetPlanMode(enabled) => Some(Action::SetPlanMode(SetPlanMode { enabled })),
        UserAction::DecidePlan(decision) => decide_plan(decision, text, screen),
        UserAction::DecideAsk { card, verdict } => decide_ask(card, verdict, text, screen),
        UserAction::SetPermissions(permissions) => {
            let permissions = permissions.into();
            Some(Action::SetPermissions(SetPermissions { permissions }))
        }
        UserAction::UseAsPlan => use_reply_as_plan(screen),
        UserAction::Edit { row } => {
            let message = waiting_message(screen, row)?;
            Some(Action::Edit(EditItem {
                item_id: message.id.to_string(),
                text: format!("{} edited", message.text),
                ..EditItem::default()
            }))
        }
        UserAction::Move { row, by } => move_row(&waiting_message(screen, row)?.id, by, screen),
        UserAction::Withdraw { row } => {
            let item_id = waiting_message(screen, row)?.id.to_string();
            Some(Action::Withdraw(WithdrawItem { item_id }))
        }
        UserAction::SteerNow { row } => {
            let message = waiting_message(screen, row)?;
            Some(steer_rows([&*message.id], screen))
        }
        UserAction::Stop if screen.run == 0 => None,
        UserAction::Stop => Some(Action::Stop(Stop { run: screen.run })),
        UserAction::Continue => {
            let plan_id = screen.contract.as_ref()?.plan_id.clone();
            Some(Action::ContinuePlan(ContinuePlan {
                plan_id,
                end: false,
            }))
        }
        UserAction::Resume => Some(Action::Resume(Resume {})),
    }
}

/// Picks one of the queued messages, or of the steers that the model has not been given yet.
fn waiting_message(screen: &Screen, row: usize) -> Option<&Message> {
    let mut waiting: Vec<&Message> = screen.queue.iter().collect();
    for row in &screen.rows {
        if let Body::Message(message) = &row.body
            && message.is_steer
            && message.delivery != Delivery::WithModel
        {
            waiting.push(message);
        }
    }
    picked_by(&waiting, row).copied()
}

fn decide_plan(decision: Decision, text: &str, screen: &Screen) -> Option<Action> {
    let plan = screen.open_plan.as_ref()?;
    let feedback = if decision == Decision::Revise {
        text
    } else {
        ""
    };
    Some(Action::DecidePlan(DecidePlan {
        plan_id: plan.id.to_string(),
        decision: decision.into(),
        input: feedback.to_owned(),
        ..DecidePlan::default()
    }))
}

/// A question is always answered. An approval gets the verdict, and a denial gets a reason.
fn decide_ask(card: usize, verdict: Verdict, text: &str, screen: &Screen) -> Option<Action> {
    let ask = &picked_by(&screen.open_asks, card)?.ask;
    let verdict = if ask.question().is_some() {
        Verdict::Answer
    } else {
        verdict
    };
    let words = if verdict == Verdict::AllowOnce {
        ""
    } else {
        text
    };
    Some(client::ask::decide(ask.id(), verdict, words))
}

fn use_reply_as_plan(screen: &Screen) -> Option<Action> {
    for row in &screen.rows {
        if let Body::Reply(reply) = &row.body
            && reply.can_become_plan
        {
            return Some(Action::UseAsPlan(UseAsPlan { step: reply.step }));
        }
    }
    None
}
