//! The client that the official conformance suite runs. It plays the user and their browser; all else is the product's.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use countersign_mcp::{Hub, Origin, Vault, parse};
use protocol::{Call, McpState};
use serde_json::{Value, json};
use tokio::sync::Mutex;

/// A user who is sent to sign in a third time gives up.
const SIGN_INS: usize = 2;

#[derive(Default)]
struct Memory(Mutex<HashMap<String, Option<Vec<u8>>>>);

#[async_trait]
impl Vault for Memory {
    async fn load(&self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.0.lock().await.get(key).cloned().flatten())
    }

    async fn save(&self, key: &str, value: Option<Vec<u8>>) -> Result<()> {
        self.0.lock().await.insert(key.to_owned(), value);
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let given: Value =
        serde_json::from_str(&std::env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".to_owned()))?;
    let oauth = json!({
        "clientId": given["client_id"],
        "clientSecret": given["client_secret"],
        "clientMetadataUrl": "https://conformance-test.local/client-metadata.json",
        "clientCredentials": std::env::var("MCP_CONFORMANCE_SCENARIO")?.contains("client-credentials"),
    });
    let file =
        json!({"mcpServers": {"suite": {"url": std::env::args().next_back(), "oauth": oauth}}})
            .to_string();
    let definition = parse(&file, "/".as_ref(), &|_| None)
        .map_err(|error| anyhow!(error))?
        .servers
        .remove("suite");
    let hub = Hub::new(
        Arc::default(),
        Arc::new(Vec::new),
        Arc::new(Memory::default()),
    );
    hub.add("suite", definition.context("no server")?, Origin::File)?;

    let browser = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    for attempt in 0..=SIGN_INS {
        hub.settled("suite").await;
        for tool in hub.catalog().definitions() {
            let call = Call {
                name: tool.name.clone(),
                arguments: json!({"a": 2, "b": 3}).to_string(),
                ..Call::default()
            };
            println!("{:?}", hub.call(&call, &hub.fingerprint("suite")).await);
        }
        if attempt == SIGN_INS || hub.servers.borrow()[0].state() != McpState::NeedsSignIn {
            break;
        }
        let page = browser
            .get(
                hub.begin_sign_in("suite", "http://localhost:3000/signed-in".to_owned())
                    .await?,
            )
            .send()
            .await?;
        hub.finish_sign_in(
            page.headers()
                .get("location")
                .context("no redirect")?
                .to_str()?,
        )
        .await?;
    }
    println!("{}", hub.log("suite")?);
    Ok(())
}
