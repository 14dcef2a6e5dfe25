//! A script's line to a host: the one that is running, or else one in this process.

use std::fs::File;
use std::time::Duration;

use anyhow::Result;
use protocol::OWN_AGENT;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::answers::{Agent, Model, Session, Status, Summary, Verbatim};
use crate::data_dir::{DataDir, Refused};
use crate::flags::Flags;

/// For a host that is starting, or that has just left.
const PATIENCE: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_millis(100);

pub struct Line {
    flags: Flags,
    data_dir: DataDir,
    lock: Option<File>,
}

impl Line {
    pub fn new(flags: Flags, data_dir: DataDir) -> Self {
        Self {
            flags: Flags { port: 0, ..flags },
            data_dir,
            lock: None,
        }
    }

    pub fn is_host(&self) -> bool {
        self.lock.is_some()
    }

    /// It has one request id, so trying again is safe.
    pub async fn call(&mut self, name: &str, mut body: Value) -> Result<Value> {
        body["requestId"] = channel::random_id().into();
        let deadline = Instant::now() + PATIENCE;
        loop {
            if !self.is_host()
                && let Some(lock) = self.data_dir.lock()?
            {
                tokio::spawn(
                    crate::serve::start(&self.flags, &self.data_dir)
                        .await?
                        .serving,
                );
                self.lock = Some(lock);
            }
            match self.data_dir.call(name, body.clone()).await {
                Err(error) if !error.is::<Refused>() && Instant::now() < deadline => {
                    sleep(RETRY).await
                }
                answer => return answer.map(|(_, answer)| answer),
            }
        }
    }

    pub async fn models(&mut self) -> Result<Vec<Model>> {
        Ok(serde_json::from_value(
            self.call("model.list", json!({})).await?["models"].take(),
        )?)
    }

    /// The default one first.
    pub async fn agents(&mut self) -> Result<Vec<Agent>> {
        let agents = match self.call("agent.list", json!({})).await {
            // A host that has been running since before an upgrade.
            Err(error) if error.is::<Refused>() => json!([{"id": OWN_AGENT, "title": OWN_AGENT}]),
            answer => answer?["agents"].take(),
        };
        Ok(serde_json::from_value(agents)?)
    }

    pub async fn create_session(&mut self, body: Value) -> Result<String> {
        Ok(serde_json::from_value(
            self.call("session.create", body).await?["sessionId"].take(),
        )?)
    }

    pub async fn session(&mut self, body: Value) -> Result<Verbatim<Session>> {
        Ok(serde_json::from_value(
            self.call("session.get", body).await?,
        )?)
    }

    pub async fn sessions(&mut self) -> Result<Vec<Summary>> {
        Ok(serde_json::from_value(
            self.call("session.list", json!({})).await?["sessions"].take(),
        )?)
    }

    /// Other scripts may be working through this process's host, and leaving would cut them off.
    pub async fn close(&mut self) -> Result<()> {
        while self.is_host()
            && self
                .sessions()
                .await?
                .iter()
                .any(|session| session.status == Status::Running)
        {
            sleep(RETRY * 5).await;
        }
        Ok(())
    }
}
