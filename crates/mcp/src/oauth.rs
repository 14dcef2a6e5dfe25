//! Signs in to a server over OAuth. The browser may be far from the host, so the redirect goes to
//! the app, which hands it on through its sealed channel.

use std::sync::Arc;

use async_trait::async_trait;
use i18n::Message;
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession,
    ClientCredentialsConfig, CredentialStore, OAuthClientConfig, OAuthState, StoredCredentials,
    WWWAuthenticateParams,
};

use crate::definition::OAuth;
use crate::error::HubError;

/// Where the servers' tokens are kept. An error is what to tell the user.
#[async_trait]
pub trait TokenStore: Send + Sync {
    /// Returns what was last saved under the key.
    async fn load(&self, key: &str) -> Result<Option<Vec<u8>>, Message>;

    /// Saves a value under the key, or deletes the key if there is no value.
    async fn save(&self, key: &str, value: Option<Vec<u8>>) -> Result<(), Message>;
}

/// One server's tokens. They are kept under its URL, so they are never sent to another server that
/// takes over its name.
#[derive(Clone)]
pub(crate) struct Account {
    tokens: Arc<dyn TokenStore>,
    pub url: String,
    pub settings: OAuth,
}

#[async_trait]
impl CredentialStore for Account {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let stored = self.tokens.load(&self.url).await.map_err(store_error)?;
        Ok(stored.and_then(|json| serde_json::from_slice(&json).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let json = serde_json::to_vec(&credentials).ok();
        self.tokens.save(&self.url, json).await.map_err(store_error)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.tokens.save(&self.url, None).await.map_err(store_error)
    }
}

impl Account {
    pub fn new(tokens: &Arc<dyn TokenStore>, url: &str, settings: &OAuth) -> Self {
        Self {
            tokens: tokens.clone(),
            url: url.to_owned(),
            settings: settings.clone(),
        }
    }

    /// Returns what supplies the tokens and refreshes them, or `None` if there are no tokens.
    pub async fn signed_in(&self) -> Result<Option<AuthorizationManager>, AuthError> {
        let client = self
            .settings
            .client_id
            .clone()
            .zip(self.settings.client_secret.clone());
        if self.settings.client_credentials
            && let Some((id, secret)) = client
        {
            return self.sign_in_as_client(id, secret).await;
        }

        if self.load().await?.is_none() {
            return Ok(None);
        }
        let mut manager = self.manager().await?;
        let has_tokens = manager.initialize_from_store().await?;
        if !has_tokens {
            return Ok(None);
        }

        if let Some((id, secret)) = client {
            let config = OAuthClientConfig::new(id, &self.url).with_client_secret(secret);
            manager.configure_client(config)?;
        }
        Ok(Some(manager))
    }

    /// Begins a user's sign-in. `challenge` is the server's `WWW-Authenticate` header, if it has
    /// sent one, and `redirect` is where the browser is to come back to.
    pub async fn begin_sign_in(
        &self,
        challenge: &str,
        redirect: String,
    ) -> Result<AuthorizationSession, HubError> {
        let mut manager = self.manager().await?;
        let header = if challenge.is_empty() {
            None
        } else {
            Some(challenge)
        };
        let resolved = manager.resolve_metadata_from_challenge(header).await?;
        manager.set_metadata(resolved.metadata);

        let mut request = AuthorizationRequest::new(redirect).with_client_name("Countersign");
        request.client_id = self.settings.client_id.clone();
        request.client_secret = self.settings.client_secret.clone();
        request.client_metadata_url = self.settings.client_metadata_url.clone();
        request.scopes = self.scopes_to_request(challenge).await?;

        let session = AuthorizationSession::new(manager, request.with_initial_scope_selection())
            .await
            .map_err(|(_manager, error)| error)?;
        if !matches!(parse_url(&session.auth_url)?.scheme(), "http" | "https") {
            return Err(HubError::SignInPageNotWeb);
        }
        Ok(session)
    }

    /// Returns the configured scopes. If the server wants more, those are asked for on top of the
    /// ones that were granted.
    async fn scopes_to_request(&self, challenge: &str) -> Result<Vec<String>, HubError> {
        let mut scopes = self.settings.scopes.clone();
        let wanted = WWWAuthenticateParams::parse(challenge, &parse_url(&self.url)?);
        let stored = self.load().await?;

        if wanted.is_insufficient_scope()
            && let Some(more) = &wanted.scope
            && let Some(stored) = stored
        {
            scopes.extend(more.split_whitespace().map(str::to_owned));
            scopes.extend(stored.granted_scopes);
            scopes.sort();
            scopes.dedup();
        }
        Ok(scopes)
    }

    /// Gets a token with the client's own secret. No user takes part, and nothing is stored.
    async fn sign_in_as_client(
        &self,
        client_id: String,
        client_secret: String,
    ) -> Result<Option<AuthorizationManager>, AuthError> {
        let mut state = OAuthState::Unauthorized(AuthorizationManager::new(&self.url).await?);
        let config = ClientCredentialsConfig::ClientSecret {
            client_id,
            client_secret,
            scopes: self.settings.scopes.clone(),
            resource: Some(self.url.clone()),
        };
        state.authenticate_client_credentials(config).await?;
        Ok(state.into_authorization_manager())
    }

    async fn manager(&self) -> Result<AuthorizationManager, AuthError> {
        let mut manager = AuthorizationManager::new_allowing_private_addresses(&self.url).await?;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }
}

fn parse_url(url: &str) -> Result<Url, HubError> {
    Url::parse(url).map_err(|error| HubError::BadUrl(Message::from_error(&error)))
}

fn store_error(cause: Message) -> AuthError {
    AuthError::CredentialStoreError(cause.to_string())
}
