//! Signing in to a server over OAuth. The browser may be far from the host, so the redirect goes to the app, which
//! hands it on through its sealed channel.

use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession,
    ClientCredentialsConfig, CredentialStore, OAuthClientConfig, OAuthState, StoredCredentials,
    WWWAuthenticateParams,
};
use wording::phrase;

use crate::config::OAuth;

/// Where tokens are kept.
#[async_trait]
pub trait Vault: Send + Sync {
    async fn load(&self, key: &str) -> Result<Option<Vec<u8>>>;
    async fn save(&self, key: &str, value: Option<Vec<u8>>) -> Result<()>;
}

/// One server's tokens. They go by its URL, so they are never sent to another that takes over its name.
#[derive(Clone)]
pub(crate) struct Account {
    pub vault: Arc<dyn Vault>,
    pub url: String,
    pub settings: OAuth,
}

#[async_trait]
impl CredentialStore for Account {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self
            .vault
            .load(&self.url)
            .await
            .map_err(failed)?
            .and_then(|json| serde_json::from_slice(&json).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.vault
            .save(&self.url, serde_json::to_vec(&credentials).ok())
            .await
            .map_err(failed)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.vault.save(&self.url, None).await.map_err(failed)
    }
}

impl Account {
    /// `None` if there are no tokens. It refreshes them by itself.
    pub async fn signed_in(&self) -> Result<Option<AuthorizationManager>> {
        let OAuth {
            client_id,
            client_secret,
            scopes,
            client_credentials,
            ..
        } = self.settings.clone();
        let client = client_id.zip(client_secret);
        if let Some((client_id, client_secret)) = client.clone().filter(|_| client_credentials) {
            let mut state = OAuthState::Unauthorized(AuthorizationManager::new(&self.url).await?);
            let config = ClientCredentialsConfig::ClientSecret {
                client_id,
                client_secret,
                scopes,
                resource: Some(self.url.clone()),
            };
            state.authenticate_client_credentials(config).await?;
            return Ok(state.into_authorization_manager());
        }
        if self.load().await?.is_none() {
            return Ok(None);
        }
        let mut manager = self.manager().await?;
        let has_tokens = manager.initialize_from_store().await?;
        if let Some((id, secret)) = client.filter(|_| has_tokens) {
            manager.configure_client(
                OAuthClientConfig::new(id, &self.url).with_client_secret(secret),
            )?;
        }
        Ok(has_tokens.then_some(manager))
    }

    /// `challenge` is the server's `WWW-Authenticate` header.
    pub async fn begin(&self, challenge: &str, redirect: String) -> Result<AuthorizationSession> {
        let (mut manager, mut request) = (
            self.manager().await?,
            AuthorizationRequest::new(redirect).with_client_name("Countersign"),
        );
        let metadata = manager
            .resolve_metadata_from_challenge(
                Some(challenge).filter(|challenge| !challenge.is_empty()),
            )
            .await?
            .metadata;
        manager.set_metadata(metadata);
        OAuth {
            client_id: request.client_id,
            client_secret: request.client_secret,
            client_metadata_url: request.client_metadata_url,
            scopes: request.scopes,
            ..
        } = self.settings.clone();
        // More scope is asked for on top of what was granted.
        let wish = WWWAuthenticateParams::parse(challenge, &self.url.parse()?);
        if let (true, Some(scope), Some(stored)) = (
            wish.is_insufficient_scope(),
            &wish.scope,
            self.load().await?,
        ) {
            request.scopes.extend(
                scope
                    .split_whitespace()
                    .map(str::to_owned)
                    .chain(stored.granted_scopes),
            );
            request.scopes.sort();
            request.scopes.dedup();
        }
        let session = AuthorizationSession::new(manager, request.with_initial_scope_selection())
            .await
            .map_err(|(_, error)| error)?;
        ensure!(
            matches!(Url::parse(&session.auth_url)?.scheme(), "http" | "https"),
            phrase!("Its sign-in page is not a web page.")
        );
        Ok(session)
    }

    async fn manager(&self) -> Result<AuthorizationManager> {
        let mut manager = AuthorizationManager::new_allowing_private_addresses(&self.url).await?;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }
}

fn failed(error: anyhow::Error) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}
