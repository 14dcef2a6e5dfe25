//! A script's connection to a host: the one that is running, or else one in this process.

use std::fs::File;
use std::time::Duration;

use anyhow::Result;
use api::{
    Call, Envelope, GetSession, HostCall, ListSessions, Session, SessionCall, SessionStatus,
    SessionSummary,
};
use tokio::time::{Instant, sleep};

use super::POLL_SECONDS;
use crate::data_dir::DataDir;
use crate::flags::Flags;
use crate::{api_client, serve};

/// How long a call is tried again while the host is starting, or has just left.
const RETRY_TIMEOUT: Duration = Duration::from_secs(20);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// How often a host in this process looks whether it may leave.
const CLOSE_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct Connection {
    /// The flags to start a host with, if none is running.
    host_flags: Flags,
    data_dir: DataDir,
    /// The data directory's lock, once the host is in this process.
    lock: Option<File>,
}

impl Connection {
    pub fn new(host_flags: Flags, data_dir: DataDir) -> Self {
        Self {
            host_flags: Flags {
                port: 0,
                ..host_flags
            },
            data_dir,
            lock: None,
        }
    }

    /// Says whether the host is in this process. Any call can make that true.
    pub fn is_host(&self) -> bool {
        self.lock.is_some()
    }

    pub async fn call_host<C: HostCall>(&mut self, request: C) -> Result<C::Answer> {
        self.call(Envelope::for_host(request)).await
    }

    pub async fn call_session<C: SessionCall>(
        &mut self,
        id: &str,
        request: C,
    ) -> Result<C::Answer> {
        self.call(Envelope::for_session(id, request)).await
    }

    pub async fn sessions(&mut self) -> Result<Vec<SessionSummary>> {
        Ok(self.call_host(ListSessions {}).await?.sessions)
    }

    /// Follows a session for as long as a card waits in it, which may be withdrawn or settled
    /// elsewhere.
    pub async fn wait_while(
        &mut self,
        session: &Session,
        has_card: impl Fn(&Session) -> bool,
    ) -> Result<()> {
        let mut sequence = session.sequence;
        loop {
            let request = GetSession {
                after: Some(sequence),
                wait_seconds: Some(POLL_SECONDS),
            };
            let news = self.call_session(&session.session_id, request).await?;
            if !has_card(&news) {
                return Ok(());
            }
            sequence = news.sequence;
        }
    }

    /// Waits until the process may end. Other scripts may be working through its host, and leaving
    /// would cut them off.
    pub async fn close(&mut self) -> Result<()> {
        while self.is_host() && self.is_any_session_running().await? {
            sleep(CLOSE_INTERVAL).await;
        }
        Ok(())
    }

    async fn is_any_session_running(&mut self) -> Result<bool> {
        let sessions = self.sessions().await?;
        Ok(sessions
            .iter()
            .any(|session| session.status == SessionStatus::Running))
    }

    async fn call<C: Call>(&mut self, body: Envelope<C>) -> Result<C::Answer> {
        // Every try has the same request id, so trying again is safe.
        let body = body.with_request_id(channel::random_id());
        let deadline = Instant::now() + RETRY_TIMEOUT;
        loop {
            self.start_host_if_none().await?;
            match api_client::call(&self.data_dir, &body).await {
                Ok(reply) => return Ok(reply.answer),
                Err(error) if error.is_transient() && Instant::now() < deadline => {
                    sleep(RETRY_INTERVAL).await;
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    async fn start_host_if_none(&mut self) -> Result<()> {
        if !self.is_host()
            && let Some(lock) = self.data_dir.try_lock()?
        {
            serve::start(&self.host_flags, &self.data_dir).await?;
            self.lock = Some(lock);
        }
        Ok(())
    }
}
