//! All of a host's servers.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use protocol::{Call, McpServer, ToolDefinition};
use rmcp::transport::auth::AuthorizationSession;
use sandbox::Sandbox;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::Instant;
use wording::{phrase, say};

use crate::catalog::Catalog;
use crate::config::Definition;
use crate::log::Log;
use crate::oauth::Vault;
use crate::output::Output;
use crate::server::Server;

const SERVERS: usize = 100;
/// A turn that starts this soon after a server waits for its tools.
const HEAD_START: Duration = Duration::from_secs(5);
const START_PATIENCE: Duration = Duration::from_secs(30);

/// Where a server's definition is kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    File,
    Stored,
    Browser,
}

/// What every server that is a program gets at each start, before its own.
pub type Variables = Arc<dyn Fn() -> Vec<(String, OsString)> + Send + Sync>;

pub struct Hub {
    sandbox: Arc<Sandbox>,
    variables: Variables,
    vault: Arc<dyn Vault>,
    members: Mutex<BTreeMap<String, Member>>,
    catalog: Mutex<Arc<Catalog>>,
    pub servers: watch::Sender<Vec<McpServer>>,
    /// The sign-in that was begun last, with its server's name.
    signing_in: Mutex<Option<(String, Arc<AuthorizationSession>)>>,
}

struct Member {
    server: Arc<Server>,
    origin: Origin,
    task: AbortHandle,
}

impl Hub {
    pub fn new(sandbox: Arc<Sandbox>, variables: Variables, vault: Arc<dyn Vault>) -> Arc<Self> {
        let (members, catalog, servers, signing_in) = Default::default();
        Arc::new(Self {
            sandbox,
            variables,
            vault,
            members,
            catalog,
            servers,
            signing_in,
        })
    }

    pub fn check_room(&self, name: &str) -> Result<()> {
        let members = lock(&self.members);
        ensure!(
            !members.contains_key(name),
            say!("There is already a server named {name}.")
        );
        ensure!(
            members.len() < SERVERS,
            say!("A host takes {SERVERS} MCP servers.")
        );
        Ok(())
    }

    /// It connects in the background.
    pub fn add(self: &Arc<Self>, name: &str, definition: Definition, origin: Origin) -> Result<()> {
        self.check_room(name)?;
        let hub = Arc::downgrade(self);
        let server = Arc::new(Server {
            name: name.to_owned(),
            log: Log::new(definition.secrets()),
            definition,
            sandbox: self.sandbox.clone(),
            variables: self.variables.clone(),
            vault: self.vault.clone(),
            status: Default::default(),
            added_at: Instant::now(),
            on_change: Box::new(move || hub.upgrade().iter().for_each(|hub| hub.publish())),
            restart: Default::default(),
        });
        let mut members = lock(&self.members);
        let task = tokio::spawn(server.clone().supervise()).abort_handle();
        members
            .insert(
                name.to_owned(),
                Member {
                    server,
                    origin,
                    task,
                },
            )
            .iter()
            .for_each(|twin| twin.task.abort());
        drop(members);
        self.publish();
        Ok(())
    }

    /// Its tokens go too.
    pub async fn remove(&self, name: &str, origin: Origin) -> Result<()> {
        let is_removable = lock(&self.members)
            .get(name)
            .is_none_or(|member| member.origin == origin);
        ensure!(
            is_removable,
            say!("{name} is defined in a file. Remove it there.")
        );
        let Some(member) = lock(&self.members).remove(name) else {
            return Ok(());
        };
        member.task.abort();
        self.publish();
        match member.server.account() {
            Some(account) => self.vault.save(&account.url, None).await,
            None => Ok(()),
        }
    }

    pub fn restart(&self, name: &str) -> Result<()> {
        self.server(name).map(|server| server.start_again())
    }

    /// Waits a while for it to start, or to fail.
    pub async fn settled(&self, name: &str) {
        if let Ok(server) = self.server(name) {
            server.settled(START_PATIENCE).await;
        }
    }

    /// Gives new servers a moment, so that the first turn after a start has their tools.
    pub async fn warm_up(&self) {
        let servers: Vec<Arc<Server>> = lock(&self.members)
            .values()
            .map(|member| member.server.clone())
            .collect();
        for server in servers
            .iter()
            .filter(|server| server.added_at.elapsed() < HEAD_START)
        {
            server
                .settled(HEAD_START.saturating_sub(server.added_at.elapsed()))
                .await;
        }
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        lock(&self.catalog).clone()
    }

    /// What the servers' definitions hold that must not be shown.
    pub fn secrets(&self) -> Vec<String> {
        lock(&self.members)
            .values()
            .flat_map(|member| member.server.definition.secrets())
            .collect()
    }

    /// Tells the server of this name from any other that has had the name. It is empty if there is none.
    pub fn fingerprint(&self, name: &str) -> String {
        self.server(name)
            .map(|server| server.definition.fingerprint())
            .unwrap_or_default()
    }

    pub fn log(&self, name: &str) -> Result<String> {
        Ok(self.server(name)?.log.text())
    }

    /// `fingerprint` is that of the server which the call was allowed for. An error is worded for the model.
    pub async fn call(&self, call: &Call, fingerprint: &str) -> Result<Output, String> {
        self.warm_up().await;
        let gone = || {
            format!(
                "{} is no longer there. McpManager lists the servers.",
                call.name
            )
        };
        let tool = self.catalog().find(&call.name).cloned();
        let tool = tool
            .filter(|tool| self.fingerprint(&tool.server) == fingerprint)
            .ok_or_else(gone)?;
        self.server(&tool.server)
            .map_err(|_| gone())?
            .call(tool.name, call.parse(serde_json::from_str)?)
            .await
    }

    /// Gives the page to send the user to. `redirect` is where that sends them back.
    pub async fn begin_sign_in(&self, name: &str, redirect: String) -> Result<String> {
        let server = self.server(name)?;
        let challenge = server.status.borrow().challenge.clone();
        let session = server
            .account()
            .context(phrase!("It is a program, and has no sign-in."))?
            .begin(&challenge, redirect)
            .await?;
        let url = session.auth_url.clone();
        *lock(&self.signing_in) = Some((name.to_owned(), Arc::new(session)));
        Ok(url)
    }

    /// Takes the URL that the user came back with. Gives the server's name.
    pub async fn finish_sign_in(&self, url: &str) -> Result<String> {
        let (name, session) = lock(&self.signing_in)
            .clone()
            .context(phrase!("No sign-in was begun on this host."))?;
        session.handle_callback_url(url).await?;
        *lock(&self.signing_in) = None;
        self.restart(&name).map(|()| name)
    }

    fn server(&self, name: &str) -> Result<Arc<Server>> {
        Ok(lock(&self.members)
            .get(name)
            .with_context(|| say!("There is no server named {name}."))?
            .server
            .clone())
    }

    fn publish(&self) {
        let members = lock(&self.members);
        let catalog = Arc::new(Catalog::new(
            members
                .values()
                .flat_map(|member| member.server.status.borrow().tools.clone()),
        ));
        let describe = |(name, Member { server, origin, .. }): (&String, &Member)| {
            let status = server.status.borrow();
            McpServer {
                error_translation: None,
                name: name.clone(),
                state: status.state.into(),
                error: status.error.clone(),
                tools: catalog.of(name).count() as u32,
                tokens: catalog.of(name).map(ToolDefinition::tokens).sum::<usize>() as u32,
                is_stored: *origin == Origin::Stored,
                is_browser: *origin == Origin::Browser,
            }
        };
        let servers = members.iter().map(describe).collect();
        *lock(&self.catalog) = catalog;
        self.servers.send_replace(servers);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
