//! Background commands. The model learns of a job's end through a context item.

use protocol::event::Kind;
use protocol::{EndJob, Job, shorten};

use crate::change::Change;
use crate::inbox::context_item;
use crate::state::State;

impl Change {
    /// `report` completes the sentence "Job … ".
    pub(crate) fn end_job(&mut self, job_id: &str, report: &str) {
        let is_owner = |agent: &State| agent.shared.jobs.iter().any(|job| job.id == job_id);
        self.acting_for_owner(is_owner, |change| change.end_jobs(|job| job.id == job_id, report));
    }

    pub(crate) fn end_jobs(&mut self, is_ending: impl Fn(&Job) -> bool, report: &str) {
        let ending: Vec<Job> = self.shared().jobs.iter().filter(|job| is_ending(job)).cloned().collect();
        for job in ending {
            let text = format!("Job {} (`{}`) {report}", job.id, job.command);
            let item =
                context_item(format!("job-{}-{}", self.shared().session_id, job.id), &shorten(&job.command, 60), text);
            self.emit(Kind::JobEnded(EndJob { job_id: job.id }));
            self.emit(Kind::ItemAdded(item));
        }
    }
}
