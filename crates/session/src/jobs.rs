//! Background commands. The model learns of a job's end through a context item.
//!
//! A job keeps the access that it started with. So when the session's is tightened the user is asked whether to keep it, and
//! what it writes while plan mode is on is shown.

use protocol::event::Kind;
use protocol::{
    Amendment, Approval, Ask, CheckpointCause, EndJob, Fence, Job, ToolCall, ToolKind, shorten,
};

use crate::change::Change;
use crate::checkpoint::WorkspaceScan;
use crate::inbox::context_item;
use crate::state::State;

impl State {
    pub(crate) fn has_job_in_plan_mode(&self) -> bool {
        self.shared.plan_mode && self.job_ids().next().is_some()
    }
}

impl Change {
    /// `report` completes the sentence "Job … ".
    pub(crate) fn end_job(&mut self, job_id: &str, report: &str) {
        let is_owner = |agent: &State| agent.shared.jobs.iter().any(|job| job.id == job_id);
        self.acting_for_owner(is_owner, |change| {
            change.end_jobs(|job| job.id == job_id, report)
        });
    }

    /// The reason goes to the session's own agent, since a subagent may make no other request.
    pub(crate) fn end_job_for_reason(&mut self, job_id: &str, reason: &str) {
        self.end_job(job_id, "was ended by the user.");
        if !reason.is_empty() {
            let id = format!("job-{}-{job_id}-reason", self.session().shared.session_id);
            let item = context_item(
                id,
                "the user",
                format!("The user's reason for ending job {job_id}:\n{reason}"),
            );
            self.acting_for(None, |change| change.emit(Kind::ItemAdded(item)));
        }
    }

    pub(crate) fn end_jobs(&mut self, is_ending: impl Fn(&Job) -> bool, report: &str) {
        let ending: Vec<Job> = self
            .shared()
            .jobs
            .iter()
            .filter(|job| is_ending(job))
            .cloned()
            .collect();
        for job in ending {
            let text = format!("Job {} (`{}`) {report}", job.id, job.command);
            let item = context_item(
                format!("job-{}-{}", self.shared().session_id, job.id),
                &shorten(&job.command, 60),
                text,
            );
            self.withdraw_job_card(&job.id);
            self.emit(Kind::JobEnded(EndJob { job_id: job.id }));
            self.emit(Kind::ItemAdded(item));
        }
    }

    /// No run waits for these cards.
    pub(crate) fn ask_about_jobs(&mut self) {
        let jobs: Vec<Job> = self
            .session()
            .agents()
            .flat_map(|(_, agent)| agent.shared.jobs.clone())
            .collect();
        for job in jobs {
            if self.job_card(&job.id).is_none() {
                let call = ToolCall {
                    name: "Bash".to_owned(),
                    kind: ToolKind::Shell.into(),
                    ..ToolCall::default()
                };
                self.seek_approval(
                    call,
                    Approval {
                        subject: job.command,
                        job_id: job.id,
                        ..Approval::default()
                    },
                );
            }
        }
    }

    pub(crate) fn withdraw_job_card(&mut self, job_id: &str) {
        if let Some(ask) = self.job_card(job_id) {
            self.withdraw(&ask);
        }
    }

    /// Call it once a decision has been made. It looks at the files if a planning run or a job has just ended.
    pub(crate) fn look_after_jobs(&mut self) {
        let is_an_end = |kind: &Kind| matches!(kind, Kind::RunEnded(_) | Kind::JobEnded(_));
        let session = self.session();
        if session.has_job_run_in_plan_mode
            && session.chores.is_empty()
            && self.has_emitted(is_an_end)
        {
            self.ask_for_checkpoint(CheckpointCause::Job, 0);
        }
    }

    pub(crate) fn show_jobs_writes(&mut self, sighting: &WorkspaceScan) {
        if let Some(found) = sighting.outside(&Fence::default()) {
            let shown = Amendment {
                while_planning: true,
                ..found
            };
            self.acting_for(None, |change| change.emit(Kind::Strayed(shown)));
        }
    }

    fn job_card(&self, job_id: &str) -> Option<Ask> {
        self.session()
            .shared
            .asks
            .iter()
            .find(|ask| ask.job_id() == Some(job_id))
            .cloned()
    }
}
