//! One device's connection: opens its sealed frames, answers them, and passes on what it subscribes to.

use std::sync::Arc;
use std::time::Duration;

use channel::{Accepted, Channel, PublicKey, refusal_frame};
use futures::FutureExt;
use futures::future::{BoxFuture, OptionFuture};
use futures::stream::{FuturesUnordered, StreamExt};
use prost::Message;
use protocol::client_message::Body as Request;
use protocol::host_message::Body;
use protocol::inspected::Answer;
use protocol::{
    ClientMessage, Detail, Dropped, Heartbeat, HostMessage, Inspected, LoadDetail, LoadPage,
    LoadedDetail, ModelConnected, Page, Reason, Refusal, Rights, SessionId, SessionList, Subscribe,
    Unavailable,
};
use tokio::sync::{broadcast, mpsc};
use tokio::time::{Instant, sleep_until, timeout};
use wording::phrase;

use crate::actor::Subscription;
use crate::devices::Visit;
use crate::host::Host;
use crate::store::Details;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(20);
/// Clients ping more often than this, even from a hidden tab, whose timers fire once a minute.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);
/// Past this many unanswered requests, the connection is not read.
const UNANSWERED: usize = 32;

/// Sealed frames to and from a gateway.
pub(crate) struct Wire {
    incoming: mpsc::Receiver<Vec<u8>>,
    outgoing: mpsc::Sender<Vec<u8>>,
}

impl Wire {
    pub async fn receive(&mut self) -> Result<Vec<u8>, Refusal> {
        self.incoming.recv().await.ok_or_else(closed)
    }

    pub async fn send(&self, frame: Vec<u8>) -> Result<(), Refusal> {
        self.outgoing.send(frame).await.map_err(|_| closed())
    }
}

struct Connection<'a> {
    host: &'a Arc<Host>,
    wire: &'a mut Wire,
    channel: Channel,
    device: PublicKey,
    visit: Visit,
    session_id: String,
    subscription: Option<broadcast::Receiver<Body>>,
    answers: FuturesUnordered<BoxFuture<'static, Body>>,
}

impl Host {
    /// Serves one device until either end hangs up.
    pub async fn serve(
        self: Arc<Self>,
        incoming: mpsc::Receiver<Vec<u8>>,
        outgoing: mpsc::Sender<Vec<u8>>,
    ) {
        let mut wire = Wire { incoming, outgoing };
        let ending = async {
            let Accepted {
                device,
                channel,
                greeting,
            } = timeout(HANDSHAKE_TIMEOUT, self.admit(&mut wire))
                .await
                .map_err(|_| closed())??;
            let ((session_id, answers), visit) = (Default::default(), Visit::new(&self, device));
            let connection = Connection {
                host: &self,
                wire: &mut wire,
                channel,
                device,
                visit,
                session_id,
                subscription: None,
                answers,
            };
            let mut devices = self.devices.subscribe();
            // Also while the connection waits for a slow device to take a frame.
            let revoked = async {
                drop(
                    devices
                        .wait_for(|devices| devices.iter().all(|paired| paired.key != device))
                        .await,
                )
            };
            tokio::select! {
                biased;
                () = revoked => self.paired(device).map(drop),
                ending = connection.run(&greeting) => ending,
            }
        };
        if let Err(refusal) = ending.await {
            let _ = timeout(HANDSHAKE_TIMEOUT, wire.send(refusal_frame(refusal))).await;
        }
    }
}

impl Connection<'_> {
    async fn run(mut self, greeting: &[u8]) -> Result<(), Refusal> {
        let (mut info, mut summaries) =
            (self.host.info.subscribe(), self.host.summaries.subscribe());
        let first = Body::Info(info.borrow_and_update().clone());
        self.send(first).await?;
        let mut devices = self.host.devices.subscribe();
        self.send(self.devices()?).await?;
        // The list grows with the number of sessions, so the one that the user is waiting for goes first.
        if let Some(subscribe) = Subscribe::decode(greeting)
            .ok()
            .filter(|asked| !asked.session_id.is_empty())
        {
            let answer = self.subscribe(subscribe).await;
            self.send(answer).await?;
        }
        self.send(self.all_sessions().await?).await?;
        self.visit.note_use();
        let mut heard_at = Instant::now();
        loop {
            let body = tokio::select! {
                frame = self.wire.receive(), if self.answers.len() < UNANSWERED => {
                    heard_at = Instant::now();
                    let Some(answer) = self.answer(&frame?).await? else { continue };
                    answer
                }
                Some(body) = self.answers.next() => body,
                Some(news) = OptionFuture::from(self.subscription.as_mut().map(broadcast::Receiver::recv)) => {
                    news.unwrap_or_else(|_| {
                        self.subscription = None;
                        Body::Dropped(Dropped { session_id: self.session_id.clone() })
                    })
                }
                Ok(()) = info.changed() => Body::Info(info.borrow_and_update().clone()),
                Ok(()) = devices.changed() => self.devices()?,
                news = summaries.recv() => match news {
                    Ok(list) => Body::Sessions(list),
                    Err(_) => {
                        summaries = summaries.resubscribe();
                        self.all_sessions().await?
                    }
                },
                () = sleep_until(heard_at + SILENCE_TIMEOUT) => return Ok(()),
            };
            self.send(body).await?;
        }
    }

    /// `None` if the answer takes time, and will come through `answers`.
    async fn answer(&mut self, frame: &[u8]) -> Result<Option<Body>, Refusal> {
        // Each fragment is answered, so that a long upload on a slow link does not look like a dead host.
        let Some(message) = self.channel.open(frame)? else {
            return Ok(Some(Body::Pong(Heartbeat::default())));
        };
        let (host, sender, pong) = (self.host, self.host.sender(self.device)?, || {
            Body::Pong(Heartbeat::default())
        });
        let answer = match ClientMessage::decode(&message[..])
            .ok()
            .and_then(|message| message.body)
        {
            None => Err(Refusal::new(
                Reason::Invalid,
                phrase!("The host did not understand a message. It may need an update."),
            )),
            Some(Request::Ping(Heartbeat { idle_ms })) => {
                self.visit.heard(idle_ms);
                Ok(pong())
            }
            Some(Request::Introduce(introduction)) => host
                .introduce(self.device, introduction)
                .await
                .map(|()| pong()),
            Some(Request::RemoveModel(id)) => match sender.rights.require(Rights::Full) {
                Ok(()) => host.remove_model(&id).await.map(|()| pong()),
                Err(refusal) => Err(refusal),
            },
            Some(Request::ChangeWorkspace(request)) => match sender.rights.require(Rights::Full) {
                Ok(()) => host.change_workspace(request).await.map(|()| pong()),
                Err(refusal) => Err(refusal),
            },
            Some(Request::ManageMcp(request)) => sender.rights.require(Rights::Full).map(|()| {
                let host = host.clone();
                self.answers
                    .push(async move { Body::Mcp(host.manage_servers(request).await) }.boxed());
                pong()
            }),
            Some(Request::CreateLink(request)) => {
                host.create_link(&sender, request).map(Body::Link)
            }
            Some(Request::ChangeDevice(request)) => {
                host.change_device(&sender, request).await.map(|()| pong())
            }
            Some(Request::Subscribe(subscribe)) => Ok(self.subscribe(subscribe).await),
            Some(Request::LoadPage(request)) => load_page(self.host, request).await,
            Some(Request::LoadDetail(request)) => load_detail(self.host, request).await,
            Some(Request::Inspect(inspect)) => {
                let (id, answer) = (inspect.id, host.clone().answer(inspect, sender.rights));
                let inspected = answer.map(move |answer| Inspected {
                    id,
                    answer: Some(answer.unwrap_or_else(Answer::Refusal)),
                });
                self.answers.push(inspected.map(Body::Inspected).boxed());
                Ok(pong())
            }
            Some(Request::Command(command)) => {
                let receipt = host.post(command, sender).await;
                self.answers.push(receipt.map(Body::Receipt).boxed());
                return Ok(None);
            }
            Some(Request::ConnectModel(settings)) => {
                let host = host.clone();
                let connected = async move {
                    sender.rights.require(Rights::Full)?;
                    host.connect_model(settings).await
                };
                let result = connected.map(|result| ModelConnected {
                    refusal: result.err(),
                });
                self.answers.push(result.map(Body::ModelConnected).boxed());
                Ok(Body::Pong(Heartbeat::default()))
            }
        };
        Ok(Some(answer.unwrap_or_else(Body::Refusal)))
    }

    async fn subscribe(&mut self, Subscribe { session_id, cursor }: Subscribe) -> Body {
        (self.session_id, self.subscription) = (session_id.clone(), None);
        self.visit.open(&session_id);
        if session_id.is_empty() {
            return Body::Pong(Heartbeat::default());
        }
        let host = self.host;
        if let Ok(id) = session_id.parse::<SessionId>() {
            // The page opens at once, and hears of it if its report has gone out of date.
            let host = host.clone();
            tokio::spawn(async move { host.date_report(&id, false).await });
        }
        match async { host.subscribe(&session_id.parse()?, cursor).await }.await {
            Ok(Subscription { first, rest }) => {
                self.subscription = Some(rest);
                first
            }
            Err(refusal) => Body::Unavailable(Unavailable {
                session_id,
                refusal: Some(refusal),
            }),
        }
    }

    fn devices(&self) -> Result<Body, Refusal> {
        Ok(Body::Devices(
            self.host.device_list(&self.host.sender(self.device)?),
        ))
    }

    fn all_sessions(&self) -> impl Future<Output = Result<Body, Refusal>> + use<> {
        let store = self.host.store.clone();
        async move {
            Ok(Body::Sessions(SessionList {
                sessions: store.summaries().await?,
                complete: true,
                deleted: Vec::new(),
            }))
        }
    }

    async fn send(&mut self, body: Body) -> Result<(), Refusal> {
        for frame in self
            .channel
            .seal(&HostMessage { body: Some(body) }.encode_to_vec())?
        {
            self.wire.send(frame).await?;
        }
        Ok(())
    }
}

async fn load_page(
    host: &Host,
    LoadPage { session_id, before }: LoadPage,
) -> Result<Body, Refusal> {
    let events = host.store.page(&session_id.parse()?, before).await?;
    Ok(Body::Page(Page { session_id, events }))
}

async fn load_detail(
    host: &Host,
    LoadDetail {
        session_id,
        sequence,
    }: LoadDetail,
) -> Result<Body, Refusal> {
    let mut events = host
        .store
        .events(
            &session_id.parse()?,
            sequence..sequence.saturating_add(1),
            Details::With,
        )
        .await?;
    let detail = events
        .pop()
        .and_then(|event| event.detail)
        .map(|detail| Detail {
            output: detail
                .reply
                .map_or(detail.output, |reply| reply.reasoning()),
            reply: None,
            ..detail
        });
    Ok(Body::Detail(LoadedDetail {
        session_id,
        sequence,
        detail,
    }))
}

fn closed() -> Refusal {
    Refusal::new(Reason::HostAway, phrase!("The connection was closed."))
}
