//! Keeps the machine from sleeping, by running a program that holds it awake for as long as its input is open.
//! The kernel closes that input if the host dies.

use std::collections::HashSet;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use protocol::{SessionList, SessionStatus};
use tokio::process::{Child, Command};

use crate::host::Host;

#[derive(Clone, Default)]
pub struct Awake {
    /// While any session has one of these.
    pub statuses: Vec<SessionStatus>,
    /// The program and its arguments. The system's own, if empty.
    pub inhibitor: Vec<String>,
}

impl Host {
    /// Returns if there is no way to do it.
    pub async fn keep_awake(
        self: Arc<Self>,
        Awake {
            statuses,
            inhibitor,
        }: Awake,
    ) {
        let inhibitor = if inhibitor.is_empty() {
            systems_own()
        } else {
            inhibitor
        };
        let Some((program, arguments)) = inhibitor.split_first().filter(|_| !statuses.is_empty())
        else {
            return;
        };
        let (mut changes, mut busy, mut holder) =
            (self.summaries.subscribe(), HashSet::new(), None::<Child>);
        let mut news: Option<SessionList> = None;
        loop {
            let sessions = match news {
                Some(SessionList {
                    sessions, deleted, ..
                }) => {
                    busy.retain(|id| !deleted.contains(id));
                    sessions
                }
                // At first, and after falling behind. What was missed may have been a deletion.
                None => self
                    .store
                    .summaries()
                    .await
                    .inspect(|_| busy.clear())
                    .unwrap_or_default(),
            };
            for session in sessions {
                match statuses.contains(&session.status()) {
                    true => busy.insert(session.session_id),
                    false => busy.remove(&session.session_id),
                };
            }
            if busy.is_empty() {
                holder = None;
            } else if holder.is_none() {
                let mut command = Command::new(program);
                match command
                    .args(arguments)
                    .current_dir("/")
                    .env("PATH", "/usr/bin:/bin")
                    .stdin(Stdio::piped())
                    .stdout(Stdio::null())
                    .spawn()
                {
                    Ok(child) => holder = Some(child),
                    Err(error) => {
                        return tracing::error!(
                            "The machine cannot be kept awake: {program}: {error}."
                        );
                    }
                }
            }
            news = changes.recv().await.ok();
        }
    }
}

fn systems_own() -> Vec<String> {
    let command: &[&str] = if cfg!(target_os = "macos") {
        &["/usr/bin/caffeinate", "-i", "/bin/cat"]
    } else if Path::new("/run/systemd/system").is_dir() {
        &[
            "/usr/bin/systemd-inhibit",
            "--what=idle:sleep",
            "--who=Countersign",
            "--why=An agent is at work",
            "/bin/cat",
        ]
    } else {
        &[]
    };
    command.iter().map(|word| word.to_string()).collect()
}
