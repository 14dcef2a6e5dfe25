//! One gateway, in a process of its own, under 1,000 hosts and 5,000 browsers on loopback.
//! A frame's time runs from its sender to its receiver, so it includes the load generator's own work at both ends.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, ExitCode, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use channel::PrivateKey;
use countersign_bench::Table;
use futures::{SinkExt, StreamExt};
use gateway::{
    Asset, Assets, Connection, Relay, Settings, Uplink, listen, router, standalone_router,
};
use prost::Message as _;
use protocol::relay_frame::Frame;
use protocol::{Hello, RelayFrame, VERSION};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

const HOSTS: usize = 1000;
const BROWSERS: usize = 5000;
/// Half go up, and each is answered by one that comes down.
const FRAMES_PER_SECOND: usize = 5000;
const FRAME_BYTES: usize = 300;
const SECONDS: usize = 20;
const MEMORY_BUDGET_MB: u64 = 300;
const LATENCY_BUDGET: Duration = Duration::from_millis(5);
const TOKEN: &str = "token-of-a-benchmark";

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

fn main() -> Result<ExitCode> {
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: most,
            maximum: most,
        },
    )?;
    if std::env::args().any(|argument| argument == "--gateway") {
        return tokio::runtime::Runtime::new()?
            .block_on(gateway())
            .map(|()| ExitCode::SUCCESS);
    }
    let mut child = Command::new(std::env::current_exe()?)
        .arg("--gateway")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let address = BufReader::new(child.stdout.take().context("no output")?)
        .lines()
        .next()
        .context("no address")??;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let mut times = runtime.block_on(load(&address))?;

    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()))?;
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()
    });
    let (peak, mut table) = (peak.context("no peak memory")? / 1024, Table::default());
    child.wait()?;
    let measure = "A gateway's peak memory, with 1,000 hosts and 5,000 browsers";
    table.check(
        measure,
        format!("{peak} MB"),
        format!("{MEMORY_BUDGET_MB} MB"),
        peak <= MEMORY_BUDGET_MB,
    );
    table.check_p99(
        "A frame's way through it, at 5,000 a second",
        &mut times,
        LATENCY_BUDGET,
    );
    Ok(table.verdict())
}

/// Runs until its input closes.
async fn gateway() -> Result<()> {
    let relay = Relay::new(Settings {
        connections: HOSTS + BROWSERS,
        ..Settings::default()
    })
    .await?;
    let assets = Assets::new([Asset {
        name: "index.html".into(),
        plain: "".into(),
        encoded: Vec::new(),
    }])
    .context("no app")?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    tokio::spawn(listen(
        listener,
        None,
        relay.clone(),
        router(&relay, assets).merge(standalone_router(&relay, TOKEN)),
    ));
    Ok(
        tokio::task::spawn_blocking(|| std::io::stdin().read(&mut [0]))
            .await?
            .map(drop)?,
    )
}

/// Every frame's time.
async fn load(address: &str) -> Result<Vec<Duration>> {
    let ((arrived, mut arrivals), mut host_ids, mut browsers) =
        (mpsc::unbounded_channel(), Vec::new(), Vec::new());
    for _ in 0..HOSTS {
        let (key, arrived) = (PrivateKey::generate(), arrived.clone());
        let uplink = Uplink::dial(&format!("http://{address}"), TOKEN, &key).await?;
        tokio::spawn(
            uplink.serve(move |connection| drop(tokio::spawn(echo(connection, arrived.clone())))),
        );
        host_ids.push(key.public().to_string());
    }
    for host_id in host_ids.into_iter().cycle().take(BROWSERS) {
        let config = WebSocketConfig::default().read_buffer_size(4096);
        let (socket, _) = tokio_tungstenite::connect_async_with_config(
            format!("ws://{address}/ws"),
            Some(config),
            true,
        )
        .await?;
        let ((mut sink, mut stream), arrived) = (socket.split(), arrived.clone());
        sink.send(binary(Frame::Hello(Hello {
            version: VERSION,
            host_id,
        })))
        .await?;
        browsers.push(sink);
        tokio::spawn(async move {
            while let Some(Ok(message)) = stream.next().await
                && let Ok(RelayFrame {
                    frame: Some(Frame::Sealed(sealed)),
                }) = RelayFrame::decode(message.into_data())
            {
                let _ = arrived.send(age(&sealed));
            }
        });
    }

    let (frames, mut ticks) = (
        FRAMES_PER_SECOND * SECONDS,
        tokio::time::interval(Duration::from_millis(2)),
    );
    for number in 0..frames / 2 {
        if number % (FRAMES_PER_SECOND / 2 / 500) == 0 {
            ticks.tick().await;
        }
        browsers[number % BROWSERS]
            .send(binary(Frame::Sealed(stamped())))
            .await?;
    }
    let mut times = Vec::new();
    while times.len() < frames {
        times.extend(
            tokio::time::timeout(Duration::from_secs(10), arrivals.recv())
                .await
                .context("Frames were lost")?,
        );
    }
    Ok(times)
}

async fn echo(mut connection: Connection, arrived: mpsc::UnboundedSender<Duration>) {
    while let Some(sealed) = connection.incoming.recv().await {
        let _ = (
            arrived.send(age(&sealed)),
            connection.outgoing.send(stamped()).await,
        );
    }
}

fn binary(frame: Frame) -> Message {
    Message::binary(RelayFrame { frame: Some(frame) }.encode_to_vec())
}

fn stamped() -> Vec<u8> {
    let mut frame = (START.elapsed().as_nanos() as u64).to_le_bytes().to_vec();
    frame.resize(FRAME_BYTES, 0);
    frame
}

fn age(frame: &[u8]) -> Duration {
    START.elapsed()
        - Duration::from_nanos(
            frame
                .first_chunk()
                .map_or(0, |stamp| u64::from_le_bytes(*stamp)),
        )
}
