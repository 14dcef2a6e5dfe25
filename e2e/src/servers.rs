//! A gateway or a NATS server, as a process of its own.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::ExitStatus;

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::sync::watch;

use crate::network::Network;
use crate::{binary, eventually, tool, with_clean_environment};

pub const JOIN_TOKEN: &str = "token-of-a-throwaway-gateway";

pub struct Server {
    /// Its own address, which changes with every start.
    pub url: watch::Sender<String>,
    /// An address that stays, and records what passes.
    pub front: Network,
    command: Command,
    /// Its home, with its log.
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

    /// It logs every message.
    pub async fn nats() -> Self {
        let mut command = tool("nats-server");
        command.args(["--addr", "127.0.0.1", "--port", "-1", "-DV"]);
        Self::start(command).await
    }

    pub async fn gateway_on(nats: &Self) -> Self {
        Self::gateway(&["--nats", &nats.front.url.replace("http", "nats")]).await
    }

    async fn start(command: Command) -> Self {
        let (url, urls) = watch::channel(String::new());
        let mut server = Self {
            url,
            front: Network::start(urls).await,
            command,
            folder: TempDir::new().unwrap(),
            process: None,
        };
        server.restart().await;
        server
    }

    /// With SIGKILL.
    pub async fn kill(&mut self) {
        self.url.send_replace(String::new());
        if let Some(mut process) = self.process.take() {
            process.kill().await.unwrap();
        }
    }

    pub async fn terminate(&mut self) -> ExitStatus {
        let mut process = self.process.take().unwrap();
        self.url.send_replace(String::new());
        kill_process(
            Pid::from_raw(process.id().unwrap() as i32).unwrap(),
            Signal::TERM,
        )
        .unwrap();
        process.wait().await.unwrap()
    }

    pub async fn restart(&mut self) {
        self.kill().await;
        let (folder, ready) = (
            self.folder.path(),
            Regex::new(r"(?:ready on \w+://|client connections on )(\S+)\n").unwrap(),
        );
        let log = File::create(folder.join("log")).unwrap();
        self.command
            .env("HOME", folder)
            .env("TMPDIR", folder)
            .current_dir(folder);
        self.process = Some(
            self.command
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        );
        let address = eventually(async || {
            let log = fs::read_to_string(folder.join("log")).unwrap();
            ready
                .captures(&log)
                .map(|found| found[1].to_owned())
                .ok_or(log)
        });
        self.url.send_replace(format!("http://{}", address.await));
    }

    /// Waits until a line of its metrics is this.
    pub async fn reports(&self, line: &str) {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()
            .unwrap();
        eventually(async || {
            let metrics = client
                .get(format!("{}/metrics", self.front.url))
                .send()
                .await
                .unwrap()
                .text()
                .await
                .unwrap();
            if metrics.lines().any(|known| known == line) {
                Ok(())
            } else {
                Err(metrics)
            }
        })
        .await;
    }

    /// Its log, and every other file that it has written.
    pub fn files(&self) -> Vec<Vec<u8>> {
        fn under(path: PathBuf) -> Vec<Vec<u8>> {
            fs::read_dir(&path).map_or_else(
                |_| vec![fs::read(&path).unwrap()],
                |entries| {
                    entries
                        .flat_map(|entry| under(entry.unwrap().path()))
                        .collect()
                },
            )
        }
        under(self.folder.path().into())
    }
}
