//! An agent's process, and all that it sends as one queue in the order of sending.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    RequestPermissionRequest, RequestPermissionResponse, SessionNotification, SessionUpdate,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error, JsonRpcMessage, JsonRpcNotification, Lines, UntypedMessage,
    is_connection_terminated, is_incoming_transport_closed, on_receive_notification,
    on_receive_request,
};
use futures::{SinkExt, Stream, StreamExt};
use protocol::{sanitize, shorten};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::task::AbortOnDropHandle;
use tools::Output;
use wording::say;

use crate::agent::Place;
use crate::definition::Definition;

const MESSAGE_BYTES: usize = 16 << 20;
/// With this many unread, the agent has to wait.
const BACKLOG: usize = 16;
const LAST_WORDS: Duration = Duration::from_millis(500);
const QUOTED_CHARS: usize = 300;
/// A shell's, for a program that cannot be run or found.
const NOT_STARTED: [i32; 2] = [126, 127];

pub(crate) enum Message {
    Update(SessionUpdate),
    Request(
        RequestPermissionRequest,
        Responder<RequestPermissionResponse>,
    ),
    Answer(Purpose, Result<Value, Error>),
    /// Why it has gone, and what to do.
    Ended(String),
}

/// What a request of ours was for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Purpose {
    Opening,
    Dial,
    Prompt,
    /// It tells all up to this event.
    Steer(u64),
}

/// Dropping it ends the agent, and all that it has started.
pub(crate) struct Connection {
    peer: ConnectionTo<Agent>,
    inbox: mpsc::Receiver<Message>,
    post: mpsc::Sender<Message>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "jsonrpc")]
    _version: String,
}

impl Connection {
    pub async fn open(definition: &Definition, place: &Place<'_>) -> Result<Self, String> {
        let started = place
            .sandbox
            .tether(&definition.command, place.folder, &place.variables);
        let (mut process, input, output, errors) =
            started.map_err(|error| definition.missing(&error.to_string()))?;
        let ((post, inbox), (give_peer, peer), junk) =
            (mpsc::channel(BACKLOG), oneshot::channel(), Arc::default());
        let sink = SinkExt::<String>::sink_map_err(
            FramedWrite::new(input, LinesCodec::new()),
            io::Error::other,
        );
        let talk = talk(
            Lines::new(sink, lines(output, post.clone(), Arc::clone(&junk))),
            post.clone(),
            give_peer,
        );
        let last_words =
            AbortOnDropHandle::new(tokio::spawn(last_words(errors, place.secrets.clone())));
        let (own, ending) = (definition.clone(), post.clone());
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::select! {
                _ = talk => {}
                // Something that it started may hold its output open.
                () = async { drop(process.child.wait().await); sleep(LAST_WORDS).await } => {}
            }
            let status = timeout(LAST_WORDS, process.child.wait())
                .await
                .ok()
                .and_then(Result::ok);
            drop(process);
            let words = timeout(LAST_WORDS, last_words)
                .await
                .ok()
                .and_then(Result::ok)
                .unwrap_or_default();
            let title = &own.title;
            let cause = match (junk.get(), status) {
                (Some(junk), _) => say!(
                    "{title} wrote something that is not the Agent Client Protocol, so it was ended. Check its command and version, then press Resume. {junk}"
                ),
                (_, Some(status))
                    if status
                        .code()
                        .is_some_and(|code| NOT_STARTED.contains(&code)) =>
                {
                    own.missing(&words)
                }
                (_, Some(status)) => {
                    say!("{title} ended unexpectedly ({status}). Resume starts it again. {words}")
                }
                (_, None) => say!("{title} closed its connection. Resume starts it again. {words}"),
            };
            let _ = ending
                .send(Message::Ended(cause.trim_end().to_owned()))
                .await;
        }));
        match peer.await {
            Ok(peer) => Ok(Self {
                peer,
                inbox,
                post,
                _task: task,
            }),
            Err(_) => Err(Self::cause_of_end(inbox).await),
        }
    }

    /// The answer comes through [`Self::next`]. If the agent has gone, that comes instead.
    pub fn ask(&self, purpose: Purpose, request: impl JsonRpcMessage) {
        let post = self.post.clone();
        let take = move |answer: Result<Value, Error>| async move {
            if !answer.as_ref().is_err_and(|error| {
                is_incoming_transport_closed(error) || is_connection_terminated(error)
            }) {
                let _ = post.send(Message::Answer(purpose, answer)).await;
            }
            Ok(())
        };
        let _ = request
            .to_untyped_message()
            .and_then(|request| self.peer.send_request(request).on_receiving_result(take));
    }

    pub fn tell(&self, notification: impl JsonRpcNotification) {
        let _ = self.peer.send_notification(notification);
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Message {
        self.inbox
            .recv()
            .await
            .unwrap_or(Message::Ended(String::new()))
    }

    async fn cause_of_end(mut inbox: mpsc::Receiver<Message>) -> String {
        loop {
            if let Some(Message::Ended(cause)) = inbox.recv().await {
                return cause;
            }
        }
    }
}

/// No handler waits for a person. An update that is not understood is ignored, and such a request refused.
async fn talk(
    transport: impl agent_client_protocol::ConnectTo<Client> + 'static,
    post: mpsc::Sender<Message>,
    give_peer: oneshot::Sender<ConnectionTo<Agent>>,
) -> Result<(), Error> {
    let updates = post.clone();
    let on_update = async move |message: UntypedMessage, _: ConnectionTo<Agent>| {
        if let Ok(SessionNotification { update, .. }) =
            SessionNotification::parse_message(&message.method, &message.params)
        {
            let _ = updates.send(Message::Update(update)).await;
        }
        Ok(())
    };
    let on_permission = async move |request: RequestPermissionRequest,
                                    responder: Responder<RequestPermissionResponse>,
                                    _: ConnectionTo<Agent>| {
        let _ = post.send(Message::Request(request, responder)).await;
        Ok(())
    };
    let on_other = async |_: UntypedMessage, responder: Responder, _: ConnectionTo<Agent>| {
        responder.respond_with_error(Error::method_not_found())
    };
    Client
        .v1()
        .on_receive_notification(on_update, on_receive_notification!())
        .on_receive_request(on_permission, on_receive_request!())
        .on_receive_request(on_other, on_receive_request!())
        .connect_with(transport, async |peer: ConnectionTo<Agent>| {
            let _ = give_peer.send(peer.clone());
            peer.incoming_closed().await;
            Ok(())
        })
        .await
}

/// They end at the first that is no message, which is kept in `junk`. The library would answer it and go on waiting.
fn lines(
    output: ChildStdout,
    post: mpsc::Sender<Message>,
    junk: Arc<OnceLock<String>>,
) -> impl Stream<Item = io::Result<String>> {
    let lines = FramedRead::new(output, LinesCodec::new_with_max_length(MESSAGE_BYTES));
    futures::stream::unfold((lines, post, junk), async |(mut lines, post, junk)| {
        // The library's own queue has no limit.
        drop(post.reserve().await);
        let fault = loop {
            match lines.next().await? {
                Ok(line) if line.trim().is_empty() => {}
                Ok(line) if serde_json::from_str::<Envelope>(&line).is_ok() => {
                    return Some((Ok(line), (lines, post, junk)));
                }
                Ok(line) => break sanitize(&shorten(&line, QUOTED_CHARS)),
                Err(_) => break say!("A line was over 16 MB, or not UTF-8."),
            }
        };
        let _ = junk.set(fault);
        None
    })
}

/// A program whose errors are not read would block.
async fn last_words(mut errors: ChildStderr, secrets: Vec<String>) -> String {
    let (mut output, mut buffer) = (Output::default(), vec![0; 8192]);
    while let Ok(length @ 1..) = errors.read(&mut buffer).await {
        output.push(&buffer[..length]);
    }
    // A short one, such as a local server takes, could be any word.
    let text = secrets
        .iter()
        .filter(|secret| secret.len() >= 8)
        .fold(output.text(), |text, secret| {
            text.replace(secret, "[hidden]")
        });
    // Node.js ends a crash with its stack and its version.
    let says_error = |line: &&str| {
        line.to_lowercase().contains("error") && !line.starts_with(char::is_whitespace)
    };
    let line = text
        .lines()
        .rev()
        .take(30)
        .find(says_error)
        .or(text.lines().last());
    sanitize(&shorten(line.unwrap_or_default().trim(), QUOTED_CHARS))
}
