//! The real binary, with a temporary home, data directory and workspace.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::{binary, eventually, with_clean_environment};

pub const TOKEN: &str = "token-of-a-throwaway-host";
pub const SERVER_FILE: &str = "fn main() {\n    serve(\"127.0.0.1:8080\");\n}\n";

pub struct Host {
    pub workspace: PathBuf,
    /// They change with every start.
    pub url: String,
    pub printed_link: String,
    pub flags: Vec<String>,
    /// A command that starts it, and more for its environment.
    pub launcher: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    pub http: reqwest::Client,
    home: TempDir,
    process: Option<Child>,
}

impl Host {
    pub async fn start(flags: Vec<String>) -> Self {
        let home = TempDir::new().unwrap();
        let workspace = home.path().canonicalize().unwrap().join("shop");
        std::fs::create_dir_all(workspace.join("src")).unwrap();
        std::fs::write(workspace.join("src/server.rs"), SERVER_FILE).unwrap();
        std::fs::write(workspace.join("AGENTS.md"), "Keep functions short.\n").unwrap();
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()
            .unwrap();
        let (url, printed_link, launcher, variables) = Default::default();
        let mut host = Self {
            workspace,
            url,
            printed_link,
            launcher,
            variables,
            flags,
            http,
            home,
            process: None,
        };
        host.restart().await;
        host
    }

    /// With SIGKILL.
    pub async fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().await.unwrap();
        }
    }

    pub async fn restart(&mut self) {
        self.kill().await;
        let mut command = self.command();
        command
            .arg(&self.workspace)
            .args(["--port", "0", "--no-open"])
            .args(&self.flags)
            .arg("--data-dir")
            .arg(self.data_dir());
        let mut process = command
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        self.printed_link = loop {
            if let Some(link) = link_in(
                &lines
                    .next_line()
                    .await
                    .unwrap()
                    .expect("the host prints a link"),
            ) {
                break link;
            }
        };
        self.url = self.printed_link.split("/#").next().unwrap().to_owned();
        self.process = Some(process);
    }

    /// Runs `countersign ARGUMENTS` beside the host. Gives whether it succeeded, and all that it printed.
    pub async fn run(&self, arguments: &[&str]) -> (bool, String) {
        let output = self.beside(arguments).output().await.unwrap();
        (
            output.status.success(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        )
    }

    /// The same, to be started in the workspace.
    pub fn beside(&self, arguments: &[&str]) -> Command {
        let mut command = self.command();
        command
            .args(arguments)
            .arg("--data-dir")
            .arg(self.data_dir())
            .current_dir(&self.workspace)
            .stdin(Stdio::null());
        command
    }

    /// The link that `countersign ARGUMENTS` prints.
    pub async fn link_from(&self, arguments: &[&str]) -> String {
        let (_, output) = self.run(arguments).await;
        link_in(&output).unwrap_or_else(|| panic!("{output}"))
    }

    /// It counts from the next start.
    pub fn configure(&self, toml: &str) {
        let folder = self.home().join(".config/countersign");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("config.toml"), toml).unwrap();
    }

    /// Restarts the host with these MCP servers, and waits until none is starting.
    pub async fn serve(&mut self, servers: Value) -> Value {
        self.configure("");
        std::fs::write(
            self.home().join(".config/countersign/mcp.json"),
            json!({"mcpServers": servers}).to_string(),
        )
        .unwrap();
        self.restart().await;
        self.servers_when(|list| !list.contains("starting")).await
    }

    pub async fn servers_when(&self, condition: impl Fn(&str) -> bool) -> Value {
        eventually(async || {
            let list = self.call("mcp.list", json!({})).await["servers"].take();
            if condition(&list.to_string()) {
                Ok(list)
            } else {
                Err(list.to_string())
            }
        })
        .await
    }

    /// Runs a script in the workspace as the user would, and gives its output.
    pub fn shell(&self, script: &str) -> String {
        let mut command = std::process::Command::new("sh");
        command
            .args(["-ec", script])
            .current_dir(&self.workspace)
            .env_clear();
        let output = command
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.home())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn make_repository(&self) {
        self.shell(
            "git config --global user.name Test; git config --global user.email test@example.test
            git init -qb main; git add .; git commit -qm 'Start the shop'",
        );
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid() as i32).unwrap(), signal).unwrap();
    }

    /// Makes every write to a file fail, as on a full disk, or work again.
    #[cfg(target_os = "linux")]
    pub fn set_disk_full(&self, is_full: bool) {
        use rustix::process::{Resource, Rlimit, prlimit};
        let pid = Pid::from_raw(self.pid() as i32);
        prlimit(
            pid,
            Resource::Fsize,
            Rlimit {
                current: is_full.then_some(0),
                maximum: None,
            },
        )
        .unwrap();
    }

    pub fn data_dir(&self) -> PathBuf {
        self.home.path().join("data")
    }

    pub fn file(&self, path: &str) -> String {
        std::fs::read_to_string(self.workspace.join(path)).unwrap_or_default()
    }

    /// The status and the answer.
    pub async fn try_call(&self, name: &str, body: &Value) -> (u16, Value) {
        let response = self
            .http
            .post(format!("{}/api/{name}", self.url))
            .bearer_auth(TOKEN)
            .json(body)
            .send()
            .await
            .unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub async fn call(&self, name: &str, body: Value) -> Value {
        let (status, answer) = self.try_call(name, &body).await;
        assert_eq!(status, 200, "{answer}");
        answer
    }

    /// Starts a session with its first message.
    pub async fn session(&self, plan_mode: bool, text: &str) -> String {
        let id = self
            .call("session.create", json!({"planModeEnabled": plan_mode}))
            .await["sessionId"]
            .as_str()
            .unwrap()
            .to_owned();
        self.prompt(&id, text).await;
        id
    }

    pub async fn prompt(&self, session_id: &str, text: &str) {
        self.call(
            "session.prompt",
            json!({"sessionId": session_id, "text": text}),
        )
        .await;
    }

    /// Waits until the part of `session.get` at a JSON pointer has a value, and gives the whole.
    pub async fn until(&self, session_id: &str, pointer: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        eventually(async || {
            let session = self
                .call("session.get", json!({"sessionId": session_id}))
                .await;
            if session.pointer(pointer) == Some(&value) {
                Ok(session)
            } else {
                Err(format!("{pointer} is not {value} in {session:#}"))
            }
        })
        .await
    }

    /// The processes whose folder is the workspace. Empty where there is no /proc.
    pub fn commands_running(&self) -> Vec<PathBuf> {
        let processes = std::fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        processes
            .filter(|process| {
                process
                    .join("cwd")
                    .read_link()
                    .is_ok_and(|folder| folder == self.workspace)
            })
            .collect()
    }

    pub async fn until_no_command_runs(&self) {
        eventually(async || {
            Some(self.commands_running())
                .filter(|left| !left.is_empty())
                .map_or(Ok(()), |left| Err(format!("{left:?} still run")))
        })
        .await;
    }

    /// It ignores SIGXFSZ, so that a file size limit gives errors, as a full disk does.
    fn command(&self) -> Command {
        let mut command = with_clean_environment(Command::new("sh"));
        command
            .args(["-c", "trap '' XFSZ; exec \"$@\"", "sh"])
            .args(&self.launcher)
            .arg(binary());
        command
            .env("HOME", self.home.path())
            .env("TMPDIR", self.home.path());
        command
            .env("COUNTERSIGN_TOKEN", TOKEN)
            .env("COUNTERSIGN_API_KEY", "key-of-a-scripted-model");
        command.envs(self.variables.clone());
        command
    }
}

fn link_in(text: &str) -> Option<String> {
    text.split_whitespace()
        .find(|word| word.starts_with("http") && word.contains("/#/pair/"))
        .map(str::to_owned)
}
