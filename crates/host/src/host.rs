//! What all of a host's sessions and connections share: the store, the model and the workspaces.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use channel::{PrivateKey, random_id};
use models::{Model, PRESETS};
use protocol::{CreateSession, Grant, HostInfo, ModelSettings, Permissions, Provider, Reason, Refusal, SessionSummary};
use tokio::sync::{broadcast, watch};

use crate::demo;
use crate::devices::{Links, Presence};
use crate::notify::Notifier;
use crate::outfit::{Confinement, Outfit};
use crate::sessions::Mailboxes;
use crate::store::{Paired, Store};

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
    /// Used if there is no other.
    pub fallback_model: Option<ModelSettings>,
    /// One is made up and kept, if absent.
    pub api_token: Option<String>,
    /// Of a new session, unless it says otherwise.
    pub permissions: Permissions,
    pub confinement: Confinement,
    /// Where other machines open the app, with no slash at the end.
    pub public_url: Option<String>,
    pub notifier: Notifier,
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
    pub(crate) model: watch::Sender<Option<Model>>,
    pub(crate) info: watch::Sender<HostInfo>,
    pub(crate) summaries: broadcast::Sender<SessionSummary>,
    pub(crate) outfit: Outfit,
    api_token: String,
    default_workspace: String,
}

impl Host {
    /// Work that the last process left unfinished is paused before this returns.
    pub async fn open(options: Options) -> anyhow::Result<Arc<Self>> {
        let path = options.data_dir.join(DATABASE);
        let unusable = || format!("The database {} cannot be used", path.display());
        let store = Store::open(&path).with_context(unusable)?;
        let key = store.setting_or("host_key", PrivateKey::generate().0.to_vec()).await.with_context(unusable)?;
        let random_text = async |name: &'static str| {
            anyhow::Ok(String::from_utf8(store.setting_or(name, random_id().into()).await?)?)
        };
        let (epoch, stored_token) = (random_text("epoch").await?, random_text("api_token").await?);
        let settings = options.chosen_model.or(store.model().await?).or(options.fallback_model);
        let model = settings.map(Model::new).transpose().map_err(anyhow::Error::msg)?;
        let outfit = Outfit::new(&options.data_dir, options.confinement).await.with_context(unusable)?;
        let info = HostInfo {
            sandbox: Some(outfit.sandbox.info()),
            permissions: options.permissions.or_usual().into(),
            grants: store.grants().await?,
            name: gethostname::gethostname().to_string_lossy().into_owned(),
            model: model.as_ref().map(|model| model.name().to_owned()).unwrap_or_default(),
            demo: options.demo,
            providers: providers(),
            revision: protocol::REVISION,
            ..HostInfo::default()
        };
        let host = Arc::new(Self {
            key: PrivateKey(key.try_into().map_err(|_| anyhow!("the host's key is damaged")).with_context(unusable)?),
            devices: watch::Sender::new(store.devices().await?),
            presence: Presence::default(),
            public_url: options.public_url,
            notifier: options.notifier,
            store,
            epoch,
            links: Links::default(),
            mailboxes: Mailboxes::default(),
            model: watch::Sender::new(model),
            info: watch::Sender::new(info),
            summaries: broadcast::Sender::new(SUMMARY_BACKLOG),
            outfit,
            api_token: options.api_token.unwrap_or(stored_token),
            default_workspace: folder(&options.workspace)?,
        });
        host.open_workspace(&options.workspace).await?;
        host.recover().await?;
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
        self.info.send_if_modified(|info| std::mem::replace(&mut info.gateway_error, error) != info.gateway_error)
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
        info.grants.iter().find(|held| held.workspace == workspace).map(|held| held.grants.clone()).unwrap_or_default()
    }

    /// Puts a folder first among those that the app offers, and gives its full path.
    pub(crate) async fn open_workspace(&self, path: &Path) -> Result<String, Refusal> {
        let path = folder(path)?;
        let mut workspaces = self.store.open_workspace(path.clone()).await?;
        workspaces.retain(|path| Path::new(path).is_dir());
        self.info.send_modify(|info| info.workspaces = workspaces);
        Ok(path)
    }

    /// Settles where a new session works. A device can choose only among the folders that were opened on this machine.
    pub(crate) fn place(&self, create: &mut CreateSession) -> Result<(), Refusal> {
        create.demo |= self.info.borrow().demo;
        if create.permissions() == Permissions::Unspecified {
            create.permissions = self.info.borrow().permissions;
        }
        if create.demo {
            create.workspace = demo::create_sample()?;
        } else if create.workspace.is_empty() {
            create.workspace.clone_from(&self.default_workspace);
        } else if !self.info.borrow().workspaces.contains(&create.workspace) {
            return Err(Refusal::new(
                Reason::NotFound,
                "That folder is not a workspace. Run `countersign` in it first.",
            ));
        }
        Ok(())
    }

    /// Keeps the settings only if the model answers.
    pub(crate) async fn connect_model(&self, settings: ModelSettings) -> Result<(), Refusal> {
        let model = Model::new(settings.clone()).map_err(|error| Refusal::new(Reason::Model, error))?;
        model.check().await.map_err(|error| Refusal::new(Reason::Model, error))?;
        self.store.set_model(&settings).await?;
        self.model.send_replace(Some(model));
        self.info.send_modify(|info| info.model = settings.model);
        Ok(())
    }

    /// Tells every device whether the last write worked.
    pub(crate) fn report_storage(&self, error: String) {
        self.info.send_if_modified(|info| std::mem::replace(&mut info.storage_error, error) != info.storage_error);
    }
}

/// The model that was connected in the app. It needs no host, and an error says what is wrong with the database.
pub async fn stored_model(data_dir: &Path) -> anyhow::Result<Option<ModelSettings>> {
    let path = data_dir.join(DATABASE);
    Ok(if path.exists() { Store::open_read_only(&path)?.model().await? } else { None })
}

fn providers() -> Vec<Provider> {
    let providers = PRESETS.iter().map(|preset| Provider {
        name: preset.name.to_owned(),
        api: preset.api.into(),
        base_url: preset.base_url.to_owned(),
        model: preset.model.to_owned(),
    });
    providers.collect()
}

fn folder(path: &Path) -> Result<String, Refusal> {
    let refuse =
        |cause: &str| Refusal::new(Reason::Invalid, format!("{} cannot be a workspace: {cause}.", path.display()));
    let full = path.canonicalize().map_err(|error| refuse(&error.to_string()))?;
    if !full.is_dir() {
        return Err(refuse("it is not a folder"));
    }
    full.into_os_string().into_string().map_err(|_| refuse("its name is not UTF-8"))
}
