//! One server: kept connected in the background, and started again when it dies.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use protocol::McpState;
use rmcp::model::CallToolRequestParams;
use rmcp::{Peer, RoleClient, ServiceError};
use sandbox::Sandbox;
use serde_json::{Map, Value};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use wording::{phrase, say};

use crate::catalog::Listed;
use crate::config::{Definition, Transport};
use crate::connect::{Connection, challenge, listen_for_changes};
use crate::log::Log;
use crate::oauth::{Account, Vault};
use crate::output::Output;

/// `npx` may have to download it first.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const LIST_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a call waits for a server that is starting again.
const RETURN_TIMEOUT: Duration = Duration::from_secs(30);
const TOOLS: usize = 10_000;
const SCHEMA_BYTES: usize = 100_000;
/// The waits before each new start, in seconds. After the last, only a call or the user starts it.
const RESTARTS: [u64; 5] = [0, 1, 5, 30, 120];
/// A connection that lasted this long worked.
const STABLE: Duration = Duration::from_secs(60);
/// The list is read at most this often.
const LIST_INTERVAL: Duration = Duration::from_millis(200);

pub(crate) struct Server {
    pub name: String,
    pub definition: Definition,
    pub sandbox: Arc<Sandbox>,
    pub variables: crate::Variables,
    pub vault: Arc<dyn Vault>,
    pub log: Log,
    pub status: watch::Sender<Status>,
    pub added_at: Instant,
    /// Told of every change of the status.
    pub on_change: Box<dyn Fn() + Send + Sync>,
    pub restart: Notify,
}

#[derive(Clone, Default)]
pub(crate) struct Status {
    pub state: McpState,
    pub error: String,
    /// They stay while it is down, so that the model's list does not change.
    pub tools: Vec<Listed>,
    pub challenge: String,
    peer: Option<Peer<RoleClient>>,
}

impl Server {
    pub async fn supervise(self: Arc<Self>) {
        let mut waits = RESTARTS.iter();
        loop {
            self.change(|status| (status.state, status.peer) = (McpState::Starting, None));
            let started_at = Instant::now();
            let error = tokio::select! {
                Err(error) = self.serve() => error,
                () = self.restart.notified() => continue,
            };
            if started_at.elapsed() > STABLE {
                waits = RESTARTS.iter();
            }
            self.fail(&error);
            let wait = waits
                .next()
                .filter(|_| self.status.borrow().state == McpState::Failed);
            tokio::select! {
                () = sleep(Duration::from_secs(wait.copied().unwrap_or_default())), if wait.is_some() => {}
                () = self.restart.notified() => waits = RESTARTS.iter(),
            }
        }
    }

    pub fn start_again(&self) {
        self.change(|status| (status.state, status.peer) = (McpState::Starting, None));
        self.restart.notify_one();
    }

    /// Waits until it has started or failed to.
    pub async fn settled(&self, patience: Duration) -> Status {
        let _ = timeout(
            patience,
            self.status
                .subscribe()
                .wait_for(|status| status.state != McpState::Starting),
        )
        .await;
        self.status.borrow().clone()
    }

    pub fn account(&self) -> Option<Account> {
        let Transport::Http { url, oauth, .. } = &self.definition.transport else {
            return None;
        };
        Some(Account {
            vault: self.vault.clone(),
            url: url.clone(),
            settings: oauth.clone(),
        })
    }

    /// Dropping the future cancels the request. A call is never sent twice. An error is worded for the model.
    pub async fn call(
        &self,
        tool: String,
        arguments: Map<String, Value>,
    ) -> Result<Output, String> {
        let is_down = |status: &Status| {
            status.state == McpState::Failed
                || status.peer.as_ref().is_some_and(Peer::is_transport_closed)
        };
        if is_down(&self.status.borrow()) {
            self.start_again();
        }
        let (name, seconds, status) = (
            &self.name,
            self.definition.timeout_seconds,
            self.settled(RETURN_TIMEOUT).await,
        );
        let sign_in = || {
            format!(
                "The server {name} needs the user to sign in, under Settings, MCP servers. Tell them."
            )
        };
        let Some(peer) = status.peer else {
            return Err(if status.state == McpState::NeedsSignIn {
                sign_in()
            } else {
                format!("The server {name} is not running. {}", status.error)
            });
        };
        let called = timeout(
            Duration::from_secs(seconds),
            peer.call_tool(CallToolRequestParams::new(tool).with_arguments(arguments)),
        )
        .await;
        match called.map_err(|_| {
            format!("The server {name} gave no answer in {seconds} seconds. The call may have had its effect.")
        })? {
            Ok(result) => Ok(Output::new(&serde_json::to_value(result).unwrap_or_default())),
            Err(error) if challenge(&error).is_some() => {
                self.fail(&error.into());
                let needs_user = self.status.borrow().state == McpState::NeedsSignIn;
                Err(if needs_user { sign_in() } else { format!("The token for {name} had expired. Call it again.") })
            }
            Err(ServiceError::ResponseTooLarge { .. }) => {
                Err(format!("The server {name} sent a result of over 16 MB, which was dropped. Ask for less."))
            }
            Err(ServiceError::McpError(error)) => {
                Err(format!("The server {name} refused the call: {}", self.log.mask(&error.message)))
            }
            Err(error) => Err(format!(
                "The server {name} failed during the call, which may have had its effect: {}",
                self.log.mask(&error.to_string())
            )),
        }
    }

    async fn serve(&self) -> Result<Infallible> {
        let changed = Arc::new(Notify::new());
        let Connection { service, process } = timeout(START_TIMEOUT, self.connect(&changed))
            .await
            .context("It did not answer")??;
        let peer = service.peer().clone();
        self.log.add(&format!(
            "Connected, in protocol {}.",
            peer.peer_info()
                .map(|info| info.protocol_version.to_string())
                .unwrap_or_default()
        ));
        let follow_tools = async {
            loop {
                let tools = timeout(LIST_TIMEOUT, self.list(&peer))
                    .await
                    .context("It did not list its tools")??;
                self.change(|status| {
                    *status = Status {
                        state: McpState::Ready,
                        tools,
                        peer: Some(peer.clone()),
                        ..Status::default()
                    }
                });
                tokio::join!(sleep(LIST_INTERVAL), changed.notified());
            }
        };
        let error = tokio::select! {
            outcome = follow_tools => match outcome {
                // The process will end, but that is not the cause.
                Err::<Infallible, anyhow::Error>(error) if !error.is::<ServiceError>() => return Err(error),
                Err(error) => error,
            },
            () = listen_for_changes(&peer, &changed) => anyhow!(phrase!("It stopped listening.")),
            _ = service.waiting() => anyhow!(phrase!("It closed the connection.")),
        };
        let ending = if let Some(process) = process {
            process.ending().await
        } else {
            None
        };
        Err(ending.map_or(error, anyhow::Error::msg))
    }

    async fn list(&self, peer: &Peer<RoleClient>) -> Result<Vec<Listed>> {
        let listed = match peer.list_all_tools().await {
            Err(ServiceError::McpError(_))
                if peer
                    .peer_info()
                    .is_some_and(|info| info.capabilities.tools.is_none()) =>
            {
                Vec::new()
            }
            listed => listed?,
        };
        ensure!(
            listed.len() <= TOOLS,
            say!("It lists more than {TOOLS} tools.")
        );
        let tools = listed.into_iter().filter_map(|tool| {
            let (name, schema) = (tool.name.into_owned(), Map::clone(&tool.input_schema));
            if serde_json::to_vec(&schema).ok()?.len() > SCHEMA_BYTES {
                self.log.add(&format!(
                    "The tool {name} is left out: its schema is over 100 KB."
                ));
                return None;
            }
            Some(Listed {
                server: self.name.clone(),
                name,
                description: tool.description.unwrap_or_default().into_owned(),
                schema,
            })
        });
        Ok(tools.collect())
    }

    fn fail(&self, error: &anyhow::Error) {
        let (challenge, text) = (
            challenge(error.as_ref()),
            self.log.mask(&format!("{error:#}")),
        );
        // A client that signs in as itself gets a new token by connecting again.
        let challenge = challenge.filter(|_| {
            self.account()
                .is_none_or(|account| !account.settings.client_credentials)
        });
        self.log.add(&text);
        self.change(|status| {
            (status.state, status.error) = if challenge.is_some() {
                (McpState::NeedsSignIn, String::new())
            } else {
                (McpState::Failed, text)
            };
            (status.challenge, status.peer) = (challenge.unwrap_or_default(), None);
        });
    }

    /// Whoever waits for the status finds the catalog up to date.
    fn change(&self, change: impl FnOnce(&mut Status)) {
        self.status.send_if_modified(|status| {
            change(status);
            false
        });
        (self.on_change)();
        self.status.send_modify(|_| {});
    }
}
