//! One device's connection: it opens the device's sealed frames, answers them, and passes on what
//! the device subscribes to.

use std::convert::Infallible;
use std::time::Duration;

use channel::{Channel, PublicKey};
use futures::future::{BoxFuture, OptionFuture};
use futures::stream::{FuturesUnordered, StreamExt};
use i18n::message;
use prost::Message as _;
use protocol::client_message::Body as Request;
use protocol::host_message::Body;
use protocol::{
    ClientMessage, Cursor, Dropped, Heartbeat, HostMessage, Reason, Refusal, Rights, SessionId,
    Subscribe, Unavailable,
};
use tokio::sync::{broadcast, oneshot};
use tokio::time::{Instant, sleep_until};

use super::handshake::{Wire, admit};
use super::{Server, requests};
use crate::services::Services;
use crate::services::devices::{Devices, OpenTab, Sender, host_name};
use crate::sessions::Subscription;

/// A connection that is silent for this long is closed. Clients ping more often, even from a hidden
/// tab, whose timers fire once a minute.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);
/// With this many requests unanswered, the connection is not read.
const MAX_UNANSWERED: usize = 32;

struct Connection<'a> {
    server: &'a Server,
    services: &'a Services,
    wire: &'a mut Wire,
    channel: Channel,
    device: PublicKey,
    tab: OpenTab,
    /// The session that the device has on screen, or empty.
    session_id: String,
    subscription: Option<broadcast::Receiver<Box<Body>>>,
    /// The answers that take time. Each is sent when it is ready.
    slow_answers: FuturesUnordered<BoxFuture<'static, Body>>,
    /// Dropping this gives up the last attempt to connect a model.
    model_attempt: Option<oneshot::Sender<Infallible>>,
}

/// Admits a device, and serves it until it hangs up, falls silent or is revoked.
pub(super) async fn serve(server: &Server, wire: &mut Wire) -> Result<(), Refusal> {
    let devices = &server.services.devices;
    let accepted = admit(devices, wire).await?;
    let device = accepted.device;

    let connection = Connection {
        server,
        services: &server.services,
        wire,
        channel: accepted.channel,
        device,
        tab: OpenTab::new(devices.clone(), device),
        session_id: String::new(),
        subscription: None,
        slow_answers: FuturesUnordered::new(),
        model_attempt: None,
    };

    // Revoking a device also ends a connection that is waiting for it to take a frame.
    tokio::select! {
        biased;
        () = wait_until_revoked(devices, device) => devices.get(device).map(|_| ()),
        ending = connection.run(&accepted.initial_subscription) => ending,
    }
}

async fn wait_until_revoked(devices: &Devices, device: PublicKey) {
    let mut changes = devices.subscribe();
    let _ = changes
        .wait_for(|all| all.iter().all(|paired| paired.key != device))
        .await;
}

impl Connection<'_> {
    /// Serves the device. `initial_subscription` is the `Subscribe` that came with its handshake.
    async fn run(mut self, initial_subscription: &[u8]) -> Result<(), Refusal> {
        let services = self.services;
        let mut info = services.info.subscribe();
        let mut session_changes = services.session_list.subscribe();

        let first_info = Body::Info(info.borrow_and_update().clone());
        self.send(first_info).await?;
        let mut device_changes = services.devices.subscribe();
        self.send(self.device_list()?).await?;

        // The list grows with the number of sessions, so the one on screen goes first.
        if let Ok(subscribe) = Subscribe::decode(initial_subscription)
            && !subscribe.session_id.is_empty()
        {
            let answer = self.subscribe(subscribe).await;
            self.send(answer).await?;
        }
        self.send(all_sessions(services).await?).await?;
        self.tab.note_use();

        let mut heard_at = Instant::now();
        loop {
            let has_room = self.slow_answers.len() < MAX_UNANSWERED;
            let session_news = self.subscription.as_mut().map(broadcast::Receiver::recv);

            let body = tokio::select! {
                frame = self.wire.receive(), if has_room => {
                    heard_at = Instant::now();
                    match self.handle_frame(&frame?).await? {
                        Some(answer) => answer,
                        None => continue,
                    }
                }
                Some(answer) = self.slow_answers.next() => answer,
                Some(news) = OptionFuture::from(session_news) => match news {
                    Ok(body) => *body,
                    Err(_) => self.drop_subscription(),
                },
                Ok(()) = info.changed() => Body::Info(info.borrow_and_update().clone()),
                Ok(()) = device_changes.changed() => self.device_list()?,
                change = session_changes.recv() => match change {
                    Ok(list) => Body::Sessions(list),
                    // The connection has fallen behind, so it starts again from the whole list.
                    Err(_) => {
                        session_changes = session_changes.resubscribe();
                        all_sessions(services).await?
                    }
                },
                () = sleep_until(heard_at + SILENCE_TIMEOUT) => return Ok(()),
            };
            self.send(body).await?;
        }
    }

    /// Returns what to answer at once, if anything. An error ends the connection.
    async fn handle_frame(&mut self, frame: &[u8]) -> Result<Option<Body>, Refusal> {
        // Each fragment is answered, so that a long upload on a slow link does not look like a dead
        // host.
        let Some(bytes) = self.channel.open(frame)? else {
            return Ok(Some(pong()));
        };
        let sender = self.services.devices.sender(self.device)?;

        let message = ClientMessage::decode(bytes.as_slice()).ok();
        let answer = match message.and_then(|message| message.body) {
            Some(request) => self.handle_request(request, sender).await,
            None => Err(Refusal::new(
                Reason::Invalid,
                message!("host-message-not-understood"),
            )),
        };
        Ok(answer.unwrap_or_else(|refusal| Some(Body::Refusal(refusal))))
    }

    /// Returns what to answer at once. That is a pong if there is nothing to say or the answer
    /// takes time, except that a command gets only its receipt.
    async fn handle_request(
        &mut self,
        request: Request,
        sender: Sender,
    ) -> Result<Option<Body>, Refusal> {
        let services = self.services;
        let answer = match request {
            Request::Ping(heartbeat) => {
                self.tab.note_ping(heartbeat.idle_ms);
                pong()
            }
            Request::Subscribe(subscribe) => self.subscribe(subscribe).await,
            Request::Command(command) => {
                let receipt = self.server.sessions.post(command, sender).await;
                self.answer_later(async move { Body::Receipt(receipt.await) });
                return Ok(None);
            }
            Request::LoadPage(request) => requests::load_page(&services.store, request).await?,
            Request::LoadDetail(request) => requests::load_detail(&services.store, request).await?,
            Request::Inspect(inspect) => {
                self.answer_later(requests::inspect(
                    self.server.clone(),
                    inspect,
                    sender.rights,
                ));
                pong()
            }
            Request::Introduce(introduction) => {
                requests::introduce(services, self.device, introduction).await?;
                pong()
            }
            Request::CreateLink(request) => {
                Body::Link(services.devices.create_link(&sender, request)?)
            }
            Request::ChangeDevice(request) => {
                services.devices.change(&sender, request).await?;
                pong()
            }
            Request::ChangeWorkspace(request) => {
                sender.rights.require(Rights::Full)?;
                services.workspaces.change(request).await?;
                pong()
            }
            Request::SetWorktreeSettings(settings) => {
                sender.rights.require(Rights::Full)?;
                self.server.sessions.set_worktree_settings(settings).await?;
                pong()
            }
            Request::SetIndex(request) => {
                sender.rights.require(Rights::Full)?;
                let home = services.workspaces.resolve(&request.workspace)?;
                services.indexes.set(&home, request.enabled).await?;
                pong()
            }
            Request::ConnectModel(settings) => {
                let models = services.models.clone();
                let (attempt, is_wanted) = oneshot::channel();
                self.model_attempt = Some(attempt);
                self.answer_later(requests::connect_model(
                    models,
                    settings,
                    sender.rights,
                    is_wanted,
                ));
                pong()
            }
            Request::CancelConnectModel(_) => {
                drop(self.model_attempt.take());
                pong()
            }
            Request::RenameHost(name) => {
                sender.rights.require(Rights::Full)?;
                let name = host_name::save(&services.store, &name).await?;
                services.info.set_name(name);
                pong()
            }
            Request::RemoveModel(id) => {
                sender.rights.require(Rights::Full)?;
                services.models.remove(&id).await?;
                pong()
            }
            Request::ManageMcp(request) => {
                sender.rights.require(Rights::Full)?;
                let mcp = services.mcp.clone();
                self.answer_later(async move { Body::Mcp(mcp.manage(request).await) });
                pong()
            }
        };
        Ok(Some(answer))
    }

    /// Switches to another session, or with an empty id to none. Returns the first message.
    async fn subscribe(&mut self, request: Subscribe) -> Body {
        let Subscribe { session_id, cursor } = request;
        self.session_id.clone_from(&session_id);
        self.subscription = None;
        self.tab.show(&session_id);
        if session_id.is_empty() {
            return pong();
        }

        match open_session(self.server, &session_id, cursor).await {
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

    /// Ends a subscription that has fallen behind or been closed. The device may subscribe again.
    fn drop_subscription(&mut self) -> Body {
        self.subscription = None;
        Body::Dropped(Dropped {
            session_id: self.session_id.clone(),
        })
    }

    fn answer_later(&self, answer: impl Future<Output = Body> + Send + 'static) {
        self.slow_answers.push(Box::pin(answer));
    }

    fn device_list(&self) -> Result<Body, Refusal> {
        let devices = &self.services.devices;
        let viewer = devices.sender(self.device)?;
        Ok(Body::Devices(devices.list(&viewer)))
    }

    async fn send(&mut self, body: Body) -> Result<(), Refusal> {
        let bytes = HostMessage { body: Some(body) }.encode_to_vec();
        for frame in self.channel.seal(&bytes)? {
            self.wire.send(frame).await?;
        }
        Ok(())
    }
}

async fn open_session(
    server: &Server,
    session_id: &str,
    cursor: Option<Cursor>,
) -> Result<Subscription, Refusal> {
    let id: SessionId = session_id.parse()?;

    // The page opens at once, and hears of it later if its report has gone out of date.
    let sessions = server.sessions.clone();
    let refreshed_id = id.clone();
    tokio::spawn(async move { sessions.refresh_report(&refreshed_id).await });

    server.sessions.subscribe(&id, cursor).await
}

async fn all_sessions(services: &Services) -> Result<Body, Refusal> {
    Ok(Body::Sessions(services.session_list.all().await?))
}

fn pong() -> Body {
    Body::Pong(Heartbeat::default())
}
