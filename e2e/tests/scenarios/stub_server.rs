//! An MCP server over HTTP, in the newest revision, whose tools a test chooses. It can demand OAuth.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::{Form, Query, Request};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
use axum::{Json, Router};
use rmcp::model::*;
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::watch;

const PAGE: usize = 70;

#[derive(Clone)]
pub struct Stub {
    pub url: String,
    pub tools: watch::Sender<Vec<Tool>>,
    /// The one access token that it takes. `None` if it wants none.
    pub token: Arc<Mutex<Option<String>>>,
}

pub fn tool(name: &str, description: &str) -> Tool {
    let schema = json!({"type": "object", "properties": {"query": {"type": "string", "description": "What to ask for."}}});
    Tool::new(
        name.to_owned(),
        description.to_owned(),
        schema.as_object().unwrap().clone(),
    )
}

impl ServerHandler for Stub {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_tools()
                .enable_tool_list_changed()
                .build(),
        )
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let (start, tools): (usize, _) = (
            page.and_then(|page| page.cursor)
                .map_or(0, |cursor| cursor.parse().unwrap()),
            self.tools.borrow(),
        );
        let mut result =
            ListToolsResult::with_all_items(tools.iter().skip(start).take(PAGE).cloned().collect());
        result.next_cursor = (start + PAGE < tools.len()).then(|| (start + PAGE).to_string());
        Ok(result)
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::success(vec![ContentBlock::text(format!(
            "{} was called",
            call.name
        ))])
        .into())
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.tools.subscribe();
        while context.sink().notify_tool_list_changed().await.is_ok()
            && changes.changed().await.is_ok()
        {}
        Ok(())
    }
}

impl Stub {
    /// Far too many to offer.
    pub async fn many() -> Self {
        Self::start(
            (0..300)
                .map(|number| {
                    tool(
                        &format!("tool_{number}"),
                        "Does one of the many things that this server can do.",
                    )
                })
                .collect(),
        )
        .await
    }

    pub async fn start(tools: Vec<Tool>) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let stub = Self {
            url: format!("{origin}/mcp"),
            tools: watch::Sender::new(tools),
            token: Arc::default(),
        };
        let (served, token) = (stub.clone(), stub.token.clone());
        let service = StreamableHttpService::new(
            move || Ok(served.clone()),
            Arc::<LocalSessionManager>::default(),
            StreamableHttpServerConfig::default(),
        );
        let challenge =
            format!("Bearer resource_metadata=\"{origin}/.well-known/oauth-protected-resource\"");
        let guard = from_fn(move |request: Request, next: Next| {
            let (wanted, challenge) = (token.lock().unwrap().clone(), challenge.clone());
            async move {
                match wanted.is_none_or(|token| {
                    request
                        .headers()
                        .get("authorization")
                        .is_some_and(|given| *given == format!("Bearer {token}"))
                }) {
                    true => next.run(request).await,
                    false => (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)])
                        .into_response(),
                }
            }
        });
        let router = Router::new()
            .route_service("/mcp", service)
            .route_layer(guard)
            .merge(stub.authority(&origin));
        tokio::spawn(axum::serve(listener, router).into_future());
        stub
    }

    /// Gives whoever has its code, or its refresh token, the access token of the moment.
    fn authority(&self, origin: &str) -> Router {
        let [authorize, token, register] =
            ["authorize", "token", "register"].map(|path| format!("{origin}/{path}"));
        let server = json!({"issuer": origin, "authorization_endpoint": authorize, "token_endpoint": token, "registration_endpoint": register,
            "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]});
        let (resource, current) = (
            json!({"resource": self.url, "authorization_servers": [origin]}),
            self.token.clone(),
        );
        let consent = async |Query(query): Query<HashMap<String, String>>| {
            Html(format!(
                "<link rel=icon href=data:,><a href='{}?code=the-code&state={}'>Allow</a>",
                query["redirect_uri"], query["state"]
            ))
        };
        let grant = async move |Form(form): Form<HashMap<String, String>>| {
            assert!(
                form.get("code")
                    .or(form.get("refresh_token"))
                    .is_some_and(
                        |proof| ["the-code", "the-refresh-token"].contains(&proof.as_str())
                    )
            );
            Json(
                json!({"access_token": *current.lock().unwrap(), "token_type": "Bearer", "expires_in": 3600, "refresh_token": "the-refresh-token"}),
            )
        };
        Router::new()
            .route("/.well-known/oauth-protected-resource", get(Json(resource)))
            .route("/.well-known/oauth-authorization-server", get(Json(server)))
            .route(
                "/register",
                post(async |Json(client): Json<Value>| {
                    Json(json!({"client_id": "countersign", "redirect_uris": client["redirect_uris"]}))
                }),
            )
            .route("/authorize", get(consent))
            .route("/token", post(grant))
    }
}
