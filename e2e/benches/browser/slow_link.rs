//! A proxy that is as slow as a phone's link. Chromium's own throttling would not do, because it
//! delays no WebSocket message and no handshake of TCP or TLS.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};

const ROUND_TRIP: Duration = Duration::from_millis(150);
/// Connecting takes one round trip for TCP, and one for TLS 1.3.
const TRIPS_TO_CONNECT: u32 = 2;
const BITS_PER_SECOND_DOWN: f64 = 1_600_000.0;
const BITS_PER_SECOND_UP: f64 = 750_000.0;
const PACKET_BYTES: usize = 1400;

struct Packet {
    arrives_at: Instant,
    bytes: Vec<u8>,
}

/// Starts a proxy to `url`, and returns the proxy's own URL.
pub async fn start(url: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let own_url = format!("http://{}", listener.local_addr().unwrap());
    let server_address = url.replace("http://", "");

    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(connect(client, server_address.clone()));
        }
    });
    own_url
}

async fn connect(client: TcpStream, server_address: String) -> io::Result<()> {
    sleep(ROUND_TRIP * TRIPS_TO_CONNECT).await;
    let server = TcpStream::connect(server_address).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;

    let (from_client, to_client) = client.into_split();
    let (from_server, to_server) = server.into_split();
    tokio::try_join!(
        carry(from_client, to_server, BITS_PER_SECOND_UP),
        carry(from_server, to_client, BITS_PER_SECOND_DOWN)
    )?;
    Ok(())
}

/// Carries one direction of a connection.
async fn carry(from: OwnedReadHalf, to: OwnedWriteHalf, bits_per_second: f64) -> io::Result<()> {
    let (sender, in_flight) = mpsc::unbounded_channel();
    tokio::try_join!(
        send_packets(from, sender, bits_per_second),
        deliver_packets(in_flight, to)
    )?;
    Ok(())
}

/// Cuts the stream into packets. Each waits for the line to be free, takes the time that its size
/// needs, and then travels for half a round trip.
async fn send_packets(
    mut from: OwnedReadHalf,
    in_flight: mpsc::UnboundedSender<Packet>,
    bits_per_second: f64,
) -> io::Result<()> {
    let mut buffer = [0; PACKET_BYTES];
    let mut line_free_at = Instant::now();
    loop {
        let length = from.read(&mut buffer).await?;
        if length == 0 {
            return Ok(());
        }

        let time_on_line = Duration::from_secs_f64(8.0 * length as f64 / bits_per_second);
        line_free_at = line_free_at.max(Instant::now()) + time_on_line;
        let _ = in_flight.send(Packet {
            arrives_at: line_free_at + ROUND_TRIP / 2,
            bytes: buffer[..length].to_vec(),
        });
    }
}

async fn deliver_packets(
    mut in_flight: mpsc::UnboundedReceiver<Packet>,
    mut to: OwnedWriteHalf,
) -> io::Result<()> {
    while let Some(packet) = in_flight.recv().await {
        sleep_until(packet.arrives_at).await;
        to.write_all(&packet.bytes).await?;
    }
    Ok(())
}
