//! A stand-in for an outside agent: a confined process with piped streams that runs what it is told.

use std::fs;
use std::path::Path;

use countersign_sandbox::{
    AgentView, Confinement, Limits, Pipes, Policy, Process, ProcessHandle, Stdio, Writes,
    shell_argv,
};
use protocol::Access;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use crate::machine::Machine;

/// A zero byte ends each command, its output and its exit code.
const SCRIPT: &str = r#"exec 2>&1
while IFS= read -r -d '' command; do bash -c "$command" </dev/null; printf '\0%s\0' $?; done"#;

pub struct Agent {
    _process: Process,
    pub handle: ProcessHandle,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Machine {
    pub fn agent_policy<'a>(&'a self, writes: Writes, view: &'a AgentView) -> Policy<'a> {
        Policy {
            confinement: Confinement::Confined(Limits { writes }),
            agent: Some(view),
            ..self.policy(Access::Workspace)
        }
    }

    pub fn agent(&self, writes: Writes) -> Agent {
        self.agent_with(self.agent_policy(writes, &AgentView::default()))
    }

    pub fn agent_with(&self, policy: Policy<'_>) -> Agent {
        let started = self
            .sandbox
            .spawn(&shell_argv(SCRIPT), policy, Stdio::Piped);
        let mut process = started.unwrap();
        let Pipes { stdin, stdout, .. } = process.take_pipes().unwrap();
        Agent {
            handle: process.handle(),
            _process: process,
            input: stdin,
            output: BufReader::new(stdout),
        }
    }

    /// Returns the texts of the files that were set aside in a folder of the workspace.
    pub fn set_aside(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.workspace.join(folder)).unwrap();
        entries
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.to_string_lossy().contains(".refused-"))
            .filter_map(|path| fs::read_to_string(path).ok())
            .collect()
    }
}

impl Agent {
    pub async fn send(&mut self, command: &str) {
        let message = format!("{command}\0");
        self.input.write_all(message.as_bytes()).await.unwrap();
    }

    /// Runs a command, and returns whether it succeeded and what it printed.
    pub async fn run(&mut self, command: &str) -> (bool, String) {
        self.send(command).await;
        let text = self.field().await;
        let code = self.field().await;
        assert!(!code.is_empty(), "the agent has ended: {text}");
        (code == "0", text)
    }

    pub async fn ok(&mut self, command: &str) -> String {
        let (is_success, text) = self.run(command).await;
        assert!(is_success, "{command}: {text}");
        text
    }

    pub async fn fails(&mut self, command: &str) -> String {
        let (is_success, text) = self.run(command).await;
        assert!(!is_success, "{command}: {text}");
        text
    }

    /// Waits for the guards' next notes.
    pub async fn notes(&self) -> String {
        self.handle.noted().await;
        self.handle.take_notes().join("\n")
    }

    pub async fn end(self) -> Vec<String> {
        let handle = self.handle.clone();
        drop(self);
        handle.ended().await;
        handle.take_notes()
    }

    async fn field(&mut self) -> String {
        let mut bytes = Vec::new();
        self.output.read_until(0, &mut bytes).await.unwrap();
        let text = String::from_utf8_lossy(&bytes);
        text.trim_end_matches('\0').trim().to_owned()
    }
}

/// Saves a file as an editor does.
pub fn save_by_rename(path: &Path, text: &str) {
    let new = path.with_added_extension("new");
    fs::write(&new, text).unwrap();
    fs::rename(new, path).unwrap();
}
