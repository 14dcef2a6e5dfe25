//! A session's background commands. They end when the last `Jobs` handle is dropped.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use masks::{MaskingStream, Masks};
use protocol::ToolOutcome;
use sandbox::Process;
use serde::Deserialize;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use crate::Outcome;
use crate::output::Output;
use crate::shell::MAX_SECONDS;

const RUNNING: usize = 16;
/// Jobs whose output can still be read, running or not.
const KEPT: usize = 64;
/// How much of a job's last output comes with the news of its end.
const REPORT_BYTES: usize = 2000;

#[derive(Deserialize)]
pub(crate) struct Arguments {
    job_id: String,
    wait_seconds: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Jobs(Arc<Mutex<Vec<Job>>>);

struct Job {
    id: String,
    watched: Watched,
    task: AbortHandle,
}

#[derive(Clone)]
struct Watched {
    unread: Arc<Mutex<Output>>,
    /// Closes when the job has ended, with an exit code unless it was killed.
    exit: watch::Receiver<Option<i32>>,
}

impl Jobs {
    pub(crate) fn start(
        &self,
        id: &str,
        masks: &Masks,
        spawn: impl FnOnce() -> Result<Process, String>,
    ) -> Result<Outcome, String> {
        let mut jobs = lock(&self.0);
        if jobs.iter().filter(|job| job.watched.is_running()).count() >= RUNNING {
            return Err(format!(
                "{RUNNING} jobs are already running. End one with JobEnd."
            ));
        }
        if let Some(oldest) = jobs
            .iter()
            .position(|job| !job.watched.is_running())
            .filter(|_| jobs.len() >= KEPT)
        {
            jobs.remove(oldest);
        }
        let (process, unread, (exited, exit)) = (
            spawn()?,
            Arc::<Mutex<Output>>::default(),
            watch::channel(None),
        );
        let output = unread.clone();
        let mut masking = MaskingStream::new(masks.clone());
        let task = tokio::spawn(async move {
            let take = |bytes: &[u8]| {
                lock(&output).push(&masking.push(bytes));
                true
            };
            let code = process.finish(take).await.ok();
            lock(&output).push(&masking.finish());
            exited.send_replace(code);
        });
        jobs.push(Job {
            id: id.to_owned(),
            watched: Watched { unread, exit },
            task: task.abort_handle(),
        });
        Ok(Outcome::new(
            ToolOutcome::Backgrounded,
            format!("Started job {id}. Use JobOutput to read it."),
        ))
    }

    pub(crate) async fn read(&self, arguments: Arguments) -> Result<Outcome, String> {
        let mut watched = self.watch(&arguments.job_id)?;
        let wait = Duration::from_secs(arguments.wait_seconds.unwrap_or(0).min(MAX_SECONDS));
        let _ = tokio::time::timeout(wait, watched.ended()).await;
        let state = watched.state();
        let output = std::mem::take(&mut *lock(&watched.unread)).text();
        Ok(Outcome::success(
            format!("{output}\n[The job {state}]")
                .trim_start_matches('\n')
                .to_owned(),
        ))
    }

    pub(crate) async fn end(&self, arguments: Arguments) -> Result<Outcome, String> {
        self.end_all_but(|id| id != arguments.job_id);
        self.read(Arguments {
            wait_seconds: Some(MAX_SECONDS),
            ..arguments
        })
        .await
    }

    pub fn end_all_but(&self, keep: impl Fn(&str) -> bool) {
        lock(&self.0)
            .iter()
            .filter(|job| !keep(&job.id))
            .for_each(|job| job.task.abort());
    }

    /// Waits for a job to end. The result completes the sentence "Job … ".
    pub fn ending(&self, id: &str) -> impl Future<Output = String> + use<> {
        let watched = self.watch(id);
        async move {
            let Ok(mut watched) = watched else {
                return "is gone.".to_owned();
            };
            watched.ended().await;
            let output = lock(&watched.unread).text();
            match &output[output.ceil_char_boundary(output.len().saturating_sub(REPORT_BYTES))..] {
                "" => watched.state(),
                last => format!("{} Its last output:\n{last}", watched.state()),
            }
        }
    }

    fn watch(&self, id: &str) -> Result<Watched, String> {
        let watched = lock(&self.0)
            .iter()
            .find(|job| job.id == id)
            .map(|job| job.watched.clone());
        watched.ok_or_else(|| {
            format!("There is no job {id}. Jobs end with the host, and old ones are forgotten.")
        })
    }
}

impl Watched {
    fn is_running(&self) -> bool {
        self.exit.has_changed().is_ok()
    }

    async fn ended(&mut self) {
        while self.exit.changed().await.is_ok() {}
    }

    fn state(&self) -> String {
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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
