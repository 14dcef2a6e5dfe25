//! A gateway or a NATS server, as a process of its own.

use std::fs::{self, File};
use std::path::Path;
use std::process::ExitStatus;

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::sync::watch;

use crate::environment::{binary, local_http_client, system_tool, with_clean_environment};
use crate::network::Network;
use crate::waiting::{eventually, require};

/// The token with which every test host joins a gateway.
pub const JOIN_TOKEN: &str = "token-of-a-throwaway-gateway";

/// Matches the line in which a gateway or NATS says where it listens.
const READY_LINE: &str = r"(?:ready on \w+://|client connections on )(\S+)\n";

/// A server, which is killed when this is dropped.
pub struct Server {
    /// The server's own address. It changes with every start, and is empty in between.
    pub url: watch::Sender<String>,
    /// A proxy in front of the server, whose address stays, and which records what passes.
    pub front: Network,
    command: Command,
    /// The server's home folder, which has its log.
    folder: TempDir,
    process: Option<Child>,
}

impl Server {
    pub async fn gateway(flags: &[&str]) -> Self {
        let mut command = with_clean_environment(Command::new(binary()));
        command
            .args(["gateway", "--listen", "127.0.0.1:0"])
            .args(flags);
        Self::start(command).await
    }

    /// Starts a NATS server that logs every message.
    pub async fn nats() -> Self {
        let mut command = system_tool("nats-server");
        command.args(["--addr", "127.0.0.1", "--port", "-1", "-DV"]);
        Self::start(command).await
    }

    /// Starts a gateway that reaches other gateways through `nats`.
    pub async fn gateway_on(nats: &Self) -> Self {
        Self::gateway(&["--nats", &nats.front.url.replace("http", "nats")]).await
    }

    async fn start(command: Command) -> Self {
        let url = watch::Sender::new(String::new());
        let front = Network::start(url.subscribe()).await;
        let mut server = Self {
            url,
            front,
            command,
            folder: TempDir::new().unwrap(),
            process: None,
        };
        server.restart().await;
        server
    }

    /// Kills the server with SIGKILL, if it is running.
    pub async fn kill(&mut self) {
        self.url.send_replace(String::new());
        if let Some(mut process) = self.process.take() {
            process.kill().await.unwrap();
        }
    }

    /// Asks the server to stop with SIGTERM, and waits until it has.
    pub async fn terminate(&mut self) -> ExitStatus {
        let mut process = self.process.take().unwrap();
        self.url.send_replace(String::new());

        let pid = Pid::from_raw(process.id().unwrap() as i32).unwrap();
        kill_process(pid, Signal::TERM).unwrap();
        process.wait().await.unwrap()
    }

    /// Kills the server, starts it again, and waits until it listens.
    pub async fn restart(&mut self) {
        self.kill().await;

        let folder = self.folder.path();
        let log_path = folder.join("log");
        let log = File::create(&log_path).unwrap();
        self.command
            .env("HOME", folder)
            .env("TMPDIR", folder)
            .current_dir(folder)
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        self.process = Some(self.command.spawn().unwrap());

        let address = until_listening(&log_path).await;
        self.url.send_replace(format!("http://{address}"));
    }

    /// Waits until the server's metrics have exactly this line.
    pub async fn until_metric(&self, expected: &str) {
        let client = local_http_client();
        let url = format!("{}/metrics", self.front.url);
        eventually(async || {
            let response = client.get(&url).send().await.unwrap();
            let metrics = response.text().await.unwrap();
            require(metrics.lines().any(|line| line == expected), metrics)
        })
        .await;
    }

    /// Returns the contents of the server's log, and of every other file that it has written.
    pub fn files(&self) -> Vec<Vec<u8>> {
        contents_under(self.folder.path())
    }
}

/// Waits until a server's log says where it listens, and returns that address.
async fn until_listening(log_path: &Path) -> String {
    let ready_line = Regex::new(READY_LINE).unwrap();
    eventually(async || {
        let log = fs::read_to_string(log_path).unwrap();
        match ready_line.captures(&log) {
            Some(found) => Ok(found[1].to_owned()),
            None => Err(log),
        }
    })
    .await
}

fn contents_under(path: &Path) -> Vec<Vec<u8>> {
    let Ok(entries) = fs::read_dir(path) else {
        return vec![fs::read(path).unwrap()];
    };
    entries
        .flat_map(|entry| contents_under(&entry.unwrap().path()))
        .collect()
}
