//! The host's MCP servers: where their definitions and tokens are kept, and what devices may do with them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_trait::async_trait;
use mcp::{Definition, Origin, Transport, Variables, Vault};
use protocol::manage_mcp::Action;
use protocol::{Grant, GrantKind, HostInfo, ManageMcp, McpAnswer};
use serde_json::{Value, json};
use tokio::sync::watch;
use wording::{phrase, say};

use crate::host::Host;
use crate::store::Store;

const BROWSER: &str = "browser";
const GRANTS_BOUND: &str = "grants_bound";
const PLAYWRIGHT: [&str; 3] = ["npx", "--yes", "@playwright/mcp@0.0.86"];
const BROWSERS: [&str; 3] = [
    "/usr/bin/chromium",
    "/usr/bin/chromium-browser",
    "/usr/bin/google-chrome",
];
const DEFINITION_BYTES: usize = 64 << 10;

#[derive(Clone, Default)]
pub struct McpOptions {
    pub servers: BTreeMap<String, Definition>,
    /// Starts Playwright's server, in place of npx.
    pub browser_command: Vec<String>,
}

pub(crate) struct ServerPlaces {
    /// Where stored servers run. In a workspace, `npx` and the like would run what the agent has put there.
    folder: PathBuf,
    browser_command: Vec<String>,
}

impl ServerPlaces {
    pub fn new(data_dir: &Path, options: &McpOptions) -> std::io::Result<Self> {
        let folder = data_dir.canonicalize()?.join("mcp");
        std::fs::create_dir_all(&folder)?;
        Ok(Self {
            folder,
            browser_command: options.browser_command.clone(),
        })
    }

    /// Keeps servers from running what the agent can write: a workspace's programs, or packages in the usual caches.
    pub fn variables(&self, info: watch::Receiver<HostInfo>) -> Variables {
        let cache =
            |(name, folder): (&str, &str)| (name.to_owned(), self.folder.join(folder).into());
        let caches = [("npm_config_cache", "npm"), ("UV_CACHE_DIR", "uv")].map(cache);
        Arc::new(move || {
            [
                &caches[..],
                &[(
                    "PATH".to_owned(),
                    sandbox::path_outside(&info.borrow().workspaces),
                )],
            ]
            .concat()
        })
    }

    fn browser(&self) -> Definition {
        let mut command = Some(self.browser_command.clone())
            .filter(|command| !command.is_empty())
            .unwrap_or(PLAYWRIGHT.map(str::to_owned).to_vec());
        command.extend(["--headless", "--isolated"].map(str::to_owned));
        let installed = BROWSERS.into_iter().find(|path| Path::new(path).exists());
        if let Some(path) =
            installed.filter(|_| !command.iter().any(|word| word == "--executable-path"))
        {
            command.extend(["--executable-path", path].map(str::to_owned));
        }
        // Chromium does not start as root with its own sandbox.
        command.extend(
            rustix::process::geteuid()
                .is_root()
                .then(|| "--no-sandbox".to_owned()),
        );
        Definition {
            transport: Transport::Stdio {
                command,
                variables: Vec::new(),
                folder: self.folder.clone(),
            },
            timeout_seconds: 120,
        }
    }
}

#[async_trait]
impl Vault for Store {
    async fn load(&self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self
            .settings(format!("oauth/{key}"))
            .await?
            .into_iter()
            .find(|(rest, _)| rest.is_empty())
            .map(|(_, value)| value))
    }

    async fn save(&self, key: &str, value: Option<Vec<u8>>) -> Result<()> {
        Ok(self.set_setting(format!("oauth/{key}"), value).await?)
    }
}

impl Host {
    /// None is waited for.
    pub(crate) async fn start_servers(self: &Arc<Self>, options: McpOptions) -> Result<()> {
        let (host, mut changes) = (Arc::downgrade(self), self.hub.servers.subscribe());
        tokio::spawn(async move {
            while let (Ok(()), Some(host)) = (changes.changed().await, host.upgrade()) {
                let servers = changes.borrow_and_update().clone();
                host.info.send_if_modified(|info| {
                    std::mem::replace(&mut info.mcp_servers, servers) != info.mcp_servers
                });
            }
        });
        options
            .servers
            .into_iter()
            .try_for_each(|(name, definition)| self.hub.add(&name, definition, Origin::File))?;
        for (name, json) in self.store.settings("mcp/".to_owned()).await? {
            let added = serde_json::from_slice(&json)
                .map_err(Into::into)
                .and_then(|entry| self.define(&name, &entry));
            if let Err(error) =
                added.and_then(|definition| self.hub.add(&name, definition, Origin::Stored))
            {
                tracing::error!("The stored MCP server {name} is not started. {error}");
            }
        }
        if !self.store.settings(BROWSER.to_owned()).await?.is_empty() {
            let _ = self
                .hub
                .add(BROWSER, self.servers.browser(), Origin::Browser);
        }
        self.bind_grants().await
    }

    /// The first release allowed a tool by its name alone. Once, each such grant goes to the server that has the name now.
    async fn bind_grants(&self) -> Result<()> {
        if !self
            .store
            .settings(GRANTS_BOUND.to_owned())
            .await?
            .is_empty()
        {
            return Ok(());
        }
        let servers = self.hub.servers.borrow().clone().into_iter();
        let servers: Vec<(String, String)> = servers
            .map(|server| {
                (
                    mcp::name_prefix(&server.name),
                    self.hub.fingerprint(&server.name),
                )
            })
            .collect();
        self.change_tool_grants(move |grant| {
            let owners = servers
                .iter()
                .filter(|(prefix, _)| grant.server.is_empty() && grant.subject.starts_with(prefix));
            let owner = owners.max_by_key(|(prefix, _)| prefix.len());
            Some(Grant {
                server: owner.map_or(grant.server.clone(), |(_, fingerprint)| fingerprint.clone()),
                ..grant
            })
        })
        .await?;
        Ok(self
            .store
            .set_setting(GRANTS_BOUND.to_owned(), Some(Vec::new()))
            .await?)
    }

    /// `change` gives `None` for a grant that goes.
    async fn change_tool_grants(
        &self,
        change: impl Fn(Grant) -> Option<Grant> + Send + 'static,
    ) -> Result<()> {
        let grants = self.store.change_grants(GrantKind::Tool, change).await?;
        self.info.send_modify(|info| info.grants = grants);
        Ok(())
    }

    /// Checks one server's entry of the common file. It has no use of the host's variables: the model may have written it.
    pub(crate) fn define(&self, name: &str, entry: &Value) -> Result<Definition> {
        let text = json!({"mcpServers": {name: entry}}).to_string();
        ensure!(
            text.len() <= DEFINITION_BYTES,
            say!("The definition of {name} is over 64 KB.")
        );
        self.hub.check_room(name)?;
        let mut parsed =
            mcp::parse(&text, &self.servers.folder, &|_| None).map_err(|error| anyhow!(error))?;
        parsed
            .servers
            .remove(name)
            .with_context(|| parsed.warnings.pop().unwrap_or(say!("{name} is disabled.")))
    }

    pub(crate) async fn add_server(&self, name: &str, entry: &Value) -> Result<()> {
        let definition = self.define(name, entry)?;
        self.store
            .set_setting(format!("mcp/{name}"), Some(entry.to_string().into()))
            .await?;
        self.hub.add(name, definition, Origin::Stored)
    }

    pub(crate) async fn manage_servers(&self, ManageMcp { name, action }: ManageMcp) -> McpAnswer {
        let mut answer = McpAnswer {
            name,
            ..McpAnswer::default()
        };
        if let Err(error) = self.manage(action, &mut answer).await {
            answer.error = protocol::shorten(&format!("{error:#}"), 1000);
        }
        answer
    }

    async fn manage(&self, action: Option<Action>, answer: &mut McpAnswer) -> Result<()> {
        let name = &answer.name;
        match action {
            Some(Action::Restart(_)) => self.hub.restart(name)?,
            Some(Action::ReadLog(_)) => answer.log = Some(self.hub.log(name)?),
            Some(Action::SignIn(redirect)) => {
                answer.sign_in_url = self.hub.begin_sign_in(name, redirect).await?
            }
            Some(Action::FinishSignIn(url)) => answer.name = self.hub.finish_sign_in(&url).await?,
            Some(Action::Remove(_)) => {
                let (prefix, fingerprint) = (mcp::name_prefix(name), self.hub.fingerprint(name));
                self.hub.remove(name, Origin::Stored).await?;
                let is_its_own = move |grant: &Grant| {
                    grant.server == fingerprint && grant.subject.starts_with(&prefix)
                };
                self.change_tool_grants(move |grant| (!is_its_own(&grant)).then_some(grant))
                    .await?;
                self.store.set_setting(format!("mcp/{name}"), None).await?;
            }
            Some(Action::Browser(is_on)) => {
                self.hub.remove(BROWSER, Origin::Browser).await?;
                self.store
                    .set_setting(BROWSER.to_owned(), is_on.then(Vec::new))
                    .await?;
                is_on
                    .then(|| {
                        self.hub
                            .add(BROWSER, self.servers.browser(), Origin::Browser)
                    })
                    .transpose()?;
            }
            Some(Action::Add(text)) => {
                let file: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
                    .context("That is not JSON")?;
                let entries = file
                    .get("mcpServers")
                    .or(file.get("servers"))
                    .unwrap_or(&file)
                    .as_object()
                    .filter(|entries| !entries.is_empty());
                let entries =
                    entries.context("It must look like {\"mcpServers\": {\"NAME\": {…}}}.")?;
                entries
                    .iter()
                    .try_for_each(|(name, entry)| self.define(name, entry).map(drop))?;
                for (name, entry) in entries {
                    self.add_server(name, entry).await?;
                }
            }
            None => bail!(phrase!(
                "The host does not know that request. It may need an update."
            )),
        }
        Ok(())
    }
}
