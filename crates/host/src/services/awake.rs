//! Keeps the machine from sleeping, by running a program that holds it awake for as long as its
//! input is open. The kernel closes that input if the host dies.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::process::Stdio;

use protocol::{SessionList, SessionStatus};
use tokio::process::{Child, Command};

use crate::services::session_list::SessionFeed;

/// When the machine is kept awake, and how.
#[derive(Clone, Default)]
pub struct Awake {
    /// The machine stays awake while any session has one of these.
    pub statuses: Vec<SessionStatus>,
    /// The program that keeps it awake, and its arguments. If this is empty, it is the system's.
    pub inhibitor: Vec<String>,
}

/// Follows the list of sessions for good. It returns if that is turned off, or cannot be done.
pub(crate) async fn keep_awake(options: Awake, session_list: &SessionFeed) {
    if options.statuses.is_empty() {
        return;
    }
    let command = if options.inhibitor.is_empty() {
        system_inhibitor()
    } else {
        options.inhibitor
    };
    let Some((program, arguments)) = command.split_first() else {
        return;
    };

    let mut changes = session_list.subscribe();
    let mut busy_sessions = HashSet::new();
    let mut inhibitor: Option<Child> = None;
    let mut news = session_list.all().await.unwrap_or_default();
    loop {
        update_busy_sessions(&mut busy_sessions, news, &options.statuses);

        if busy_sessions.is_empty() {
            inhibitor = None;
        } else if inhibitor.is_none() {
            match start_inhibitor(program, arguments) {
                Ok(child) => inhibitor = Some(child),
                Err(error) => {
                    tracing::error!("The machine cannot be kept awake: {program}: {error}.");
                    return;
                }
            }
        }

        news = match changes.recv().await {
            Ok(change) => change,
            // This has fallen behind, and what it missed may have been a deletion.
            Err(_) => session_list.all().await.unwrap_or_default(),
        };
    }
}

fn update_busy_sessions(busy: &mut HashSet<String>, news: SessionList, statuses: &[SessionStatus]) {
    if news.complete {
        busy.clear();
    }
    for id in &news.deleted {
        busy.remove(id);
    }
    for session in news.sessions {
        if statuses.contains(&session.status()) {
            busy.insert(session.session_id);
        } else {
            busy.remove(&session.session_id);
        }
    }
}

fn start_inhibitor(program: &str, arguments: &[String]) -> io::Result<Child> {
    Command::new(program)
        .args(arguments)
        .current_dir("/")
        .env("PATH", "/usr/bin:/bin")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
}

/// Returns the system's own command, or nothing if it has none.
fn system_inhibitor() -> Vec<String> {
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
