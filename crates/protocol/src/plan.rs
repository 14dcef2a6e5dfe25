//! Reads plans, their terms and their task lists.

use crate::{
    Decision, GatewayMarker, Plan, PlanStatus, Rehearsal, RehearsalOutcome, Task, TaskList,
    TaskStatus, Terms,
};

impl Plan {
    /// Returns the id by which a decision names this plan.
    pub fn id(&self) -> &str {
        self.marker.as_ref().map_or("", |marker| &marker.plan_id)
    }

    /// Returns the status that the host last gave the plan.
    pub fn status(&self) -> PlanStatus {
        self.marker
            .as_ref()
            .map_or(PlanStatus::Pending, GatewayMarker::status)
    }

    /// Returns what the user is asked to agree to: the text, the files, the checks and the access.
    pub fn terms(&self) -> Terms {
        Terms {
            markdown: self.markdown.clone(),
            files: self.files.clone(),
            checks: self.checks.clone(),
            uses: self.uses.clone(),
        }
    }

    /// Replaces the text, the files and the checks, and the access if the terms have any.
    pub fn set_terms(&mut self, terms: Terms) {
        // Lists that the user has edited are their own.
        self.are_terms_proposed &= self.files == terms.files && self.checks == terms.checks;
        self.markdown = terms.markdown;
        self.files = terms.files;
        self.checks = terms.checks;
        if terms.uses.is_some() {
            self.uses = terms.uses;
        }
    }

    /// Returns how one of the checks did when it was tried before the approval.
    pub fn rehearsal_of(&self, command: &str) -> RehearsalOutcome {
        self.rehearsals
            .iter()
            .find(|rehearsal| rehearsal.command == command)
            .map_or(RehearsalOutcome::NotTried, Rehearsal::outcome)
    }

    /// Takes a rehearsal's result.
    pub fn set_rehearsal(&mut self, result: &Rehearsal) {
        for rehearsal in &mut self.rehearsals {
            if rehearsal.command == result.command {
                rehearsal.outcome = result.outcome;
            }
        }
    }

    /// Takes a new status. Nothing waits for a rehearsal, so a decision drops the unfinished ones.
    pub fn set_marker(&mut self, marker: GatewayMarker) {
        let is_settled = marker.status().is_settled();
        self.marker = Some(marker);
        for rehearsal in &mut self.rehearsals {
            if is_settled && rehearsal.outcome() == RehearsalOutcome::Pending {
                rehearsal.set_outcome(RehearsalOutcome::NotTried);
            }
        }
    }
}

impl Terms {
    /// Returns the text, the files, the checks and the access as one document.
    pub fn to_markdown(&self) -> String {
        let text = self.markdown.trim_end();
        let files = section("May change", &self.files);
        let checks = section("Must pass", &self.checks);
        let uses = section("May use", &self.uses.clone().unwrap_or_default().lines());
        format!("{text}{files}{checks}{uses}")
    }
}

/// Returns a heading with `lines` as indented code under it, or nothing if there are no lines.
fn section(title: &str, lines: &[String]) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let code = lines.join("\n").replace('\n', "\n    ");
    format!("\n\n## {title}\n\n    {code}")
}

impl GatewayMarker {
    /// Makes the marker of a plan, an approval or a question, without saying who decided it.
    pub fn new(card_id: impl Into<String>, status: PlanStatus) -> Self {
        Self {
            plan_id: card_id.into(),
            status: status.into(),
            ..Self::default()
        }
    }
}

impl PlanStatus {
    /// Says whether it is too late to decide.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Pending | Self::SetAside)
    }
}

impl Decision {
    /// Returns the status that this decision gives a plan.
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
    /// Says whether the task needs no more work, because it is completed or was skipped.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Completed | Self::Skipped)
    }
}

impl TaskList {
    /// Counts the tasks that are completed or were skipped.
    pub fn done(&self) -> usize {
        self.tasks
            .iter()
            .filter(|task| task.status().is_done())
            .count()
    }

    /// Returns the tasks that the agent chose not to do.
    pub fn skipped(&self) -> impl Iterator<Item = &Task> {
        let tasks = self.tasks.iter();
        tasks.filter(|task| task.status() == TaskStatus::Skipped)
    }

    /// Says whether every task is completed or was skipped.
    pub fn is_done(&self) -> bool {
        self.done() == self.tasks.len()
    }
}
