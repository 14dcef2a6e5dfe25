//! One connection to a server, over either transport and in either revision of the protocol.

use std::collections::HashMap;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
    RunningService,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::{AuthClient, AuthError};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, StreamableHttpClientTransportConfig,
};
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{ClientHandler, Peer, RoleClient};
use sandbox::Tethered;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use wording::say;

use crate::config::Transport;
use crate::server::Server;

const MESSAGE_BYTES: usize = 16 << 20;
const LAST_WORDS: Duration = Duration::from_millis(500);

/// Dropping it ends the connection, and a server that we started.
pub(crate) struct Connection {
    pub service: RunningService<RoleClient, Listener>,
    pub process: Option<Process>,
}

pub(crate) struct Process {
    tethered: Tethered,
    last_line: JoinHandle<String>,
}

pub(crate) struct Listener(Arc<Notify>);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            Default::default(),
            Implementation::new("countersign", env!("CARGO_PKG_VERSION")),
        )
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

impl Server {
    /// `changed` is told when the list of tools does.
    pub async fn connect(&self, changed: &Arc<Notify>) -> Result<Connection> {
        let probing = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        match self.open(changed, probing).await {
            // Some old servers exit, or answer nonsense, when anything comes before `initialize`.
            Err(error) if challenge(error.as_ref()).is_none() => {
                self.open(changed, ClientLifecycleMode::Initialize).await
            }
            outcome => outcome,
        }
    }

    async fn open(&self, changed: &Arc<Notify>, mode: ClientLifecycleMode) -> Result<Connection> {
        let listener = Listener(changed.clone());
        let (url, headers) = match &self.definition.transport {
            Transport::Http { url, headers, .. } => (url, headers),
            Transport::Stdio {
                command,
                variables,
                folder,
            } => {
                let own = variables
                    .iter()
                    .map(|(name, value)| (name.clone(), value.into()));
                let started = self.sandbox.tether(
                    command,
                    folder,
                    &[(self.variables)(), own.collect()].concat(),
                );
                let (tethered, input, output, errors) = started
                    .with_context(|| format!("It cannot be started in {}", folder.display()))?;
                let process = Process {
                    tethered,
                    last_line: tokio::spawn(self.log.clone().drain(errors)),
                };
                let transport =
                    AsyncRwTransport::new_client(output, input).with_max_line_length(MESSAGE_BYTES);
                return match shake_hands(listener, transport, mode).await {
                    Ok(service) => Ok(Connection {
                        service,
                        process: Some(process),
                    }),
                    Err(error) => Err(process.ending().await.map_or(error, anyhow::Error::msg)),
                };
            }
        };
        let header = |(name, value): &(String, String)| {
            anyhow::Ok((HeaderName::try_from(name)?, HeaderValue::try_from(value)?))
        };
        let headers: HashMap<HeaderName, HeaderValue> = headers
            .iter()
            .map(header)
            .collect::<Result<_>>()
            .context("A header is not valid")?;
        let config =
            StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        let config = config
            .max_sse_event_size(MESSAGE_BYTES)
            .max_json_response_size(MESSAGE_BYTES);
        // A redirect could carry the headers to another site.
        let client = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(15))
            .redirect(reqwest::redirect::Policy::none());
        let is_local = reqwest::Url::parse(url)
            .is_ok_and(|url| url.host_str().is_some_and(protocol::is_loopback));
        // A proxy could not reach it, and would be given its headers.
        let client = if is_local { client.no_proxy() } else { client };
        let client = if url.starts_with("http:") {
            client.tls_certs_only([])
        } else {
            client
        }
        .build()?;
        let service = match self
            .account()
            .context("It has no account")?
            .signed_in()
            .await?
        {
            Some(manager) => {
                shake_hands(
                    listener,
                    StreamableHttpClientTransport::with_client(
                        AuthClient::new(client, manager),
                        config,
                    ),
                    mode,
                )
                .await
            }
            None => {
                shake_hands(
                    listener,
                    StreamableHttpClientTransport::with_client(client, config),
                    mode,
                )
                .await
            }
        };
        Ok(Connection {
            service: service?,
            process: None,
        })
    }
}

impl Process {
    /// How it exited, if it has.
    pub async fn ending(mut self) -> Option<String> {
        let status = timeout(LAST_WORDS, self.tethered.child.wait())
            .await
            .ok()?
            .ok()?;
        let last_line = timeout(LAST_WORDS, self.last_line)
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default();
        Some(
            say!("It ended ({status}). {last_line}")
                .trim_end()
                .to_owned(),
        )
    }
}

async fn shake_hands<E: Error + Send + Sync + 'static, A>(
    listener: Listener,
    transport: impl IntoTransport<RoleClient, E, A>,
    mode: ClientLifecycleMode,
) -> Result<RunningService<RoleClient, Listener>> {
    Ok(listener.serve_with_lifecycle(transport, mode).await?)
}

/// A server of the new revision tells only those who listen. Never returns.
pub(crate) async fn listen_for_changes(peer: &Peer<RoleClient>, changed: &Notify) {
    if peer
        .peer_info()
        .is_some_and(|info| info.protocol_version >= ProtocolVersion::NO_INITIALIZE)
    {
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = Some(true);
        if let Ok(mut news) = peer.listen(filter).await {
            // The list may have changed before the server heard us.
            changed.notify_one();
            while let Ok(Some(_)) = news.next().await {
                changed.notify_one();
            }
        }
    }
    std::future::pending().await
}

/// What the server asks for, if the error means that the user has to sign in.
pub(crate) fn challenge(error: &(dyn Error + 'static)) -> Option<String> {
    std::iter::successors(Some(error), |error| (*error).source()).find_map(|error| {
        if let Some(error) = error.downcast_ref::<ClientInitializeError>() {
            return error
                .auth_challenge()
                .or(error.is_authorization_required().then_some(""))
                .map(str::to_owned);
        }
        let absent = error
            .downcast_ref::<AuthRequiredError>()
            .map(|error| error.www_authenticate_header.clone());
        let narrow = error
            .downcast_ref::<InsufficientScopeError>()
            .map(|error| error.www_authenticate_header.clone());
        absent.or(narrow).or(
            matches!(error.downcast_ref(), Some(AuthError::AuthorizationRequired))
                .then(String::new),
        )
    })
}
