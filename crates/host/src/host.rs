//! What all of a host's sessions and connections share: the store, the model and the workspaces.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use channel::{PrivateKey, random_id};
use mcp::Hub;
use models::Model;
use protocol::{Amendments, Grant, HostInfo, ModelSettings, Permissions, Refusal, SessionList};
use tokio::sync::{broadcast, watch};

use crate::devices::{Links, Presence};
use crate::model_ids::give_id;
use crate::notify::Notifier;
use crate::outfit::{Confinement, Outfit};
use crate::outside::{AgentOptions, Processes};
use crate::roster::{Roster, providers};
use crate::servers::{McpOptions, ServerPlaces};
use crate::sessions::Mailboxes;
use crate::store::{Paired, Store, StoreError, unwritable};
use crate::workspaces::{Listing, folder};

const DATABASE: &str = "countersign.db";
/// A connection that falls this far behind gets the whole session list again.
const SUMMARY_BACKLOG: usize = 256;

#[derive(Default)]
pub struct Options {
    pub data_dir: PathBuf,
    /// Where a session works unless it says otherwise.
    pub workspace: PathBuf,
    /// Every new session is a demo.
    pub demo: bool,
    /// Beats a model that was connected in the app.
    pub chosen_model: Option<ModelSettings>,
    /// From the config file and the environment. Each may have a name for its provider.
    pub other_models: Vec<(Option<String>, ModelSettings)>,
    /// Of every model. Zero leaves each its own.
    pub context_window: u32,
    pub mcp: McpOptions,
    pub agents: AgentOptions,
    /// One is made up and kept, if absent.
    pub api_token: Option<String>,
    /// Of a new session, unless it says otherwise.
    pub permissions: Permissions,
    /// Of a plan whose approval names none.
    pub amendments: Amendments,
    pub confinement: Confinement,
    /// Where other machines open the app, with no slash at the end.
    pub public_url: Option<String>,
    pub notifier: Notifier,
    /// Keys that tools and exports must mask, besides those of models and MCP servers.
    pub secrets: Vec<String>,
}

pub struct Host {
    pub(crate) store: Store,
    pub(crate) key: PrivateKey,
    pub(crate) epoch: String,
    pub(crate) links: Links,
    pub(crate) devices: watch::Sender<Vec<Paired>>,
    pub(crate) presence: Presence,
    pub(crate) public_url: Option<String>,
    pub(crate) notifier: Notifier,
    pub(crate) mailboxes: Mailboxes,
    pub(crate) roster: watch::Sender<Roster>,
    pub(crate) agents: AgentOptions,
    pub(crate) processes: Processes,
    pub(crate) hub: Arc<Hub>,
    pub(crate) servers: ServerPlaces,
    pub(crate) info: watch::Sender<HostInfo>,
    pub(crate) summaries: broadcast::Sender<SessionList>,
    pub(crate) outfit: Outfit,
    api_token: String,
    pub(crate) default_workspace: String,
    pub(crate) listing: Listing,
    secrets: Vec<String>,
}

impl Host {
    /// Work that the last process left unfinished is paused before this returns.
    pub async fn open(options: Options) -> anyhow::Result<Arc<Self>> {
        let path = options.data_dir.join(DATABASE);
        let unusable = |error: StoreError| error.at(&path);
        let unwritable = |error: std::io::Error| unwritable(&options.data_dir, error);
        let store = Store::open(&path).map_err(unusable)?;
        let key = store
            .setting_or("host_key".to_owned(), PrivateKey::generate().0.to_vec())
            .await
            .map_err(unusable)?;
        let random_text = async |name: &'static str| {
            anyhow::Ok(String::from_utf8(
                store
                    .setting_or(name.to_owned(), random_id().into())
                    .await
                    .map_err(unusable)?,
            )?)
        };
        let (epoch, stored_token) = (random_text("epoch").await?, random_text("api_token").await?);
        let connect = |settings: ModelSettings| {
            let context_window = if options.context_window == 0 {
                settings.context_window
            } else {
                options.context_window
            };
            Model::new(ModelSettings {
                context_window,
                ..settings
            })
            .map_err(anyhow::Error::msg)
        };
        let mut roster = Roster {
            chosen: options.chosen_model.map(connect).transpose()?,
            ..Roster::default()
        };
        for (name, settings) in store.models().await.map_err(unusable)? {
            roster.stored.push((name, connect(settings)?));
        }
        for (provider, settings) in options.other_models {
            let mut model = connect(settings).with_context(|| {
                format!("The provider {}", provider.clone().unwrap_or_default())
            })?;
            model.id = provider.map_or(model.id.clone(), |provider| {
                format!("{provider}/{}", model.name())
            });
            roster.configured.push(model);
        }
        for model in roster
            .stored
            .iter_mut()
            .map(|(_, model)| model)
            .chain(&mut roster.chosen)
        {
            give_id(model, &roster.configured, &store)
                .await
                .map_err(unusable)?;
        }
        let outfit = Outfit::new(&options.data_dir, options.confinement)
            .await
            .map_err(unwritable)?;
        let info = HostInfo {
            sandbox: Some(outfit.sandbox.info()),
            permissions: options.permissions.or_usual().into(),
            amendments: options.amendments.max(Amendments::Ask).into(),
            grants: store.grants().await.map_err(unusable)?,
            name: gethostname::gethostname().to_string_lossy().into_owned(),
            demo: options.demo,
            providers: providers(),
            agents: options.agents.offers(),
            revision: protocol::REVISION,
            ..HostInfo::default()
        };
        let servers = ServerPlaces::new(&options.data_dir, &options.mcp).map_err(unwritable)?;
        let info = watch::Sender::new(info);
        let hub = Hub::new(
            outfit.sandbox.clone(),
            servers.variables(info.subscribe()),
            Arc::new(store.clone()),
        );
        let host = Arc::new(Self {
            key: PrivateKey(
                key.try_into()
                    .map_err(|_| unusable(StoreError::DamagedKey))?,
            ),
            devices: watch::Sender::new(store.devices().await.map_err(unusable)?),
            presence: Presence::default(),
            agents: options.agents,
            processes: Processes::default(),
            hub,
            servers,
            public_url: options.public_url,
            notifier: options.notifier,
            store,
            epoch,
            links: Links::default(),
            mailboxes: Mailboxes::default(),
            roster: watch::Sender::new(roster),
            info,
            summaries: broadcast::Sender::new(SUMMARY_BACKLOG),
            outfit,
            api_token: options.api_token.unwrap_or(stored_token),
            listing: Listing::default(),
            secrets: options.secrets,
            default_workspace: folder(&options.workspace)?,
        });
        host.open_workspace(&options.workspace).await?;
        host.change_roster(|_| {});
        host.start_servers(options.mcp).await?;
        host.repair_worktrees().await.map_err(unusable)?;
        host.recover().await.map_err(unusable)?;
        host.scrub().await;
        Ok(host)
    }

    /// What browsers ask a gateway for.
    pub fn id(&self) -> String {
        self.key.public().to_string()
    }

    pub fn key(&self) -> &PrivateKey {
        &self.key
    }

    /// Tells every device why the gateway cannot be reached, or with "" that it can. False if that is no news.
    pub fn report_gateway(&self, error: String) -> bool {
        self.info.send_if_modified(|info| {
            std::mem::replace(&mut info.gateway_error, error) != info.gateway_error
        })
    }

    pub fn api_token(&self) -> &str {
        &self.api_token
    }

    pub fn info(&self) -> HostInfo {
        self.info.borrow().clone()
    }

    /// What is always allowed in a workspace.
    pub(crate) fn grants(&self, workspace: &str) -> Vec<Grant> {
        let info = self.info.borrow();
        info.grants
            .iter()
            .find(|held| held.workspace == workspace)
            .map(|held| held.grants.clone())
            .unwrap_or_default()
    }

    /// Every key and token that it knows.
    pub(crate) async fn secrets(&self) -> Result<Vec<String>, Refusal> {
        let mut secrets = self.secrets_in_memory();
        for (_, json) in self.store.settings("oauth/".to_owned()).await? {
            let tokens = &serde_json::from_slice::<serde_json::Value>(&json).unwrap_or_default()["token_response"];
            secrets.extend(
                ["access_token", "refresh_token"]
                    .into_iter()
                    .filter_map(|name| Some(tokens[name].as_str()?.to_owned())),
            );
        }
        Ok(secrets)
    }

    pub(crate) fn secrets_in_memory(&self) -> Vec<String> {
        [
            self.secrets.clone(),
            self.model_keys(),
            self.hub.secrets(),
            vec![self.api_token.clone()],
        ]
        .concat()
    }

    pub(crate) async fn scrub(&self) {
        if let Err(error) = self.store.scrub().await {
            tracing::error!(
                "Traces of a deleted session are in the database until the next start: {error}."
            );
        }
    }

    /// Tells every device whether the last write worked.
    pub(crate) fn report_storage(&self, error: String) {
        self.info.send_if_modified(|info| {
            std::mem::replace(&mut info.storage_error, error) != info.storage_error
        });
    }
}

/// Copies the database to a new file. It needs no host, and does not hold up one that runs.
pub async fn back_up(data_dir: &Path, target: &Path) -> anyhow::Result<()> {
    let path = data_dir.join(DATABASE);
    let store = Store::open_read_only(&path)
        .with_context(|| format!("{} cannot be read", path.display()))?;
    store
        .back_up(target.to_owned())
        .await
        .map_err(|error| anyhow!("{} cannot be written: {error}", target.display()))
}

/// Reads the whole database, if there is one. It needs no host.
pub async fn verify_database(data_dir: &Path) -> anyhow::Result<()> {
    let path = data_dir.join(DATABASE);
    let verified = async { Store::open_read_only(&path)?.verify().await };
    if path.exists() {
        verified.await.map_err(|error| error.at(&path))
    } else {
        Ok(())
    }
}

/// The model that was connected in the app. It needs no host.
pub async fn stored_model(data_dir: &Path) -> anyhow::Result<Option<ModelSettings>> {
    let path = data_dir.join(DATABASE);
    Ok(if path.exists() {
        Store::open_read_only(&path)
            .map_err(|error| error.at(&path))?
            .models()
            .await?
            .into_iter()
            .next()
            .map(|(_, settings)| settings)
    } else {
        None
    })
}
