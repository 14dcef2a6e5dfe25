//! A phone's link, as a proxy. Chromium's own throttling delays no WebSocket message and no handshake of TCP or TLS.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};

const ROUND_TRIP: Duration = Duration::from_millis(150);
/// One for TCP, and one for TLS 1.3.
const TRIPS_TO_CONNECT: u32 = 2;
const BITS_DOWN: f64 = 1_600_000.0;
const BITS_UP: f64 = 750_000.0;
const PACKET: usize = 1400;

/// An address that leads to `url` over the link.
pub async fn to(url: &str) -> String {
    let (listener, server) = (
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
        url.replace("http://", ""),
    );
    let own_url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(connect(client, server.clone()));
        }
    });
    own_url
}

async fn connect(client: TcpStream, server: String) -> io::Result<()> {
    sleep(ROUND_TRIP * TRIPS_TO_CONNECT).await;
    let server = TcpStream::connect(server).await?;
    [&client, &server]
        .into_iter()
        .try_for_each(|socket| socket.set_nodelay(true))?;
    let ((from_client, to_client), (from_server, to_server)) =
        (client.into_split(), server.into_split());
    tokio::try_join!(
        carry(from_client, to_server, BITS_UP),
        carry(from_server, to_client, BITS_DOWN)
    )
    .map(drop)
}

async fn carry(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    bits_a_second: f64,
) -> io::Result<()> {
    let (sender, mut in_flight) = mpsc::unbounded_channel::<(Instant, Vec<u8>)>();
    let depart = async move {
        let (mut packet, mut free_at) = ([0; PACKET], Instant::now());
        while let length @ 1.. = from.read(&mut packet).await? {
            free_at = free_at.max(Instant::now())
                + Duration::from_secs_f64(8.0 * length as f64 / bits_a_second);
            let _ = sender.send((free_at + ROUND_TRIP / 2, packet[..length].to_vec()));
        }
        Ok(())
    };
    let arrive = async move {
        while let Some((due, packet)) = in_flight.recv().await {
            sleep_until(due).await;
            to.write_all(&packet).await?;
        }
        Ok(())
    };
    tokio::try_join!(depart, arrive).map(drop)
}
