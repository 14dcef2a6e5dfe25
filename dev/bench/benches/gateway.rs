//! Loads one gateway, in a process of its own, with 1,000 hosts and 5,000 browsers on loopback.
//!
//! A frame's time runs from its sender to its receiver, so it includes the load generator's own
//! work at both ends.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, ExitCode, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use channel::PrivateKey;
use countersign_bench::{Table, peak_memory_mb};
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use gateway::{
    Asset, Assets, Connection, Relay, Settings, Uplink, listen, router, standalone_router,
};
use prost::Message as _;
use protocol::relay_frame::Frame;
use protocol::{Hello, RelayFrame, VERSION};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

const HOSTS: usize = 1000;
const BROWSERS: usize = 5000;
/// Half of the frames go up to a host, and each of those is answered by one that comes down.
const FRAMES_PER_SECOND: usize = 5000;
const FRAME_BYTES: usize = 300;
const SECONDS: usize = 20;
/// The browsers send their frames in this many bursts a second.
const BURSTS_PER_SECOND: usize = 500;

const MEMORY_BUDGET_MB: u64 = 300;
/// This is in floors.
const LATENCY_BUDGET: f64 = 0.5;

const TOKEN: &str = "token-of-a-benchmark";
/// With this flag, the program is the gateway and not the load.
const GATEWAY_FLAG: &str = "--gateway";

/// Every frame's timestamp counts from this moment.
static START: LazyLock<Instant> = LazyLock::new(Instant::now);

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// The receiver of a frame reports here how long the frame took.
type Latencies = mpsc::UnboundedSender<Duration>;

fn main() -> Result<ExitCode> {
    raise_open_file_limit()?;
    if std::env::args().any(|argument| argument == GATEWAY_FLAG) {
        Runtime::new()?.block_on(serve_gateway())?;
        return Ok(ExitCode::SUCCESS);
    }

    let mut gateway = Command::new(std::env::current_exe()?)
        .arg(GATEWAY_FLAG)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let output = BufReader::new(gateway.stdout.take().context("no output")?);
    let address = output.lines().next().context("no address")??;

    let runtime = Builder::new_current_thread().enable_all().build()?;
    let mut times = runtime.block_on(generate_load(&address))?;
    let peak = peak_memory_mb(gateway.id())?;
    // Waiting closes the gateway's input, which ends it.
    gateway.wait()?;

    let mut table = Table::default();
    table.check(
        "A gateway's peak memory, with 1,000 hosts and 5,000 browsers",
        format!("{peak} MB"),
        format!("{MEMORY_BUDGET_MB} MB"),
        peak <= MEMORY_BUDGET_MB,
    );
    table.check_p99(
        "A frame's way through it, at 5,000 a second",
        &mut times,
        LATENCY_BUDGET,
    );
    Ok(table.exit_code())
}

fn raise_open_file_limit() -> Result<()> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: maximum,
            maximum,
        },
    )?;
    Ok(())
}

/// Prints the gateway's address, and serves until standard input closes.
async fn serve_gateway() -> Result<()> {
    let settings = Settings {
        connections: HOSTS + BROWSERS,
        ..Settings::default()
    };
    let relay = Relay::new(settings).await?;
    let empty_page = Asset {
        name: "index.html".into(),
        plain: "".into(),
        encoded: Vec::new(),
    };
    let assets = Assets::new([empty_page]).context("no app")?;

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    let routes = router(&relay, assets).merge(standalone_router(&relay, TOKEN));
    tokio::spawn(listen(listener, None, relay.clone(), routes));

    tokio::task::spawn_blocking(|| std::io::stdin().read(&mut [0])).await??;
    Ok(())
}

/// Connects the hosts and the browsers, sends the frames, and returns how long each one took.
async fn generate_load(address: &str) -> Result<Vec<Duration>> {
    let (latencies, mut reported) = mpsc::unbounded_channel();

    let mut host_ids = Vec::new();
    for _ in 0..HOSTS {
        host_ids.push(connect_host(address, latencies.clone()).await?);
    }
    let mut browsers = Vec::new();
    for host_id in host_ids.into_iter().cycle().take(BROWSERS) {
        browsers.push(connect_browser(address, host_id, latencies.clone()).await?);
    }

    let frames = FRAMES_PER_SECOND * SECONDS;
    let burst = FRAMES_PER_SECOND / 2 / BURSTS_PER_SECOND;
    let mut ticks = tokio::time::interval(Duration::from_secs(1) / BURSTS_PER_SECOND as u32);
    for number in 0..frames / 2 {
        if number % burst == 0 {
            ticks.tick().await;
        }
        let message = encode(Frame::Sealed(stamped_payload()));
        browsers[number % BROWSERS].send(message).await?;
    }

    let mut times = Vec::new();
    while times.len() < frames {
        let time = tokio::time::timeout(Duration::from_secs(10), reported.recv())
            .await
            .context("Frames were lost")?;
        times.extend(time);
    }
    Ok(times)
}

/// Joins a host that answers every frame, and returns its id.
async fn connect_host(address: &str, latencies: Latencies) -> Result<String> {
    let key = PrivateKey::generate();
    let uplink = Uplink::dial(&format!("http://{address}"), TOKEN, &key).await?;
    tokio::spawn(uplink.serve(move |connection| {
        tokio::spawn(answer_frames(connection, latencies.clone()));
    }));
    Ok(key.public().to_string())
}

async fn answer_frames(mut connection: Connection, latencies: Latencies) {
    while let Some(payload) = connection.incoming.recv().await {
        let _ = latencies.send(age_of(&payload));
        let _ = connection.outgoing.send(stamped_payload()).await;
    }
}

/// Connects a browser to a host, and returns the sending half of its socket.
async fn connect_browser(
    address: &str,
    host_id: String,
    latencies: Latencies,
) -> Result<SplitSink<Socket, Message>> {
    let config = WebSocketConfig::default().read_buffer_size(4096);
    let disable_nagle = true;
    let url = format!("ws://{address}/ws");
    let (socket, _) = connect_async_with_config(url, Some(config), disable_nagle).await?;

    let (mut sender, receiver) = socket.split();
    let hello = Hello {
        version: VERSION,
        host_id,
    };
    sender.send(encode(Frame::Hello(hello))).await?;
    tokio::spawn(receive_answers(receiver, latencies));
    Ok(sender)
}

async fn receive_answers(mut receiver: SplitStream<Socket>, latencies: Latencies) {
    while let Some(Ok(message)) = receiver.next().await
        && let Ok(decoded) = RelayFrame::decode(message.into_data())
        && let Some(Frame::Sealed(payload)) = decoded.frame
    {
        let _ = latencies.send(age_of(&payload));
    }
}

fn encode(frame: Frame) -> Message {
    Message::binary(RelayFrame { frame: Some(frame) }.encode_to_vec())
}

/// Returns a payload whose first eight bytes say when it was made.
fn stamped_payload() -> Vec<u8> {
    let nanoseconds = START.elapsed().as_nanos() as u64;
    let mut payload = nanoseconds.to_le_bytes().to_vec();
    payload.resize(FRAME_BYTES, 0);
    payload
}

fn age_of(payload: &[u8]) -> Duration {
    let stamp = payload.first_chunk().copied().unwrap_or_default();
    START.elapsed() - Duration::from_nanos(u64::from_le_bytes(stamp))
}
