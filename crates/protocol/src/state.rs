//! What events add up to. The host and every client fold with this one function, so they cannot disagree.
//! It decides nothing: each event already states its outcome.

use crate::event::Kind;
use crate::{
    Ask, Compacted, Conversation, Decision, Event, GatewayMarker, InboxItem, Need, Placement, Plan,
    PlanStatus, Replied, RunOutcome, SessionState, SessionStatus, Span, TaskList, TaskStatus,
    ToolFinished, Usage,
};

impl SessionState {
    pub fn apply(&mut self, event: &Event) {
        self.sequence = event.sequence;
        let Some(kind) = &event.kind else { return };
        match kind {
            Kind::Created(created) => {
                self.session_id.clone_from(&created.session_id);
                self.workspace.clone_from(&created.workspace);
                (self.demo, self.permissions) = (created.demo, created.permissions);
                self.worktree.clone_from(&created.worktree);
            }
            Kind::Organized(marks) => {
                self.pinned = marks.pinned.unwrap_or(self.pinned);
                self.archived = marks.archived.unwrap_or(self.archived);
                self.unread = marks.unread.unwrap_or(self.unread);
            }
            Kind::WorktreeChanged(changed) => {
                let is_removal = matches!(
                    changed.change,
                    Some(crate::change_worktree::Change::Remove(_))
                );
                self.worktree
                    .iter_mut()
                    .for_each(|worktree| worktree.is_removed |= is_removal);
            }
            Kind::Titled(titled) => self.title.clone_from(&titled.title),
            Kind::PlanModeSet(mode) => {
                self.plan_mode = mode.enabled;
                self.offered_step = 0;
            }
            Kind::ItemAdded(item) => self.inbox.push(item.clone()),
            Kind::ItemEdited(edit) => {
                if let Some(index) = self.position(&edit.item_id) {
                    self.inbox[index].text.clone_from(&edit.text);
                    self.inbox[index].expansion.clone_from(&edit.expansion);
                }
            }
            Kind::ItemMoved(moved) => {
                if let Some(item) = self.take(&moved.item_id) {
                    self.inbox.insert(
                        self.position(&moved.before_id).unwrap_or(self.inbox.len()),
                        item,
                    );
                }
            }
            Kind::ItemWithdrawn(withdrawn) => drop(self.take(&withdrawn.item_id)),
            Kind::ItemsSteered(steered) => {
                for id in &steered.item_ids {
                    if let Some(item) = self.take(id) {
                        self.inbox.push(InboxItem {
                            placement: Placement::Steering.into(),
                            held: false,
                            ..item
                        });
                    }
                }
            }
            Kind::ItemClaimed(item) => drop(self.take(&item.id)),
            Kind::RunStarted(started) if started.compacting => self.run = event.sequence,
            Kind::RunStarted(_) => {
                self.run = event.sequence;
                self.offered_step = 0;
                if let Some(pause) = &mut self.pause {
                    (pause.unfinished, pause.resets_at, pause.is_scheduled) = (false, 0, false);
                }
            }
            Kind::StepStarted(_) => self.step = event.sequence,
            Kind::Replied(Replied { usage, .. }) => {
                self.step = 0;
                self.count(*usage, true);
            }
            Kind::CompactionAsked(asked) => self.compaction_due = Some(asked.clone()),
            Kind::Compacted(Compacted { usage, .. }) => {
                (self.step, self.compaction_due) = (0, None);
                self.count(*usage, true);
            }
            Kind::Delegated(delegated) => match delegated
                .event
                .as_ref()
                .and_then(|event| event.kind.as_ref())
            {
                Some(
                    Kind::Replied(Replied { usage, .. }) | Kind::Compacted(Compacted { usage, .. }),
                ) => self.count(*usage, false),
                Some(Kind::ToolFinished(ToolFinished {
                    span: Some(span), ..
                })) => self.reach(&span.after),
                _ => {}
            },
            Kind::ToolFinished(finished) => finished
                .span
                .iter()
                .for_each(|span| self.reach(&span.after)),
            Kind::Checkpointed(checkpointed) => self.reach(&checkpointed.id),
            Kind::ContractSet(contract) => self.contract = Some(contract.clone()),
            Kind::Concluding(_) => self.step = 0,
            Kind::Rewound(rewound) => {
                self.restoring += u32::from(rewound.restore.is_some());
                if let Some(Conversation {
                    plan,
                    tasks,
                    contract,
                    ..
                }) = rewound.conversation.clone()
                {
                    (self.plan, self.tasks, self.contract, self.offered_step) =
                        (plan, tasks, contract, 0);
                    self.leave_conversation();
                }
            }
            Kind::Restored(restored) => {
                self.restoring = self.restoring.saturating_sub(1);
                self.reach(&restored.checkpoint);
            }
            Kind::ModelSet(models) => self.models = Some(models.clone()),
            Kind::ResumeScheduled(schedule) => self
                .pause
                .iter_mut()
                .for_each(|pause| pause.is_scheduled = schedule.enabled),
            Kind::RunEnded(ended) => {
                (self.run, self.step, self.offered_step) = (0, 0, ended.offered_step);
                self.unread |= ended.outcome() != RunOutcome::Stopped;
                self.compaction_due
                    .take_if(|_| ended.outcome() != RunOutcome::Finished);
            }
            Kind::PlanProposed(plan) => {
                self.plan = Some(plan.clone());
                self.offered_step = 0;
            }
            Kind::PlanMarked(marked) => {
                let id = marked.marker.as_ref().map(|marker| marker.plan_id.as_str());
                if let Some(plan) = self.plan.as_mut().filter(|plan| Some(plan.id()) == id) {
                    plan.marker.clone_from(&marked.marker);
                    marked
                        .edited
                        .iter()
                        .for_each(|terms| plan.set_terms(terms.clone()));
                }
            }
            Kind::TasksSet(tasks) => self.tasks = Some(tasks.clone()),
            Kind::Paused(pause) => {
                self.pause = Some(*pause);
                self.inbox
                    .iter_mut()
                    .for_each(|item| item.held = item.is_from_user());
            }
            Kind::Resumed(_) => {
                self.pause = None;
                self.inbox.iter_mut().for_each(|item| item.held = false);
            }
            Kind::JobStarted(job) => self.jobs.push(job.clone()),
            Kind::JobEnded(ended) => self.jobs.retain(|job| job.id != ended.job_id),
            Kind::Asked(ask) => self.asks.push(ask.clone()),
            Kind::AskSettled(settled) => self.asks.retain(|ask| ask.id() != settled.id()),
            Kind::PermissionsSet(set) => self.permissions = set.permissions,
            Kind::AgentSet(agent) => self.agent = Some(agent.clone()),
            Kind::ContextCleared(_) => self.leave_conversation(),
            Kind::ToolStarted(_)
            | Kind::Noticed(_)
            | Kind::Revoked(_)
            | Kind::CheckpointAsked(_)
            | Kind::Uncovered(_)
            | Kind::Strayed(_)
            | Kind::Reported(_)
            | Kind::CommandsOffered(_)
            | Kind::Heard(_) => {}
        }
    }

    pub fn status(&self) -> SessionStatus {
        if !self.asks.is_empty() {
            SessionStatus::Waiting
        } else if self.run != 0 || self.restoring > 0 {
            SessionStatus::Running
        } else if self.pending_plan().is_some() {
            SessionStatus::Waiting
        } else if self.pause.is_some() {
            SessionStatus::Paused
        } else {
            SessionStatus::Idle
        }
    }

    /// Meaningful only while the status is waiting.
    pub fn need(&self) -> Need {
        match self.asks.first().map(Ask::question) {
            Some(Some(_)) => Need::Question,
            Some(None) => Need::Approval,
            None => Need::Plan,
        }
    }

    /// The folder whose standing grants hold in this session.
    pub fn home(&self) -> &str {
        self.worktree
            .as_ref()
            .map_or(&self.workspace, |worktree| &worktree.repository)
    }

    pub fn pending_question(&self) -> Option<&Ask> {
        self.asks.iter().find(|ask| ask.question().is_some())
    }

    pub fn pending_plan(&self) -> Option<&Plan> {
        self.plan
            .as_ref()
            .filter(|plan| plan.status() == PlanStatus::Pending)
    }

    pub fn item(&self, id: &str) -> Option<&InboxItem> {
        self.inbox.iter().find(|item| item.id == id)
    }

    /// A subagent's context is not the session's.
    fn count(&mut self, usage: Option<Usage>, is_own: bool) {
        let Some(usage) = usage else { return };
        let total = self.usage.unwrap_or_default();
        let (input, cached, output) = (
            total.input.saturating_add(usage.input),
            total.cached.saturating_add(usage.cached),
            total.output.saturating_add(usage.output),
        );
        self.usage = Some(Usage {
            input,
            cached,
            output,
            ..if is_own { usage } else { total }
        });
    }

    fn reach(&mut self, checkpoint: &str) {
        if !checkpoint.is_empty() {
            checkpoint.clone_into(
                &mut self
                    .span
                    .get_or_insert_with(|| Span::new(checkpoint, ""))
                    .after,
            );
        }
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.inbox.iter().position(|item| item.id == id)
    }

    fn take(&mut self, id: &str) -> Option<InboxItem> {
        self.position(id).map(|index| self.inbox.remove(index))
    }
}

impl InboxItem {
    pub fn is_from_user(&self) -> bool {
        self.placement() != Placement::Context
    }
}

impl Plan {
    pub fn id(&self) -> &str {
        self.marker.as_ref().map_or("", |marker| &marker.plan_id)
    }

    pub fn status(&self) -> PlanStatus {
        self.marker
            .as_ref()
            .map_or(PlanStatus::Pending, |marker| marker.status())
    }
}

impl GatewayMarker {
    pub fn new(card_id: impl Into<String>, status: PlanStatus) -> Self {
        Self {
            plan_id: card_id.into(),
            status: status.into(),
            ..Self::default()
        }
    }
}

impl PlanStatus {
    /// Whether it is too late to decide.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Pending | Self::SetAside)
    }
}

impl Decision {
    /// The status that this decision gives a plan.
    pub fn outcome(self) -> Option<PlanStatus> {
        match self {
            Self::Execute => Some(PlanStatus::Approved),
            Self::Revise => Some(PlanStatus::Revised),
            Self::Reject => Some(PlanStatus::Rejected),
            Self::Abandon => Some(PlanStatus::Abandoned),
            Self::Unspecified => None,
        }
    }
}

impl TaskStatus {
    pub fn is_done(self) -> bool {
        matches!(self, Self::Completed | Self::Skipped)
    }
}

impl TaskList {
    pub fn done(&self) -> usize {
        self.tasks
            .iter()
            .filter(|task| task.status().is_done())
            .count()
    }

    pub fn is_done(&self) -> bool {
        self.done() == self.tasks.len()
    }
}
