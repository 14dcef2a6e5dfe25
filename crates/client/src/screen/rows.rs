//! Gathers the rows that come from the loaded events.

use crate::client::Client;
use crate::row::{Body, Row};
use crate::view::View;

impl Client {
    /// Returns the transcript, with the overlay merged into the open plan's card.
    ///
    /// Approvals and questions that wait are left out. They go last, whatever has happened since
    /// they were asked.
    pub(super) fn transcript_rows(&self, view: &View) -> Vec<Row> {
        let mut rows = loaded_rows(view);
        self.mark_hit(&mut rows);
        rows.retain(|row| !matches!(&row.body, Body::Ask(card) if card.settled.is_none()));

        for row in &mut rows {
            if let Body::Reply(reply) = &mut row.body {
                reply.can_become_plan = reply.step == view.state.offered_step;
            }
        }
        self.merge_open_plan(view, &mut rows);
        rows
    }

    /// Puts a mark before the row that a search led to, once that row is loaded.
    fn mark_hit(&self, rows: &mut Vec<Row>) {
        if self.hit == 0 || self.is_seeking {
            return;
        }

        if let Some(index) = rows.iter().position(|row| row.body.sequence() >= self.hit) {
            let mark = Row {
                key: format!("hit {}", self.hit).into(),
                body: Body::Hit,
            };
            rows.insert(index, mark);
        }
    }

    fn merge_open_plan(&self, view: &View, rows: &mut Vec<Row>) {
        let Some(plan) = &view.state.plan else { return };
        if plan.status().is_settled() {
            return;
        }

        let open_card = self.plan_card(plan);
        for row in rows.iter_mut() {
            if let Body::Plan(card) = &mut row.body
                && card.id == open_card.id
            {
                *card = open_card;
                return;
            }
        }

        // The plan is older than the loaded pages, and can still be decided.
        rows.insert(0, open_card.into());
    }
}

/// Returns the newest rows. Before them come the rows around a search's hit, and then a gap.
fn loaded_rows(view: &View) -> Vec<Row> {
    let newest = view.newest.transcript.folded_rows();
    let Some(excerpt) = &view.excerpt else {
        return newest;
    };

    let mut rows = excerpt.transcript.folded_rows();
    rows.retain(|row| newest.iter().all(|later| later.key != row.key));
    rows.push(Row {
        key: "gap".into(),
        body: Body::Gap,
    });
    rows.extend(newest);
    rows
}
