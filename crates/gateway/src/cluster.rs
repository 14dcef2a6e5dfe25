//! Lets gateways share their hosts through core NATS.
//!
//! A host's gateway listens on `countersign.host.HOST`. A browser's gateway publishes there, and
//! is answered on `countersign.gateway.GATEWAY.STREAM`.
//!
//! Nothing is stored or sent again. A stream that has lost a frame is dead, and its browser
//! resumes from the host's log on a new one.

use std::io;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{
    Client, ConnectError, ConnectOptions, Event, ServerAddr, Subject, SubscribeError, Subscriber,
};
use channel::{PublicKey, random_id};
use futures::StreamExt;
use prost::Message;
use protocol::tunnel_frame::Frame;
use protocol::{Hello, TunnelFrame};

use crate::queue::{Queue, QueueItem, QueueReceiver};
use crate::relay::{AttachedHost, Origin, host_away};
use crate::stream::{Stream, Streams, control_frame, stream_frame};

const QUEUE_BYTES: usize = 64 << 20;
const PING_INTERVAL: Duration = Duration::from_secs(5);

/// Why a gateway could not join its cluster.
#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("--nats must be a URL like nats://host:4222")]
    BadUrl(#[source] io::Error),
    #[error("NATS cannot be reached")]
    Unreachable(#[from] ConnectError),
    #[error(transparent)]
    Subscribe(#[from] SubscribeError),
}

/// This gateway's connection to NATS.
pub(crate) struct Cluster {
    client: Client,
    /// The start of every subject on which this gateway is answered.
    inbox: String,
    outgoing: Queue<Publication>,
    /// The streams of this gateway's browsers whose hosts are not attached here.
    streams: Streams,
}

/// A frame that waits to be published.
struct Publication {
    subject: Subject,
    reply_to: Option<Subject>,
    frame: TunnelFrame,
}

impl QueueItem for Publication {
    fn frame(&self) -> &TunnelFrame {
        &self.frame
    }
}

impl Cluster {
    /// Connects to NATS. `urls` are separated by commas. The first may hold a user and a
    /// password, or a token.
    pub async fn connect(urls: &str) -> Result<Self, ClusterError> {
        let mut servers: Vec<ServerAddr> = Vec::new();
        for url in urls.split(',') {
            servers.push(url.trim().parse().map_err(ClusterError::BadUrl)?);
        }

        let streams = Streams::default();
        let options = connect_options(&servers[0], streams.clone());
        let client = options.connect(servers).await?;

        let inbox = format!("countersign.gateway.{}", random_id());
        let answers = client.subscribe(format!("{inbox}.*")).await?;
        tokio::spawn(deliver_answers(answers, streams.clone()));

        let (outgoing, publications) = Queue::new(QUEUE_BYTES);
        tokio::spawn(publish_all(publications, client.clone()));

        Ok(Self {
            client,
            inbox,
            outgoing,
            streams,
        })
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Opens a stream to a host that may be attached to another gateway.
    pub fn open_stream(&self, id: u64, host: PublicKey) -> Stream {
        let client = self.client.clone();
        let outgoing = self.outgoing.clone();
        let subject = subject_of(host);
        let reply_to = Subject::from(format!("{}.{id}", self.inbox));

        self.streams.open(id, move |frame| {
            if client.connection_state() != State::Connected {
                return Err(host_away());
            }
            outgoing.push(Publication {
                subject: subject.clone(),
                reply_to: Some(reply_to.clone()),
                frame,
            })
        })
    }

    /// Publishes a frame that expects no answer. It is dropped if NATS is away or congested.
    pub fn publish(&self, subject: Subject, frame: TunnelFrame) {
        if self.is_connected() {
            let _ = self.outgoing.push(Publication {
                subject,
                reply_to: None,
                frame,
            });
        }
    }

    /// Passes other gateways' frames to a host that is attached here.
    /// Returns when one of those gateways says that the host has now joined it.
    pub async fn receive_for(&self, key: PublicKey, host: &AttachedHost) {
        let Ok(mut messages) = self.client.subscribe(subject_of(key)).await else {
            return;
        };
        // This tells the gateway that had the host before to let go of it.
        self.publish(
            subject_of(key),
            control_frame(Frame::Join(Hello::default())),
        );

        while let Some(message) = messages.next().await {
            let Ok(frame) = TunnelFrame::decode(message.payload) else {
                continue;
            };
            if let Some(Frame::Join(_)) = frame.frame {
                return;
            }
            let Some(reply_to) = message.reply else {
                continue;
            };

            let stream_id = frame.lane;
            if let Err(refusal) = host.send(frame, Origin::Remote(reply_to.clone())) {
                self.publish(reply_to, stream_frame(stream_id, Frame::Closed(refusal)));
            }
        }
    }
}

/// Returns options with the credentials in `server`. A lost connection closes all of `streams`.
fn connect_options(server: &ServerAddr, streams: Streams) -> ConnectOptions {
    let options = match (server.username(), server.password()) {
        (Some(user), Some(password)) => {
            ConnectOptions::with_user_and_password(user.into(), password.into())
        }
        (Some(token), None) => ConnectOptions::with_token(token.into()),
        _ => ConnectOptions::new(),
    };

    options
        .no_echo()
        .ping_interval(PING_INTERVAL)
        .event_callback(move |event| {
            if matches!(event, Event::Disconnected) {
                streams.close_all(&host_away());
            }
            eprintln!("NATS: {event}");
            async {}
        })
}

async fn deliver_answers(mut answers: Subscriber, streams: Streams) {
    while let Some(message) = answers.next().await {
        // NATS itself answers, with a status, when no gateway has the host.
        if message.status.is_none()
            && let Ok(frame) = TunnelFrame::decode(message.payload)
        {
            streams.deliver(frame);
        } else {
            let last_token = message.subject.rsplit('.').next().unwrap_or_default();
            let stream_id = last_token.parse().unwrap_or_default();
            streams.deliver(stream_frame(stream_id, Frame::Closed(host_away())));
        }
    }
}

async fn publish_all(mut publications: QueueReceiver<Publication>, client: Client) {
    while let Some(Publication {
        subject,
        reply_to,
        frame,
    }) = publications.next().await
    {
        let payload = frame.encode_to_vec().into();
        // A frame that is lost ends its stream, which the sealed channel notices.
        let _ = match reply_to {
            Some(reply_to) => {
                client
                    .publish_with_reply::<Subject, Subject>(subject, reply_to, payload)
                    .await
            }
            None => client.publish(subject, payload).await,
        };
    }
}

fn subject_of(host: PublicKey) -> Subject {
    format!("countersign.host.{host}").into()
}
