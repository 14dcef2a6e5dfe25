//! Gateways that share hosts through core NATS. Nothing is stored or sent again: a lane that has lost a frame is dead,
//! and its browser resumes from the host's log on a new one.
//!
//! A host's gateway listens on `countersign.host.HOST`. A browser's publishes there, and is answered on
//! `countersign.gateway.GATEWAY.LANE`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use async_nats::connection::State;
use async_nats::{Client, ConnectOptions, Event, ServerAddr, Subject};
use channel::{PublicKey, random_id};
use futures::StreamExt;
use prost::Message;
use protocol::tunnel_frame::Frame;
use protocol::{Hello, TunnelFrame};

use crate::lane::{Lane, Lanes, frame};
use crate::queue::Queue;
use crate::relay::{Home, host_away};

const QUEUE_BYTES: usize = 64 << 20;
const PING_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct Cluster {
    client: Client,
    /// This gateway's subjects start with it.
    inbox: String,
    /// To a subject, with the one to answer on.
    queue: Arc<Queue<(Subject, Option<Subject>)>>,
    /// Of the browsers whose hosts are not attached here.
    lanes: Lanes,
}

impl Cluster {
    /// `urls` are separated by commas. The first may hold a user and a password, or a token.
    pub async fn connect(urls: &str) -> anyhow::Result<Self> {
        let servers: Result<Vec<ServerAddr>, _> =
            urls.split(',').map(|url| url.trim().parse()).collect();
        let servers = servers.context("--nats must be a URL like nats://host:4222")?;
        let options = match (servers[0].username(), servers[0].password()) {
            (Some(user), Some(password)) => {
                ConnectOptions::with_user_and_password(user.into(), password.into())
            }
            (Some(token), None) => ConnectOptions::with_token(token.into()),
            _ => ConnectOptions::new(),
        };
        let (lanes, inbox) = (
            Lanes::default(),
            format!("countersign.gateway.{}", random_id()),
        );
        let stranded = lanes.clone();
        let options = options
            .no_echo()
            .ping_interval(PING_INTERVAL)
            .event_callback(move |event| {
                if matches!(event, Event::Disconnected) {
                    stranded.close_all(&host_away());
                }
                eprintln!("NATS: {event}");
                async {}
            });
        let client = options
            .connect(servers)
            .await
            .context("NATS cannot be reached")?;

        let (mut answers, receivers) =
            (client.subscribe(format!("{inbox}.*")).await?, lanes.clone());
        tokio::spawn(async move {
            while let Some(message) = answers.next().await {
                // NATS itself answers, with a status, when no gateway has the host.
                let lane = message
                    .subject
                    .rsplit('.')
                    .next()
                    .and_then(|lane| lane.parse().ok())
                    .unwrap_or_default();
                let answer = TunnelFrame::decode(message.payload)
                    .ok()
                    .filter(|_| message.status.is_none());
                receivers
                    .deliver(answer.unwrap_or_else(|| frame(lane, Frame::Closed(host_away()))));
            }
        });
        let ((queue, mut drain), publisher) = (Queue::new(QUEUE_BYTES), client.clone());
        tokio::spawn(async move {
            while let Some(((subject, reply), frame)) = drain.next().await {
                let _ = match reply {
                    Some(reply) => {
                        publisher
                            .publish_with_reply::<Subject, Subject>(
                                subject,
                                reply,
                                frame.encode_to_vec().into(),
                            )
                            .await
                    }
                    None => {
                        publisher
                            .publish(subject, frame.encode_to_vec().into())
                            .await
                    }
                };
            }
        });
        Ok(Self {
            client,
            inbox,
            queue,
            lanes,
        })
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    pub fn open_lane(&self, id: u64, host: PublicKey) -> Lane {
        let (client, queue) = (self.client.clone(), self.queue.clone());
        let to = (
            subject_of(host),
            Some(format!("{}.{id}", self.inbox).into()),
        );
        self.lanes
            .open(id, move |frame| match client.connection_state() {
                State::Connected => queue.push(to.clone(), frame),
                _ => Err(host_away()),
            })
    }

    pub fn answer(&self, subject: Subject, frame: TunnelFrame) {
        if self.is_connected() {
            let _ = self.queue.push((subject, None), frame);
        }
    }

    /// Takes other gateways' frames for a host. Returns when one of them says that the host is now there.
    pub async fn represent(&self, host: PublicKey, home: &Home) {
        let Ok(mut messages) = self.client.subscribe(subject_of(host)).await else {
            return;
        };
        self.answer(subject_of(host), frame(0, Frame::Join(Hello::default())));
        while let Some(message) = messages.next().await {
            match (TunnelFrame::decode(message.payload), message.reply) {
                (
                    Ok(TunnelFrame {
                        frame: Some(Frame::Join(_)),
                        ..
                    }),
                    _,
                ) => return,
                (Ok(incoming), Some(origin)) => {
                    let lane = incoming.lane;
                    if let Err(refusal) = home.pass_up(incoming, Some(origin.clone())) {
                        self.answer(origin, frame(lane, Frame::Closed(refusal)));
                    }
                }
                _ => {}
            }
        }
    }
}

fn subject_of(host: PublicKey) -> Subject {
    format!("countersign.host.{host}").into()
}
