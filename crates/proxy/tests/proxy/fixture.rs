//! A proxy with a gate that a test controls, and both ends of its connections.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use countersign_proxy::{
    Gate, NetworkPolicy, OwnPorts, Refused, Route, UserProxy, raise_descriptor_limit, serve,
};
use protocol::{Contact, matches_domain};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;

/// Fails the test if `future` hangs.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    let limit = Duration::from_secs(25);
    tokio::time::timeout(limit, future).await.expect("it hangs")
}

/// What the gate allows, and what it has been told.
#[derive(Clone, Default)]
pub struct GateState {
    pub allowed: Vec<String>,
    pub denied: Vec<String>,
    /// While this is set, `reached` does not return.
    pub holds_reached: bool,
    pub asked: Vec<String>,
    pub waiting: usize,
    pub reached: Vec<Contact>,
    pub refused: Vec<(Contact, String)>,
}

/// A domain that is neither allowed nor denied waits, as it would for a card.
#[derive(Default)]
pub struct TestGate(watch::Sender<GateState>);

impl TestGate {
    pub fn change(&self, change: impl FnOnce(&mut GateState)) {
        self.0.send_modify(change);
    }

    pub fn state(&self) -> GateState {
        self.0.borrow().clone()
    }

    pub async fn until(&self, condition: impl FnMut(&GateState) -> bool) {
        self.0.subscribe().wait_for(condition).await.unwrap();
    }
}

fn is_in(patterns: &[String], domain: &str) -> bool {
    patterns
        .iter()
        .any(|pattern| matches_domain(pattern, domain))
}

struct Waiting<'a>(&'a TestGate);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.change(|state| state.waiting -= 1);
    }
}

impl Gate for TestGate {
    async fn admit(&self, domain: &str, port: u16) -> Result<(), Refused> {
        self.change(|state| {
            state.asked.push(format!("{domain}:{port}"));
            state.waiting += 1;
        });
        let _waiting = Waiting(self);
        self.until(|state| is_in(&state.allowed, domain) || is_in(&state.denied, domain))
            .await;
        if is_in(&self.0.borrow().denied, domain) {
            return Err(Refused(format!("The user denied {domain}.")));
        }
        Ok(())
    }

    async fn reached(&self, contact: Contact) {
        self.change(|state| state.reached.push(contact));
        self.until(|state| !state.holds_reached).await;
    }

    async fn refused(&self, contact: Contact, reason: String) {
        self.change(|state| state.refused.push((contact, reason)));
    }

    async fn revoked(&self, domain: &str) {
        self.until(|state| !is_in(&state.allowed, domain)).await;
    }

    fn allowed_domains(&self) -> Vec<String> {
        self.state().allowed
    }
}

/// How a test's proxy is set up. By default, every domain and 127.0.0.1 are allowed.
pub struct Setup {
    pub allowed: Vec<&'static str>,
    pub private: Vec<&'static str>,
    pub variables: Vec<(&'static str, String)>,
    pub password: Option<&'static str>,
    /// These are the only names that can be looked up.
    pub names: Vec<(&'static str, SocketAddr)>,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            allowed: vec!["*"],
            private: vec!["127.0.0.1"],
            variables: Vec::new(),
            password: None,
            names: Vec::new(),
        }
    }
}

impl Setup {
    /// Lets `example.org` resolve to this server, whatever port is asked for.
    pub fn with_server(server: &Server) -> Self {
        Self {
            names: vec![("example.org", server.address)],
            ..Self::default()
        }
    }

    pub fn allowing(mut self, patterns: &[&'static str]) -> Self {
        self.allowed = patterns.to_vec();
        self
    }

    pub fn start(self) -> Proxy {
        let mut policy = NetworkPolicy::default();
        for entry in self.private {
            policy.allow(entry).unwrap();
        }
        let user_proxy = UserProxy::from_variables(|wanted| {
            let (_, value) = self.variables.iter().find(|(name, _)| *name == wanted)?;
            Some(value.clone())
        });

        let lookups = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&lookups);
        let resolver = move |wanted: &str, _| {
            log.lock().unwrap().push(wanted.to_owned());
            let found = self.names.iter().filter(|(name, _)| *name == wanted);
            io::Result::Ok(found.map(|(_, address)| *address).collect())
        };
        let own_ports = OwnPorts::default();
        let route = Route::new(policy, user_proxy, own_ports.clone()).with_resolver(resolver);

        let gate = Arc::new(TestGate::default());
        gate.change(|state| state.allowed = self.allowed.into_iter().map(Into::into).collect());
        let (listener, address) = listen();
        let password = self.password.map(Into::into);
        let task = tokio::spawn(serve(listener, route, password, Arc::clone(&gate)));
        Proxy {
            address,
            gate,
            own_ports,
            lookups,
            task,
        }
    }
}

pub fn listen() -> (std::net::TcpListener, SocketAddr) {
    raise_descriptor_limit();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// Reserves a port on which nothing listens.
pub fn closed_port() -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket
}

pub struct Proxy {
    pub address: SocketAddr,
    pub gate: Arc<TestGate>,
    pub own_ports: OwnPorts,
    pub task: JoinHandle<()>,
    lookups: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn lookups(&self) -> Vec<String> {
        self.lookups.lock().unwrap().clone()
    }

    /// Opens a connection, and sends `text` on it.
    pub async fn send(&self, text: &str) -> Peer {
        let mut client = Peer::connect(self.address).await;
        client.send(text).await;
        client
    }

    pub async fn ask_for_tunnel(&self, target: &str) -> Peer {
        self.send(&format!("CONNECT {target} HTTP/1.1\r\n\r\n"))
            .await
    }

    /// Returns the whole response to a `CONNECT` that is to fail.
    pub async fn refusal(&self, target: &str) -> String {
        self.ask_for_tunnel(target).await.rest().await
    }

    /// Returns the client's and the server's end of a tunnel.
    pub async fn tunnel(&self, target: &str, server: &Server) -> (Peer, Peer) {
        let mut client = self.ask_for_tunnel(target).await;
        assert_status(&client.head().await, 200);
        (client, server.accept().await)
    }
}

#[track_caller]
pub fn assert_status(response: &str, status: u16) {
    let start = format!("HTTP/1.1 {status} ");
    assert!(response.starts_with(&start), "not {status}: {response}");
}

/// A server whose part the test plays.
pub struct Server {
    listener: TcpListener,
    pub address: SocketAddr,
}

impl Server {
    pub async fn start() -> Self {
        Self::at("127.0.0.1:0".parse().unwrap()).await.unwrap()
    }

    pub async fn at(address: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let address = listener.local_addr()?;
        Ok(Self { listener, address })
    }

    pub async fn accept(&self) -> Peer {
        Peer(soon(self.listener.accept()).await.unwrap().0)
    }

    /// Answers one request, and returns its head.
    pub async fn answer(&self, body: &str) -> String {
        let mut peer = self.accept().await;
        let head = peer.head().await;
        let length = body.len();
        let response = format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n{body}");
        peer.send(&response).await;
        head
    }

    #[track_caller]
    pub fn assert_untouched(self) {
        let accepted = self.listener.into_std().unwrap().accept();
        assert_eq!(accepted.unwrap_err().kind(), io::ErrorKind::WouldBlock);
    }
}

/// One end of a connection.
pub struct Peer(pub TcpStream);

impl Peer {
    pub async fn connect(address: SocketAddr) -> Self {
        Self(soon(TcpStream::connect(address)).await.unwrap())
    }

    pub async fn send(&mut self, bytes: impl AsRef<[u8]>) {
        soon(self.0.write_all(bytes.as_ref())).await.unwrap();
    }

    pub async fn finish(&mut self) {
        self.0.shutdown().await.unwrap();
    }

    /// Reads exactly these bytes.
    pub async fn expect(&mut self, expected: impl AsRef<[u8]>) {
        let mut bytes = vec![0; expected.as_ref().len()];
        soon(self.0.read_exact(&mut bytes)).await.unwrap();
        assert_eq!(bytes, expected.as_ref());
    }

    pub async fn through(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !text.ends_with(end) {
            text.push(soon(self.0.read_u8()).await.expect(&text).into());
        }
        text
    }

    pub async fn head(&mut self) -> String {
        self.through("\r\n\r\n").await
    }

    /// Reads until the other end closes or resets the connection.
    pub async fn rest(&mut self) -> String {
        let mut bytes = Vec::new();
        let _ = soon(self.0.read_to_end(&mut bytes)).await;
        String::from_utf8(bytes).unwrap()
    }
}
