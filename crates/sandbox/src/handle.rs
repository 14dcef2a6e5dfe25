//! What the host keeps of a confined process with piped streams, while something else owns it.

use std::io;
#[cfg(target_os = "linux")]
use std::sync::Arc;

#[cfg(target_os = "linux")]
use crate::lasting::Guards;

/// Reaches the guards of a confined process with piped streams. It does not keep the process alive.
/// The handle of any other process does nothing, and has no notes.
#[derive(Clone, Default)]
pub struct ProcessHandle {
    #[cfg(target_os = "linux")]
    pub(crate) guards: Option<Arc<Guards>>,
}

impl ProcessHandle {
    /// See [`Process::spare_while`](crate::Process::spare_while).
    pub(crate) fn spare_while(&self, is_busy: impl Fn() -> bool + Send + Sync + 'static) {
        #[cfg(target_os = "linux")]
        if let Some(guards) = &self.guards {
            let _ = guards.is_busy.set(Box::new(is_busy));
        }
        #[cfg(not(target_os = "linux"))]
        drop(is_busy);
    }

    /// Lets a process that has [`Writes::WorkspaceLater`](crate::Writes::WorkspaceLater) write to
    /// its workspace. It blocks briefly, and may be called again.
    ///
    /// It fails if the workspace has meanwhile got a file that must be protected, which takes a new
    /// process.
    pub fn open_workspace(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if let Some(guards) = &self.guards {
            return guards.open_workspace();
        }
        Ok(())
    }

    /// Takes what the guards have undone, and why they ended the process, in whole sentences.
    pub fn take_notes(&self) -> Vec<String> {
        #[cfg(target_os = "linux")]
        if let Some(guards) = &self.guards {
            let mut notes = Vec::new();
            guards
                .report
                .send_modify(|report| notes = std::mem::take(&mut report.notes));
            return notes;
        }
        Vec::new()
    }

    /// Waits until there are notes to take, which may be never.
    pub async fn noted(&self) {
        #[cfg(target_os = "linux")]
        if let Some(guards) = &self.guards {
            let mut report = guards.report.subscribe();
            let _ = report.wait_for(|report| !report.notes.is_empty()).await;
            return;
        }
        std::future::pending().await
    }

    /// Has the guards look at the workspace now, instead of at their next regular time.
    pub async fn settle(&self) {
        #[cfg(target_os = "linux")]
        if let Some(guards) = self.guards.clone() {
            let settling = tokio::task::spawn_blocking(move || {
                guards.check_workspace();
                guards.record_upstreams();
            });
            let _ = settling.await;
        }
    }

    /// Waits until the process and all that it started have gone, and the last notes are there.
    pub async fn ended(&self) {
        #[cfg(target_os = "linux")]
        if let Some(guards) = &self.guards {
            let mut report = guards.report.subscribe();
            let _ = report.wait_for(|report| report.has_ended).await;
        }
    }
}
