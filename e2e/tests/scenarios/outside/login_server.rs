//! Stands in for the login servers of Claude Code and Codex, and guards the scripted model.
//!
//! A refresh token is good for one use, and a second use ends the login for good. Claude Code
//! cannot be given another server, so this one is reached as the user's proxy. It answers for the
//! real servers' names itself, with a certificate that the agents are told to trust.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::serve::Listener;
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{ServerConfig, crypto};
use tokio_rustls::server::TlsStream;

use super::real::is_work;

const NAMES: [&str; 4] = [
    "api.anthropic.com",
    "auth.openai.com",
    "chatgpt.com",
    "platform.claude.com",
];

/// The server is this slow to refresh, so that two agents which try together do overlap.
const LATENCY: Duration = Duration::from_secs(2);

/// A time in the year 2100, in seconds.
const FAR_AHEAD: u64 = 4_102_444_800;

#[derive(Clone)]
pub(super) struct LoginServer {
    /// Where agents find the model, which takes only the live access token.
    pub model_url: String,
    /// The value for `HTTPS_PROXY`.
    pub proxy_url: String,
    /// The certificate to trust, in PEM.
    pub authority: String,
    scripted_url: String,
    login: Arc<Mutex<Login>>,
}

/// The state of the user's login.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Login {
    /// How often it has been refreshed.
    pub generation: u64,
    pub is_access_valid: bool,
    /// Whether a used refresh token has been sent.
    pub is_revoked: bool,
}

impl LoginServer {
    /// Starts with a login of generation 0, whose access token has expired.
    pub async fn start(scripted_url: &str) -> Self {
        let model = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (authority, acceptor) = certify();
        let server = Self {
            model_url: format!("http://{}", model.local_addr().unwrap()),
            proxy_url: format!("http://{}", proxy.local_addr().unwrap()),
            authority,
            scripted_url: scripted_url.to_owned(),
            login: Arc::default(),
        };

        let for_model = Router::new()
            .route("/responses", post(ask_model))
            .route("/v1/messages", post(ask_model))
            .layer(DefaultBodyLimit::disable())
            .with_state(server.clone());
        let for_logins = Router::new()
            .route("/oauth/token", post(refresh))
            .route("/v1/oauth/token", post(refresh))
            .with_state(server.clone());
        tokio::spawn(axum::serve(model, for_model).into_future());
        tokio::spawn(axum::serve(Tunnels::start(proxy, acceptor), for_logins).into_future());
        server
    }

    pub fn login(&self) -> MutexGuard<'_, Login> {
        self.login.lock().unwrap()
    }
}

/// Returns the access token of a generation. It is a JSON Web Token, since Codex reads its own.
pub(super) fn access_token(generation: u64) -> String {
    let claims = json!({
        "sub": "ada",
        "email": "ada@example.test",
        "jti": generation.to_string(),
        "exp": if generation == 0 { 1 } else { FAR_AHEAD },
        "https://api.openai.com/auth": {
            "chatgpt_account_id": "account",
            "chatgpt_user_id": "ada",
            "chatgpt_plan_type": "pro",
        },
    });
    format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(claims.to_string()))
}

pub(super) fn refresh_token(generation: u64) -> String {
    format!("stand-in-refresh-token-{generation}-of-ada")
}

async fn refresh(State(server): State<LoginServer>, Json(request): Json<Value>) -> Response {
    let generation = {
        let mut login = server.login();
        login.is_revoked |= request["refresh_token"] != refresh_token(login.generation);
        if login.is_revoked {
            let body = Json(json!({"error": "invalid_grant"}));
            return (StatusCode::BAD_REQUEST, body).into_response();
        }
        login.generation += 1;
        login.is_access_valid = true;
        login.generation
    };

    tokio::time::sleep(LATENCY).await;
    let tokens = json!({
        "access_token": access_token(generation),
        "id_token": access_token(generation),
        "refresh_token": refresh_token(generation),
        "expires_in": 28_800,
        "scope": "user:inference user:profile",
    });
    Json(tokens).into_response()
}

async fn ask_model(
    State(server): State<LoginServer>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let login = server.login().clone();
    let expected = format!("Bearer {}", access_token(login.generation));
    let is_live = headers
        .get("authorization")
        .is_some_and(|it| *it == expected);
    let is_allowed = is_live && login.is_access_valid && !login.is_revoked;
    // A request for a title runs beside the turn, and refusing it would bring a second refresh.
    if !is_allowed && is_work(&body) {
        let error = json!({"type": "authentication_error", "message": "The token has expired."});
        let body = Json(json!({"type": "error", "error": error}));
        return (StatusCode::UNAUTHORIZED, body).into_response();
    }

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let request = client.post(format!("{}{uri}", server.scripted_url));
    let reply = request.json(&body).send().await.unwrap();
    let headers = [("content-type", "text/event-stream")];
    (headers, Body::from_stream(reply.bytes_stream())).into_response()
}

/// Returns an authority's certificate, and a TLS server that it vouches for.
fn certify() -> (String, TlsAcceptor) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let name = &mut authority.distinguished_name;
    name.push(DnType::CommonName, "The test's authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();

    let key = KeyPair::generate().unwrap();
    let names = CertificateParams::new(NAMES.map(str::to_owned)).unwrap();
    let certificate = names.signed_by(&key, &authority).unwrap();
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    let config = ServerConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], key.into())
        .unwrap();
    (authority.pem(), Arc::new(config).into())
}

/// The connections that clients have opened through the proxy, whatever name they asked for.
struct Tunnels {
    address: SocketAddr,
    opened: mpsc::UnboundedReceiver<TlsStream<TcpStream>>,
}

impl Tunnels {
    fn start(proxy: TcpListener, acceptor: TlsAcceptor) -> Self {
        let address = proxy.local_addr().unwrap();
        let (sender, opened) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Ok((client, _)) = proxy.accept().await {
                let (acceptor, sender) = (acceptor.clone(), sender.clone());
                tokio::spawn(async move {
                    if let Ok(tunnel) = open_tunnel(client, acceptor).await {
                        let _ = sender.send(tunnel);
                    }
                });
            }
        });
        Self { address, opened }
    }
}

impl Listener for Tunnels {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        (self.opened.recv().await.unwrap(), self.address)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.address)
    }
}

async fn open_tunnel(
    mut client: TcpStream,
    acceptor: TlsAcceptor,
) -> io::Result<TlsStream<TcpStream>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(client.read_u8().await?);
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    acceptor.accept(client).await
}
