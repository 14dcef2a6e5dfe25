//! Keeps the rows of plans, their task lists and their reports.

use std::sync::Arc;

use protocol::{Contract, Plan, PlanMarked, PlanStatus, Report, TaskList};

use super::Transcript;
use crate::overlay::{CardStatus, card_status};
use crate::row::{
    Body, Decided, Delivery, Message, PlanCard, Row, list_key, reply_key, report_key,
};

impl Transcript {
    pub(super) fn add_plan(&mut self, plan: &Plan, sequence: u64) {
        self.hide_source_reply(plan);
        self.remove_card_if_offered_again(plan);

        let mut card = PlanCard::of(plan);
        card.sequence = sequence;
        self.rows.push(card.into());
    }

    /// Hides the reply that a plan was taken from, since the card stands in for it. A warning
    /// that the reply is not whole stays.
    fn hide_source_reply(&mut self, plan: &Plan) {
        let key = reply_key(plan.from_step);
        match self.find(&key) {
            Some(Body::Reply(reply)) if reply.cut_short => reply.text = Some("".into()),
            _ => self.rows.retain(|row| row.key != key),
        }
    }

    /// Removes the last card if a rewind offers its revision again. That card says that it was
    /// superseded, but nothing has replaced it.
    fn remove_card_if_offered_again(&mut self, plan: &Plan) {
        if let Some(index) = self
            .rows
            .iter()
            .rposition(|row| matches!(row.body, Body::Plan(_)))
            && let Body::Plan(last) = &self.rows[index].body
            && last.revision == plan.revision
            && last.status == CardStatus::Settled(PlanStatus::Superseded)
        {
            self.rows.remove(index);
        }
    }

    pub(super) fn mark_plan(&mut self, marked: &PlanMarked, sequence: u64) {
        self.arrived.insert(marked.command_id.clone());

        let marker = marked.marker.clone().unwrap_or_default();
        if let Some(Body::Plan(card)) = self.find(&list_key(&marker.plan_id)) {
            card.status = card_status(marker.status(), None);
            card.decided = Decided::of(&marker);
            if let Some(terms) = &marked.edited {
                card.show_edited(terms);
            }
        }

        if !marked.input.is_empty() {
            let mut message = Message::new(&marked.command_id, &marked.input, Delivery::OnHost);
            message.sequence = sequence;
            // Every decision but abandoning starts a request in the same commit.
            if marker.status() != PlanStatus::Abandoned {
                message.delivery = Delivery::WithModel;
                message.turn = sequence;
            }
            self.rows.push(message.into());
        }
    }

    /// Puts a task list in its plan's report, or else in its plan's card, or else in its own row.
    pub(super) fn set_tasks(&mut self, tasks: &TaskList) {
        if let Some(Body::Report(report)) = self.find(&report_key(&tasks.id)) {
            Arc::make_mut(report).tasks = Some(tasks.clone());
            return;
        }

        let key = list_key(&tasks.id);
        let tasks = Arc::new(tasks.clone());
        match self.find(&key) {
            Some(Body::Plan(card)) => card.tasks = Some(tasks),
            Some(body) => *body = Body::Tasks(tasks),
            None => self.rows.push(Row {
                key,
                body: Body::Tasks(tasks),
            }),
        }
    }

    pub(super) fn add_report(&mut self, report: &Report) {
        let plan_id = report.plan.as_ref().map_or("", Plan::id);
        if let Some(Body::Plan(card)) = self.find(&list_key(plan_id)) {
            card.is_reported = true;
        }

        // The report replaces the plan's earlier one. It also replaces a task list that stood in
        // for a card on a page that is not loaded.
        let key = report_key(plan_id);
        self.rows.retain(|row| {
            let is_stand_in = matches!(&row.body, Body::Tasks(list) if list.id == plan_id);
            row.key != key && !is_stand_in
        });
        self.rows.push(Row {
            key,
            body: Body::Report(Arc::new(report.clone())),
        });
    }

    /// Tells the reports what a new contract says of them.
    pub(super) fn update_reports(&mut self, contract: &Contract) {
        for row in &mut self.rows {
            if let Body::Report(report) = &mut row.body {
                Arc::make_mut(report).follow(contract);
            }
        }
    }
}
