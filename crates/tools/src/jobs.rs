//! A session's background commands. They end when the last [`Jobs`] handle is dropped.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use masks::MaskingStream;
use protocol::Access;
use sandbox::Process;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use workspace::{NetworkStatus, Output, Shell, SpawnError};

/// This many jobs can run at once.
const RUNNING: usize = 16;
/// The output of this many jobs can still be read, whether or not they run.
const KEPT: usize = 64;
/// This much of a job's last output comes with the news of its end.
const REPORT_BYTES: usize = 2000;

/// A handle to the jobs of one session.
#[derive(Clone, Default)]
pub struct Jobs(Arc<Mutex<Vec<Job>>>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum JobError {
    #[error("{RUNNING} jobs are already running. End one with JobEnd.")]
    TooMany,
    #[error("There is no job {0}. Jobs end with the host, and old ones are forgotten.")]
    Unknown(String),
    #[error(transparent)]
    Spawn(#[from] SpawnError),
}

struct Job {
    id: String,
    status: JobStatus,
    task: AbortHandle,
}

#[derive(Clone)]
struct JobStatus {
    /// What the job has printed since the model last read it.
    unread: Arc<Mutex<Output>>,
    /// This closes when the job has ended. It then holds an exit code, unless the job was killed.
    exit: watch::Receiver<Option<i32>>,
}

impl Jobs {
    /// Ends every job but those whose id `keep` is true for.
    pub fn end_all_but(&self, keep: impl Fn(&str) -> bool) {
        for job in lock(&self.0).iter() {
            if !keep(&job.id) {
                job.task.abort();
            }
        }
    }

    /// Waits for a job to end. The result completes the sentence "Job … ".
    pub fn ending(&self, id: &str) -> impl Future<Output = String> + use<> {
        let status = self.status(id);
        async move {
            let Ok(mut status) = status else {
                return "is gone.".to_owned();
            };
            status.wait_for_end().await;

            let output = lock(&status.unread).text();
            let start = output.ceil_char_boundary(output.len().saturating_sub(REPORT_BYTES));
            match &output[start..] {
                "" => status.describe(),
                last => format!("{} Its last output:\n{last}", status.describe()),
            }
        }
    }

    pub(crate) fn start(
        &self,
        id: &str,
        shell: &Shell,
        command: &str,
        access: Access,
    ) -> Result<(), JobError> {
        let mut jobs = lock(&self.0);
        if jobs.iter().filter(|job| job.status.is_running()).count() >= RUNNING {
            return Err(JobError::TooMany);
        }
        if jobs.len() >= KEPT
            && let Some(oldest) = jobs.iter().position(|job| !job.status.is_running())
        {
            jobs.remove(oldest);
        }

        let process = shell.spawn(command, access)?;
        let unread: Arc<Mutex<Output>> = Arc::default();
        let (exited, exit) = watch::channel(None);
        let run = JobRun {
            shell: shell.clone(),
            command: command.to_owned(),
            output: unread.clone(),
            exited,
        };
        let task = tokio::spawn(run.collect_output(process));
        jobs.push(Job {
            id: id.to_owned(),
            status: JobStatus { unread, exit },
            task: task.abort_handle(),
        });
        Ok(())
    }

    /// Waits up to `wait` for a job to end, and returns its unread output and how it stands.
    pub(crate) async fn read(&self, id: &str, wait: Duration) -> Result<String, JobError> {
        let mut status = self.status(id)?;
        let _ = tokio::time::timeout(wait, status.wait_for_end()).await;

        // The state is read first, so that a job which is said to have ended has no more to print.
        let state = status.describe();
        let output = std::mem::take(&mut *lock(&status.unread)).text();
        let text = format!("{output}\n[The job {state}]");
        Ok(text.trim_start_matches('\n').to_owned())
    }

    fn status(&self, id: &str) -> Result<JobStatus, JobError> {
        match lock(&self.0).iter().find(|job| job.id == id) {
            Some(job) => Ok(job.status.clone()),
            None => Err(JobError::Unknown(id.to_owned())),
        }
    }
}

impl JobStatus {
    fn is_running(&self) -> bool {
        self.exit.has_changed().is_ok()
    }

    async fn wait_for_end(&mut self) {
        while self.exit.changed().await.is_ok() {}
    }

    /// The result completes the sentence "The job … ".
    fn describe(&self) -> String {
        match *self.exit.borrow() {
            Some(code) => format!("exited with code {code}."),
            None if self.is_running() => "is still running.".to_owned(),
            None => "was ended.".to_owned(),
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// What a job's task holds for as long as the job runs.
struct JobRun {
    /// This keeps the job's proxy serving.
    shell: Shell,
    command: String,
    output: Arc<Mutex<Output>>,
    exited: watch::Sender<Option<i32>>,
}

impl JobRun {
    async fn collect_output(self, mut process: Process) {
        let advice = process.take_advice();
        let mut masking = MaskingStream::new(self.shell.masks.clone());
        let mut network = self.shell.network_status();
        let mut refusals_told = 0;
        // A job may run for hours, so the model hears of a refusal when it happens.
        let mut tell_refusals = |status: &NetworkStatus| {
            for note in status.refusal_notes().skip(refusals_told) {
                lock(&self.output).push(format!("{note}\n").as_bytes());
                refusals_told += 1;
            }
        };

        let exit_code = {
            let mut pausing = pin!(self.shell.pause_while_retrying(process.pauser()));
            let mut running = pin!(process.finish(|bytes| {
                lock(&self.output).push(&masking.push(bytes));
                true
            }));
            loop {
                tokio::select! {
                    ended = &mut running => break ended.ok(),
                    never = &mut pausing => match never {},
                    Ok(()) = network.changed() => tell_refusals(&network.borrow_and_update()),
                }
            }
        };
        tell_refusals(&network.borrow());

        let mut output = lock(&self.output);
        output.push(&masking.finish());
        if let Some(advice) = advice {
            let explanation = advice.explain(&self.command, &output.text(), exit_code);
            output.push(explanation.as_bytes());
        }
        output.push(network.borrow().undecided_note().as_bytes());
        self.exited.send_replace(exit_code);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
