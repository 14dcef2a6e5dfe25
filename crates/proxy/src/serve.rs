//! Answers the requests of one listener's clients.

use std::convert::Infallible;
use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::header::{EXPECT, HOST, HeaderValue, PROXY_AUTHORIZATION, TRANSFER_ENCODING};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Version, client, server};
use hyper_util::rt::{TokioIo, TokioTimer};
use protocol::Contact;
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

use crate::accept::{Room, accept_all};
use crate::client::ClientWatch;
use crate::connect::{Stream, splice};
use crate::failure::{Body, Failure, UserProxyError, text_response};
use crate::headers;
use crate::limits::{
    HALF_CLOSED_TIMEOUT, HEAD_BYTES, HEAD_TIMEOUT, QUEUE_TIMEOUT, waiting_connections,
};
use crate::pac::{PAC_PATH, PAC_TYPE, pac_file};
use crate::route::Upstream;
use crate::target::Target;
use crate::user_proxy::{Purpose, Setting};
use crate::{Gate, Refused, Route};

/// A client that has only finished sending still gets what the gate admits within this time.
const HANG_UP_GRACE: Duration = Duration::from_millis(250);

/// Serves until the future is dropped, which closes every connection. With a password, requests
/// need Basic proxy authorization, under any user name.
pub async fn serve(
    listener: std::net::TcpListener,
    route: Route,
    password: Option<String>,
    gate: Arc<impl Gate>,
) {
    let proxy = Arc::new(Proxy {
        route,
        password,
        gate,
        waiting: Semaphore::new(waiting_connections()),
    });
    let handle = move |socket, room| serve_client(Arc::clone(&proxy), socket, room).boxed();
    if let Err(error) = accept_all(listener, handle).await {
        tracing::warn!(%error, "a command's proxy cannot listen");
    }
}

/// What the connections of one listener share.
struct Proxy<G> {
    route: Route,
    password: Option<String>,
    gate: Arc<G>,
    waiting: Semaphore,
}

/// One client's connection, while it speaks HTTP.
struct Connection<G> {
    proxy: Arc<Proxy<G>>,
    room: Room,
    local_address: SocketAddr,
    client: ClientWatch,
    exchanges: mpsc::UnboundedSender<Exchange>,
    tunnels: mpsc::UnboundedSender<Tunnel>,
}

/// The server's side of a plain HTTP request, which runs on while the response is streamed.
struct Exchange {
    domain: String,
    server: BoxFuture<'static, ()>,
}

/// A tunnel, which starts once hyper has sent the response and lets go of the client's socket.
struct Tunnel {
    domain: String,
    client: OnUpgrade,
    server: Box<dyn Stream>,
}

async fn serve_client<G: Gate>(proxy: Arc<Proxy<G>>, socket: TcpStream, room: Room) {
    let (Ok(local_address), Ok(client)) = (socket.local_addr(), ClientWatch::new(&socket)) else {
        return;
    };
    // hyper answers one request at a time, so each channel holds at most one item.
    let (exchanges, exchange_receiver) = mpsc::unbounded_channel();
    let (tunnels, mut tunnel_receiver) = mpsc::unbounded_channel();
    let connection = Arc::new(Connection {
        proxy: Arc::clone(&proxy),
        room,
        local_address,
        client,
        exchanges,
        tunnels,
    });

    tokio::select! {
        biased;
        () = connection.run_exchanges(exchange_receiver) => return,
        () = Arc::clone(&connection).speak_http(socket) => {}
    }

    let Ok(tunnel) = tunnel_receiver.try_recv() else {
        connection.client.drain().await;
        return;
    };
    drop(connection);
    if let Ok(client) = tunnel.client.await {
        tokio::select! {
            biased;
            () = proxy.gate.revoked(&tunnel.domain) => {}
            () = splice(TokioIo::new(client), tunnel.server) => {}
        }
    }
}

impl<G: Gate> Connection<G> {
    /// Answers requests until the connection ends or becomes a tunnel.
    async fn speak_http(self: Arc<Self>, socket: TcpStream) {
        let has_room = self.room == Room::Enough;
        let service = service_fn(move |request| Arc::clone(&self).answer(request).boxed());
        let http = server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(if has_room {
                HEAD_TIMEOUT
            } else {
                QUEUE_TIMEOUT
            })
            .keep_alive(has_room)
            .max_header_size(HEAD_BYTES)
            .max_buf_size(2 * HEAD_BYTES)
            .half_close(true)
            .preserve_header_case(true)
            .title_case_headers(true)
            .serve_connection(TokioIo::new(socket), service)
            .with_upgrades();
        // hyper has answered a malformed request itself, and any other error has no one to hear it.
        let _ = http.await;
    }

    /// Runs each exchange until it ends or the next begins. Returns if the connection is to be cut.
    async fn run_exchanges(&self, mut exchanges: mpsc::UnboundedReceiver<Exchange>) {
        let mut next = exchanges.recv().await;
        while let Some(Exchange { domain, server }) = next {
            next = tokio::select! {
                biased;
                newer = exchanges.recv() => newer,
                () = self.proxy.gate.revoked(&domain) => return,
                () = self.client.closed_for(HALF_CLOSED_TIMEOUT) => return,
                () = server => exchanges.recv().await,
            };
        }
    }

    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Infallible> {
        if is_for_pac_file(&request) {
            let file = pac_file(self.local_address, &self.proxy.gate.allowed_domains());
            return Ok(text_response(PAC_TYPE, file));
        }
        let target = match self.target_of(&request) {
            Ok(target) => target,
            Err(failure) => return Ok(failure.response()),
        };

        let result = if request.method() == Method::CONNECT {
            self.open_tunnel(request, &target).await
        } else {
            self.pass_on(request, &target).await
        };
        let failure = match result {
            Ok(response) => return Ok(response),
            Err(failure) => failure,
        };

        if failure.is_refusal() {
            let contact = Contact {
                is_refused: true,
                ..Contact::with_domain(target.domain, target.port)
            };
            self.proxy.gate.refused(contact, failure.to_string()).await;
        }
        Ok(failure.response())
    }

    fn target_of(&self, request: &Request<Incoming>) -> Result<Target, Failure> {
        if let Some(password) = &self.proxy.password
            && !headers::has_password(request.headers(), password)
        {
            return Err(Failure::NoPassword);
        }
        if request.method() == Method::CONNECT {
            return Target::of_tunnel(request.uri());
        }
        // The user's proxy would echo the request, with the credentials that we add.
        if request.method().as_str().eq_ignore_ascii_case("TRACE") {
            return Err(Failure::Trace);
        }
        Target::of_url(request.uri())
    }

    /// Connects to the server if every rule allows it, and tells the gate.
    async fn reach(&self, target: &Target, purpose: Purpose) -> Result<Upstream<'_>, Failure> {
        let Proxy { route, gate, .. } = &*self.proxy;
        if self.room == Room::Full {
            return Err(Failure::TooManyOpen(target.to_string()));
        }
        route.check_literal(target)?;

        tokio::select! {
            biased;
            verdict = gate.admit(&target.domain, target.port) => {
                verdict.map_err(|Refused(text)| Failure::NotAdmitted(text))?;
            }
            () = self.client.closed_for(HANG_UP_GRACE) => return Err(Failure::HungUp),
            () = self.count_as_waiting() => return Err(Failure::TooManyWaiting(target.to_string())),
        }

        let upstream = route.open(target, purpose).await?;
        let contact = Contact::with_domain(&target.domain, target.port);
        gate.reached(contact).await;
        Ok(upstream)
    }

    /// Holds a place among the connections that wait for the gate. Returns only if there is none.
    async fn count_as_waiting(&self) {
        if let Ok(_place) = timeout(QUEUE_TIMEOUT, self.proxy.waiting.acquire()).await {
            pending::<()>().await;
        }
    }

    async fn open_tunnel(
        &self,
        request: Request<Incoming>,
        target: &Target,
    ) -> Result<Response<Body>, Failure> {
        let upstream = self.reach(target, Purpose::Tunnel).await?;
        let _ = self.tunnels.send(Tunnel {
            domain: target.domain.clone(),
            client: hyper::upgrade::on(request),
            server: upstream.stream,
        });
        Ok(Response::new(Either::Right(Full::default())))
    }

    /// Passes a plain HTTP request on, over a connection of its own.
    async fn pass_on(
        &self,
        mut request: Request<Incoming>,
        target: &Target,
    ) -> Result<Response<Body>, Failure> {
        let purpose = match headers::upgrade(request.headers()) {
            Some(_) => Purpose::Upgrade,
            None => Purpose::Request,
        };
        let Upstream { stream, http_proxy } = self.reach(target, purpose).await?;
        let client = hyper::upgrade::on(&mut request);
        readdress(&mut request, target, http_proxy).map_err(|_| Failure::BadTarget)?;

        let broken = |error: hyper::Error| Failure::unreachable(target, &error);
        let (mut sender, server) = client::conn::http1::Builder::new()
            .max_header_size(HEAD_BYTES)
            .max_buf_size(2 * HEAD_BYTES)
            .preserve_header_case(true)
            .title_case_headers(true)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(broken)?;
        let response = sender.send_request(request);
        let _ = self.exchanges.send(Exchange {
            domain: target.domain.clone(),
            // The response or its body learns of any error.
            server: server.with_upgrades().map(drop).boxed(),
        });
        let mut response = response.await.map_err(broken)?;

        if let Some(setting) = http_proxy
            && let Some(cause) = user_proxy_error(&response)
        {
            return Err(setting.failure(target, cause));
        }

        let protocol = headers::upgrade(response.headers());
        headers::remove_hop_by_hop(response.headers_mut());
        *response.version_mut() = Version::HTTP_11;

        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let (Some(protocol), Purpose::Upgrade) = (protocol, purpose) else {
                return Err(Failure::Unreachable {
                    target: target.to_string(),
                    cause: "it switched to a protocol that was not asked for".to_owned(),
                });
            };
            headers::set_upgrade(response.headers_mut(), protocol);
            let server = hyper::upgrade::on(&mut response).await.map_err(broken)?;
            let _ = self.tunnels.send(Tunnel {
                domain: target.domain.clone(),
                client,
                server: Box::new(TokioIo::new(server)),
            });
        }
        Ok(response.map(Either::Left))
    }
}

fn is_for_pac_file(request: &Request<Incoming>) -> bool {
    let uri = request.uri();
    request.method() == Method::GET && uri.authority().is_none() && uri.path() == PAC_PATH
}

/// Rewrites a request for the next hop, so that it names no host but the one that was admitted.
fn readdress(
    request: &mut Request<Incoming>,
    target: &Target,
    http_proxy: Option<&Setting>,
) -> Result<(), hyper::http::Error> {
    let authority = target.http_authority();
    let mut uri = match http_proxy {
        Some(_) => format!("http://{authority}{}", request.uri().path()),
        None => request.uri().path().to_owned(),
    };
    if let Some(query) = request.uri().query() {
        uri = format!("{uri}?{query}");
    }
    *request.uri_mut() = uri.parse()?;
    *request.version_mut() = Version::HTTP_11;

    let fields = request.headers_mut();
    let protocol = headers::upgrade(fields);
    let is_chunked = fields.contains_key(TRANSFER_ENCODING);
    headers::remove_hop_by_hop(fields);
    // hyper tells the client to continue when it first reads the body.
    fields.remove(EXPECT);

    fields.insert(HOST, authority.parse()?);
    if is_chunked {
        fields.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    }
    if let Some(protocol) = protocol {
        headers::set_upgrade(fields, protocol);
    }
    if let Some(authorization) = http_proxy.and_then(Setting::authorization) {
        fields.insert(PROXY_AUTHORIZATION, authorization);
    }
    Ok(())
}

/// Recognises an error page of the user's proxy, which may quote the request and its credentials.
fn user_proxy_error(response: &Response<Incoming>) -> Option<UserProxyError> {
    if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        return Some(UserProxyError::Credentials);
    }
    let is_from_squid = response.headers().contains_key("x-squid-error");
    is_from_squid.then(|| UserProxyError::Status(response.status()))
}
