//! The real binary as a process, with a temporary home, data directory and workspace. Its JSON API
//! is in `json_api`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use prost::Message;
use protocol::Event;
use protocol::event::Kind;
use rusqlite::Connection;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

use crate::environment::{binary, local_http_client, with_clean_environment};
use crate::waiting::{eventually, require};

/// The token of every test host's JSON API.
pub const TOKEN: &str = "token-of-a-throwaway-host";

/// What `src/server.rs` holds in a new workspace.
pub const SERVER_FILE: &str = "fn main() {\n    serve(\"127.0.0.1:8080\");\n}\n";

/// A host, which is killed when this is dropped. A change to `flags`, `launcher` or `variables`
/// counts from the next start.
pub struct Host {
    pub workspace: PathBuf,
    /// The host's own address, which changes with every start.
    pub url: String,
    /// The sign-in link that the host printed at its last start.
    pub printed_link: String,
    pub flags: Vec<String>,
    /// A command that starts the binary, such as `nsenter`. It is empty if there is none.
    pub launcher: Vec<String>,
    /// Additions to the binary's environment.
    pub variables: Vec<(&'static str, String)>,
    pub http: reqwest::Client,
    home: TempDir,
    process: Option<Child>,
}

/// How a command of the CLI ended.
#[derive(Debug)]
pub struct CliOutput {
    pub succeeded: bool,
    /// Standard output, followed by standard error.
    pub printed: String,
}

impl Host {
    /// Starts a host in a new workspace, which has `src/server.rs` and `AGENTS.md`.
    pub async fn start(flags: Vec<String>) -> Self {
        let mut host = Self::unstarted(flags);
        host.restart().await;
        host
    }

    /// Makes the same folders, and leaves it to [`Self::restart`] to start the host.
    pub fn unstarted(flags: Vec<String>) -> Self {
        let home = TempDir::new().unwrap();
        let workspace = home.path().canonicalize().unwrap().join("shop");
        fs::create_dir_all(workspace.join("src")).unwrap();
        fs::write(workspace.join("src/server.rs"), SERVER_FILE).unwrap();
        fs::write(workspace.join("AGENTS.md"), "Keep functions short.\n").unwrap();

        Self {
            workspace,
            url: String::new(),
            printed_link: String::new(),
            flags,
            launcher: Vec::new(),
            variables: Vec::new(),
            http: local_http_client(),
            home,
            process: None,
        }
    }

    /// Kills the host with SIGKILL, if it is running.
    pub async fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().await.unwrap();
        }
    }

    /// Kills the host, starts it again, and waits until it has printed its link.
    pub async fn restart(&mut self) {
        self.kill().await;

        let mut process = self
            .binary_command()
            .arg(&self.workspace)
            .args(["--port", "0", "--no-open"])
            .args(&self.flags)
            .arg("--data-dir")
            .arg(self.data_dir())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();

        self.printed_link = read_link(process.stdout.take().unwrap()).await;
        self.url = self.printed_link.split("/#").next().unwrap().to_owned();
        self.process = Some(process);
    }

    /// Restarts the host with these MCP servers, waits until none is starting, and returns their
    /// list.
    pub async fn restart_with_mcp_servers(&mut self, servers: Value) -> Value {
        self.configure("");
        let config = json!({"mcpServers": servers});
        fs::write(self.config_dir().join("mcp.json"), config.to_string()).unwrap();

        self.restart().await;
        self.until_mcp_servers(|list| !list.contains("starting"))
            .await
    }

    /// Replaces the config file, which counts from the next start.
    pub fn configure(&self, toml: &str) {
        fs::create_dir_all(self.config_dir()).unwrap();
        fs::write(self.config_dir().join("config.toml"), toml).unwrap();
    }

    /// Runs `countersign ARGUMENTS` beside the host.
    pub async fn run(&self, arguments: &[&str]) -> CliOutput {
        let output = self.cli_command(arguments).output().await.unwrap();
        let both_streams = [output.stdout, output.stderr].concat();
        CliOutput {
            succeeded: output.status.success(),
            printed: String::from_utf8_lossy(&both_streams).into_owned(),
        }
    }

    /// Prepares `countersign ARGUMENTS`, to run in the workspace with the host's data directory.
    pub fn cli_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.binary_command();
        command
            .args(arguments)
            .arg("--data-dir")
            .arg(self.data_dir())
            .current_dir(&self.workspace)
            .stdin(Stdio::null());
        command
    }

    /// Returns the link that `countersign ARGUMENTS` prints.
    pub async fn link_from(&self, arguments: &[&str]) -> String {
        let printed = self.run(arguments).await.printed;
        find_link(&printed).unwrap_or_else(|| panic!("{printed}"))
    }

    /// Runs a script in the workspace as the user would, and returns its output.
    pub fn shell(&self, script: &str) -> String {
        let output = std::process::Command::new("sh")
            .args(["-ec", script])
            .current_dir(&self.workspace)
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.home())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Makes the workspace a git repository, with everything in it committed.
    pub fn make_repository(&self) {
        self.shell(
            "git config --global user.name Test; git config --global user.email test@example.test
            git init -qb main; git add .; git commit -qm 'Start the shop'",
        );
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.home().join("data")
    }

    fn config_dir(&self) -> PathBuf {
        self.home().join(".config/countersign")
    }

    /// Returns the text of a file in the workspace, which is empty if there is no such file.
    pub fn file(&self, path: &str) -> String {
        fs::read_to_string(self.workspace.join(path)).unwrap_or_default()
    }

    /// Waits until the workspace has a file at `path`.
    pub async fn until_file_exists(&self, path: &str) {
        let file = self.workspace.join(path);
        eventually(async || require(file.exists(), format!("there is no {path}"))).await;
    }

    /// Returns the port of the host's own address.
    pub fn port(&self) -> u16 {
        self.url.rsplit(':').next().unwrap().parse().unwrap()
    }

    /// Reads a session's whole log from the database.
    pub fn logged_events(&self, session_id: &str) -> Vec<Kind> {
        let database = Connection::open(self.data_dir().join("countersign.db")).unwrap();
        let mut query = database
            .prepare("SELECT body FROM events WHERE session_id = ? ORDER BY sequence")
            .unwrap();
        let bodies = query
            .query_map([session_id], |row| row.get::<_, Vec<u8>>(0))
            .unwrap();
        bodies
            .map(|body| Event::decode(&body.unwrap()[..]).unwrap().kind.unwrap())
            .collect()
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id().unwrap()
    }

    /// Returns the processor time of all the host's threads so far. It works only on Linux.
    pub fn processor_time(&self) -> Duration {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.pid())).unwrap();

        // The program's name is in brackets and may have spaces, so fields are counted from its end.
        let (_, after_name) = stat.rsplit_once(')').unwrap();
        let fields: Vec<&str> = after_name.split_whitespace().collect();
        let user_ticks: u64 = fields[11].parse().unwrap();
        let system_ticks: u64 = fields[12].parse().unwrap();
        // A tick is a hundredth of a second.
        Duration::from_millis(10 * (user_ticks + system_ticks))
    }

    pub fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.pid() as i32).unwrap();
        kill_process(pid, signal).unwrap();
    }

    /// Makes every write to a file fail, as on a full disk, or makes writes work again.
    #[cfg(target_os = "linux")]
    pub fn set_disk_full(&self, is_full: bool) {
        use rustix::process::{Resource, Rlimit, prlimit};

        let largest_file = if is_full { Some(0) } else { None };
        let limit = Rlimit {
            current: largest_file,
            maximum: None,
        };
        prlimit(Pid::from_raw(self.pid() as i32), Resource::Fsize, limit).unwrap();
    }

    /// Returns the folder in `/proc` of each process that works in the workspace. The list is empty
    /// on a system with no `/proc`.
    pub fn commands_running(&self) -> Vec<PathBuf> {
        let Ok(entries) = fs::read_dir("/proc") else {
            return Vec::new();
        };

        let mut processes = Vec::new();
        for entry in entries.flatten() {
            let process = entry.path();
            if let Ok(folder) = process.join("cwd").read_link()
                && folder == self.workspace
            {
                processes.push(process);
            }
        }
        processes
    }

    pub async fn until_no_command_runs(&self) {
        eventually(async || {
            let running = self.commands_running();
            require(running.is_empty(), format!("{running:?} still run"))
        })
        .await;
    }

    /// Prepares the binary with no arguments. It ignores SIGXFSZ, so that a limit on the size of
    /// files gives it errors, as a full disk does.
    fn binary_command(&self) -> Command {
        let mut command = with_clean_environment(Command::new("sh"));
        command
            .args(["-c", "trap '' XFSZ; exec \"$@\"", "sh"])
            .args(&self.launcher)
            .arg(binary())
            .env("HOME", self.home())
            .env("TMPDIR", self.home())
            .env("COUNTERSIGN_TOKEN", TOKEN)
            .env("COUNTERSIGN_API_KEY", "key-of-a-scripted-model")
            .envs(self.variables.clone());
        command
    }
}

/// Reads a starting host's output until a line has a sign-in link.
async fn read_link(output: ChildStdout) -> String {
    let mut lines = BufReader::new(output).lines();
    loop {
        let line = lines.next_line().await.unwrap();
        if let Some(link) = find_link(&line.expect("the host prints a link")) {
            return link;
        }
    }
}

fn find_link(text: &str) -> Option<String> {
    text.split_whitespace()
        .find(|word| word.starts_with("http") && word.contains("/#/pair/"))
        .map(str::to_owned)
}
