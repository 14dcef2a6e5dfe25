//! The transcript as a projection of consecutive events, which need not start at the first.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use protocol::event::Kind;
use protocol::{
    AskSettled, Contract, Event, InboxItem, Placement, Plan, PlanMarked, PlanStatus, Report,
    RunOutcome, TaskList, ToolCall, ToolFinished, ToolKind, ToolOutcome, standing_events,
};

use crate::overlay::{CardStatus, card_status};
use crate::row::{
    Aside, AskCard, Body, Decided, Delivery, Message, PlanCard, ReplyRow, RewindRow, Row, ToolRow,
    ask_key, list_key, reply_key, report_key, tool_key,
};

/// Each tool call has its own row here, and plan cards show only their markers.
#[derive(Default)]
pub struct Transcript {
    rows: Vec<Row>,
    /// The messages that the host is known to have.
    arrived: HashSet<String>,
    /// By the key of their `Agent` call.
    subagents: HashMap<String, Transcript>,
    /// The first event of the newest turn, until the message that opens it has come.
    turn: u64,
}

impl Transcript {
    pub fn new(events: &[Event]) -> Self {
        let mut transcript = Self::default();
        standing_events(events)
            .into_iter()
            .for_each(|event| transcript.apply(event));
        transcript
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub(crate) fn has_arrived(&self, command_id: &str) -> bool {
        self.arrived.contains(command_id)
    }

    /// The rows as they are drawn: runs of reads are folded, and nothing is said twice.
    pub(crate) fn folded_rows(&self) -> Vec<Row> {
        let mut rows: Vec<Row> = Vec::new();
        for row in &self.rows {
            match (&row.body, rows.last_mut().map(|last| &mut last.body)) {
                (Body::Tools(next), _) if next[0].is_told_by_card() => {}
                (Body::Tools(next), Some(Body::Tools(fold)))
                    if next[0].only_looks() && fold[0].only_looks() =>
                {
                    fold.extend_from_slice(next);
                }
                _ => rows.push(row.clone()),
            }
        }
        rows
    }

    /// Shows an event's detail, which has just been loaded.
    pub(crate) fn attach(&mut self, event: &Event) {
        if let Some((key, event)) = event.of_subagent() {
            self.subagents
                .entry(key.to_owned())
                .or_default()
                .attach(&event);
            return self.show_subagent(key);
        }
        if let Some(Kind::ToolFinished(finished)) = &event.kind {
            self.finish_tool(finished, event);
        } else if let Some(Body::Aside(aside)) = self.find(&format!("event {}", event.sequence)) {
            aside.text = event
                .detail
                .as_ref()
                .map(|detail| detail.output.as_str().into());
        }
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        if let Some((key, event)) = event.of_subagent() {
            self.subagents
                .entry(key.to_owned())
                .or_default()
                .apply(&event);
            return self.show_subagent(key);
        }
        let mut note = |body: Body| {
            self.rows.push(Row {
                key: format!("event {}", event.sequence).into(),
                body,
            })
        };
        let aside = |compacted: Option<(u32, u32)>| {
            Body::Aside(Aside {
                sequence: event.sequence,
                compacted,
                text: event
                    .detail
                    .as_ref()
                    .map(|detail| detail.output.as_str().into()),
            })
        };
        if matches!(&event.kind, Some(Kind::Replied(replied)) if replied.has_reasoning) {
            note(aside(None));
        }
        match &event.kind {
            Some(Kind::Compacted(compacted)) => note(aside(Some((
                compacted.context_before,
                compacted.usage.unwrap_or_default().context,
            )))),
            None => note(Body::Unknown),
            Some(Kind::ContextCleared(_)) => note(Body::Cleared),
            Some(Kind::Strayed(amendment)) => note(Body::Strayed(Arc::new(amendment.clone()))),
            Some(Kind::Uncovered(uncovered)) if *uncovered != Default::default() => {
                note(Body::Uncovered(Arc::new(uncovered.clone())))
            }
            Some(Kind::Reported(report)) => self.report(report),
            Some(Kind::Rewound(rewound)) => {
                note(Body::Rewind(RewindRow {
                    sequence: event.sequence,
                    cause: rewound.cause(),
                    title: rewound.title.as_str().into(),
                    has_files: rewound.restore.is_some(),
                    has_conversation: rewound.conversation.is_some(),
                    restored: None,
                    is_undone: false,
                }));
                if let Some(Body::Rewind(undone)) = self.find(&format!("event {}", rewound.undoes))
                {
                    undone.is_undone = true;
                }
            }
            Some(Kind::Restored(restored)) => {
                if let Some(Body::Rewind(row)) = self.find(&format!("event {}", restored.sequence))
                {
                    row.restored = Some(Arc::new(restored.clone()));
                }
            }
            Some(Kind::RunEnded(ended)) if ended.outcome() != RunOutcome::Finished => {
                note(Body::CutOff {
                    outcome: ended.outcome(),
                    error: ended.error.as_str().into(),
                });
            }
            Some(Kind::ItemClaimed(item)) if !item.is_from_user() => {
                note(Body::Context {
                    source: item.source.as_str().into(),
                    text: item.text.as_str().into(),
                });
            }
            Some(Kind::ItemClaimed(item)) => {
                self.arrived.insert(item.id.clone());
                let turn = if item.placement() == Placement::Queued {
                    std::mem::take(&mut self.turn)
                } else {
                    0
                };
                self.rows.push(
                    Message {
                        sequence: event.sequence,
                        turn,
                        ..message(item, Delivery::WithModel)
                    }
                    .into(),
                );
            }
            Some(Kind::CheckpointAsked(asked)) => self.turn = asked.turn,
            Some(Kind::ItemAdded(item)) => drop(self.arrived.insert(item.id.clone())),
            Some(Kind::Replied(replied)) if !replied.text.trim().is_empty() => {
                let text = Some(replied.text.as_str().into());
                self.rows.push(
                    ReplyRow {
                        step: replied.step,
                        sequence: event.sequence,
                        text,
                        cut_short: replied.cut_short,
                        ..ReplyRow::default()
                    }
                    .into(),
                );
            }
            Some(Kind::ToolStarted(call)) => {
                self.put_tool(ToolRow {
                    call: call.clone(),
                    ..ToolRow::default()
                });
            }
            Some(Kind::ToolFinished(finished)) => self.finish_tool(finished, event),
            Some(Kind::PlanProposed(plan)) => {
                // The card stands in for the reply that it was taken from, but not for the warning that it is not whole.
                match self.find(&reply_key(plan.from_step)) {
                    Some(Body::Reply(reply)) if reply.cut_short => reply.text = Some("".into()),
                    _ => self.rows.retain(|row| row.key != reply_key(plan.from_step)),
                }
                // A rewind offers the same revision again, and nothing has replaced it.
                let last = self
                    .rows
                    .iter()
                    .rposition(|row| matches!(row.body, Body::Plan(_)));
                let is_reoffered = |index: &usize| matches!(&self.rows[*index].body, Body::Plan(old) if old.revision == plan.revision && old.status == CardStatus::Settled(PlanStatus::Superseded));
                last.filter(is_reoffered)
                    .into_iter()
                    .for_each(|index| drop(self.rows.remove(index)));
                self.rows.push(
                    PlanCard {
                        sequence: event.sequence,
                        ..card(plan)
                    }
                    .into(),
                );
            }
            Some(Kind::PlanMarked(marked)) => self.mark_plan(marked, event.sequence),
            Some(Kind::Asked(ask)) => {
                // A call that stopped to ask is not running. Its row comes back when it does.
                let stays = |row: &Row| ask.past_span().is_some() || row.key != tool_key(ask.key());
                self.rows.retain(stays);
                if let Some(subagent) = self.subagents.get_mut(&ask.subagent_key) {
                    subagent.rows.retain(stays);
                    self.show_subagent(&ask.subagent_key);
                }
                self.rows.push(
                    AskCard {
                        ask: Arc::new(ask.clone()),
                        status: CardStatus::Pending,
                        settled: None,
                    }
                    .into(),
                );
            }
            Some(Kind::AskSettled(settled)) => self.settle(settled, event.sequence),
            Some(Kind::ContractSet(contract)) => self.date_reports(contract),
            Some(Kind::TasksSet(tasks)) => self.set_tasks(tasks),
            Some(_) => {}
        }
    }

    fn finish_tool(&mut self, finished: &ToolFinished, event: &Event) {
        let call = finished.call.clone().unwrap_or_default();
        // The card and the checklist already show what these did.
        if matches!(call.kind(), ToolKind::Plan | ToolKind::Task)
            && finished.outcome() == ToolOutcome::Succeeded
        {
            return;
        }
        self.put_tool(ToolRow {
            call,
            finished: Some(finished.clone()),
            sequence: event.sequence,
            detail: event.detail.clone(),
            subagent: Vec::new(),
        });
    }

    fn show_subagent(&mut self, key: &str) {
        let shown = match self.find(&tool_key(key)) {
            Some(Body::Tools(tools)) => ToolRow::clone(&tools[0]),
            // Its start is on a page that is not loaded.
            _ => {
                let call = ToolCall {
                    key: key.to_owned(),
                    kind: ToolKind::Agent.into(),
                    ..ToolCall::default()
                };
                ToolRow {
                    call,
                    ..ToolRow::default()
                }
            }
        };
        self.put_tool(shown);
    }

    fn settle(&mut self, settled: &AskSettled, sequence: u64) {
        self.arrived.insert(settled.command_id.clone());
        if let Some(Body::Ask(card)) = self.find(&ask_key(settled.id())) {
            card.status = card_status(settled.marker.clone().unwrap_or_default().status(), None);
            card.settled = Some(Arc::new(settled.clone()));
        }
        if !settled.input.is_empty() {
            self.rows.push(
                Message {
                    sequence,
                    ..Message::new(&settled.command_id, &settled.input, Delivery::WithModel)
                }
                .into(),
            );
        }
    }

    fn put_tool(&mut self, mut tool: ToolRow) {
        tool.subagent = self
            .subagents
            .get(&tool.call.key)
            .map(Self::folded_rows)
            .unwrap_or_default();
        let row = Row {
            key: tool_key(&tool.call.key),
            body: Body::Tools(vec![Arc::new(tool)]),
        };
        match self.find(&row.key) {
            Some(body) => *body = row.body,
            None => self.rows.push(row),
        }
    }

    fn mark_plan(&mut self, marked: &PlanMarked, sequence: u64) {
        let marker = marked.marker.clone().unwrap_or_default();
        if let Some(Body::Plan(card)) = self.find(&list_key(&marker.plan_id)) {
            (card.status, card.decided) =
                (card_status(marker.status(), None), Decided::of(&marker));
            if let Some(terms) = &marked.edited {
                (card.terms, card.is_edited) = (Arc::new(terms.clone()), true);
            }
        }
        self.arrived.insert(marked.command_id.clone());
        if !marked.input.is_empty() {
            // Every other decision starts a request in the same commit.
            let delivery = if marker.status() == PlanStatus::Abandoned {
                Delivery::OnHost
            } else {
                Delivery::WithModel
            };
            let turn = if delivery == Delivery::WithModel {
                sequence
            } else {
                0
            };
            self.rows.push(
                Message {
                    sequence,
                    turn,
                    ..Message::new(&marked.command_id, &marked.input, delivery)
                }
                .into(),
            );
        }
    }

    fn report(&mut self, report: &Report) {
        let id = report.plan.as_ref().map_or("", Plan::id);
        if let Some(Body::Plan(card)) = self.find(&list_key(id)) {
            card.is_reported = true;
        }
        // A list that stood in for a card on a page that is not loaded goes too.
        self.rows.retain(|row| {
            row.key != report_key(id) && !matches!(&row.body, Body::Tasks(list) if list.id == id)
        });
        self.rows.push(Row {
            key: report_key(id),
            body: Body::Report(Arc::new(report.clone())),
        });
    }

    fn date_reports(&mut self, contract: &Contract) {
        for row in &mut self.rows {
            if let Body::Report(report) = &mut row.body
                && report.is_out_of_date != report.is_out_of_date_under(contract)
            {
                Arc::make_mut(report).is_out_of_date ^= true;
            }
        }
    }

    fn set_tasks(&mut self, tasks: &TaskList) {
        if let Some(Body::Report(report)) = self.find(&report_key(&tasks.id)) {
            return Arc::make_mut(report).tasks = Some(tasks.clone());
        }
        let (key, tasks) = (list_key(&tasks.id), Arc::new(tasks.clone()));
        match self.find(&key) {
            Some(Body::Plan(card)) => card.tasks = Some(tasks),
            Some(body) => *body = Body::Tasks(tasks),
            None => self.rows.push(Row {
                key,
                body: Body::Tasks(tasks),
            }),
        }
    }

    fn find(&mut self, key: &str) -> Option<&mut Body> {
        self.rows
            .iter_mut()
            .rev()
            .find(|row| &*row.key == key)
            .map(|row| &mut row.body)
    }
}

pub(crate) fn message(item: &InboxItem, delivery: Delivery) -> Message {
    let is_steer = item.placement() == Placement::Steering;
    Message {
        is_steer,
        attachments: item.attachments.clone(),
        ..Message::new(&item.id, &item.text, delivery)
    }
}

pub(crate) fn card(plan: &Plan) -> PlanCard {
    PlanCard {
        id: plan.id().into(),
        sequence: 0,
        revision: plan.revision,
        terms: Arc::new(plan.terms()),
        status: card_status(plan.status(), None),
        decided: None,
        tasks: None,
        is_edited: false,
        is_reported: false,
    }
}

/// The JSON of each call, by its key. It needs the events' details.
pub fn call_arguments(events: &[Event]) -> HashMap<&str, &str> {
    let replies = events.iter().filter_map(|event| match &event.kind {
        Some(Kind::Replied(replied)) => Some(
            replied
                .calls
                .iter()
                .zip(event.detail.as_ref()?.reply.as_ref()?.calls()),
        ),
        _ => None,
    });
    replies
        .flatten()
        .map(|(call, request)| (call.key.as_str(), request.arguments.as_str()))
        .collect()
}
