//! An agent's process, and all that it sends as one queue in the order of sending.

use std::io;
use std::process::ExitStatus;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    RequestPermissionRequest, RequestPermissionResponse, SessionNotification, SessionUpdate,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, ConnectTo, Error, JsonRpcMessage, JsonRpcNotification, Lines, UntypedMessage,
    is_connection_terminated, is_incoming_transport_closed, on_receive_notification,
    on_receive_request,
};
use futures::{SinkExt, Stream, StreamExt};
use i18n::{Message, message};
use protocol::{sanitize, shorten};
use sandbox::Process;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::task::AbortOnDropHandle;
use workspace::Output;

use crate::questions::{FORM_METHOD, Form};
use crate::{AgentError, CurrentMasks, Definition, Environment};

const MAX_LINE_BYTES: usize = 16 << 20;

/// With this many messages unread, the agent has to wait.
const QUEUE_LENGTH: usize = 16;

/// How long an agent that is ending is given for each of: closing its output, exiting, and closing
/// its errors.
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

const MAX_QUOTED_CHARS: usize = 300;

/// How many of the last lines of an agent's errors are searched for the one to quote.
const LINES_SEARCHED: usize = 30;

/// A secret that is shorter than this, such as the key of a local server, could be any word.
const SHORTEST_SECRET: usize = 8;

/// A shell exits with one of these if a program cannot be run or found.
const NOT_STARTED_CODES: [i32; 2] = [126, 127];

/// What an agent answers a request of ours with.
pub(crate) type Response = Result<Value, Error>;

/// One thing that comes from an agent.
pub(crate) enum Incoming {
    Update(SessionUpdate),
    Request(
        RequestPermissionRequest,
        Responder<RequestPermissionResponse>,
    ),
    Form(Form),
    Response(Purpose, Response),
    /// The agent has gone.
    Ended(AgentError),
}

/// What a request of ours was for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Purpose {
    Opening,
    SetOption,
    Prompt,
    /// The steer tells the agent of all the session's events up to and including this one.
    Steer {
        through: u64,
    },
}

/// A connection to a running agent. Dropping it ends the agent, and all that it has started.
pub(crate) struct Connection {
    peer: ConnectionTo<Agent>,
    receiver: mpsc::Receiver<Incoming>,
    sender: mpsc::Sender<Incoming>,
    _task: AbortOnDropHandle<()>,
}

impl Connection {
    /// Connects to the agent's process.
    pub async fn open(
        definition: &Definition,
        mut process: Process,
        environment: &Environment<'_>,
    ) -> Result<Self, AgentError> {
        let pipes = process
            .take_pipes()
            .map_err(|error| definition.start_error(error.to_string()))?;
        let (sender, mut receiver) = mpsc::channel(QUEUE_LENGTH);
        let (peer_sender, peer_receiver) = oneshot::channel();
        let bad_line = Arc::new(OnceLock::new());

        let writer = FramedWrite::new(pipes.stdin, LinesCodec::new());
        let writer = SinkExt::<String>::sink_map_err(writer, io::Error::other);
        let reader = LineReader {
            lines: FramedRead::new(
                pipes.stdout,
                LinesCodec::new_with_max_length(MAX_LINE_BYTES),
            ),
            queue: sender.clone(),
            bad_line: bad_line.clone(),
            masks: environment.masks.clone(),
        };
        let transport = Lines::new(writer, reader.into_stream());
        let serving = serve(transport, sender.clone(), peer_sender);

        let reading_errors = read_last_words(
            pipes.stderr,
            environment.secrets.clone(),
            environment.masks.clone(),
        );
        let supervisor = Supervisor {
            definition: definition.clone(),
            process,
            last_words: AbortOnDropHandle::new(tokio::spawn(reading_errors)),
            bad_line,
            queue: sender.clone(),
        };
        let task = AbortOnDropHandle::new(tokio::spawn(supervisor.run(serving)));

        let Ok(peer) = peer_receiver.await else {
            // The connection ended before it began, and the supervisor is about to say why.
            loop {
                if let Some(Incoming::Ended(cause)) = receiver.recv().await {
                    return Err(cause);
                }
            }
        };
        Ok(Self {
            peer,
            receiver,
            sender,
            _task: task,
        })
    }

    /// Sends a request. Its response comes through [`Self::next`], unless the agent has gone, and
    /// then [`Incoming::Ended`] comes instead.
    pub fn send_request(&self, purpose: Purpose, request: impl JsonRpcMessage) {
        let queue = self.sender.clone();
        let enqueue = move |response: Response| async move {
            if !response.as_ref().is_err_and(is_disconnection) {
                let _ = queue.send(Incoming::Response(purpose, response)).await;
            }
            Ok(())
        };
        if let Ok(request) = request.to_untyped_message() {
            let _ = self.peer.send_request(request).on_receiving_result(enqueue);
        }
    }

    pub fn send_notification(&self, notification: impl JsonRpcNotification) {
        let _ = self.peer.send_notification(notification);
    }

    /// Waits for the next thing from the agent. It is safe to cancel.
    pub async fn next(&mut self) -> Incoming {
        match self.receiver.recv().await {
            Some(incoming) => incoming,
            // The queue cannot close, since this connection holds a sender.
            None => std::future::pending().await,
        }
    }
}

fn is_disconnection(error: &Error) -> bool {
    is_incoming_transport_closed(error) || is_connection_terminated(error)
}

/// Owns an agent's process, and says why it has gone once it has.
struct Supervisor {
    definition: Definition,
    process: Process,
    last_words: AbortOnDropHandle<String>,
    bad_line: Arc<OnceLock<Message>>,
    queue: mpsc::Sender<Incoming>,
}

impl Supervisor {
    async fn run(mut self, serving: impl Future<Output = Result<(), Error>>) {
        let exited = async {
            let _ = self.process.wait().await;
            sleep(EXIT_TIMEOUT).await;
        };
        tokio::select! {
            _ = serving => {}
            // Something that the agent started may hold its output open.
            () = exited => {}
        }

        let status = match timeout(EXIT_TIMEOUT, self.process.wait()).await {
            Ok(Ok(status)) => Some(status),
            _ => None,
        };
        drop(self.process);
        let last_words = match timeout(EXIT_TIMEOUT, self.last_words).await {
            Ok(Ok(words)) => words,
            _ => String::new(),
        };

        let cause = match self.bad_line.get() {
            Some(line) => AgentError::BadOutput {
                title: self.definition.title,
                line: line.clone(),
            },
            None => exit_error(self.definition, status, last_words),
        };
        let _ = self.queue.send(Incoming::Ended(cause)).await;
    }
}

fn exit_error(
    definition: Definition,
    status: Option<ExitStatus>,
    last_words: String,
) -> AgentError {
    let code = status.and_then(|status| status.code());
    if code.is_some_and(|code| NOT_STARTED_CODES.contains(&code)) {
        return definition.start_error(last_words);
    }

    let title = definition.title;
    match status {
        Some(status) => AgentError::Exited {
            title,
            status,
            last_words,
        },
        None => AgentError::Closed { title, last_words },
    }
}

/// Speaks the protocol until the agent's output ends, and puts what it sends in the queue.
///
/// No handler waits for a person. An update that is not understood is ignored, and such a request
/// is refused.
async fn serve(
    transport: impl ConnectTo<Client> + 'static,
    queue: mpsc::Sender<Incoming>,
    peer_sender: oneshot::Sender<ConnectionTo<Agent>>,
) -> Result<(), Error> {
    let form_queue = queue.clone();
    let update_queue = queue.clone();
    let on_notification = async move |message: UntypedMessage, _: ConnectionTo<Agent>| {
        if let Ok(notification) =
            SessionNotification::parse_message(&message.method, &message.params)
        {
            let _ = update_queue
                .send(Incoming::Update(notification.update))
                .await;
        }
        Ok(())
    };
    let on_permission_request =
        async move |request: RequestPermissionRequest,
                    responder: Responder<RequestPermissionResponse>,
                    _: ConnectionTo<Agent>| {
            let _ = queue.send(Incoming::Request(request, responder)).await;
            Ok(())
        };
    let on_other_request =
        async move |message: UntypedMessage, responder: Responder, _: ConnectionTo<Agent>| {
            if message.method != FORM_METHOD {
                return responder.respond_with_error(Error::method_not_found());
            }
            let params = message.params;
            let _ = form_queue
                .send(Incoming::Form(Form { params, responder }))
                .await;
            Ok(())
        };

    Client
        .v1()
        .on_receive_notification(on_notification, on_receive_notification!())
        .on_receive_request(on_permission_request, on_receive_request!())
        .on_receive_request(on_other_request, on_receive_request!())
        .connect_with(transport, async |peer: ConnectionTo<Agent>| {
            let _ = peer_sender.send(peer.clone());
            peer.incoming_closed().await;
            Ok(())
        })
        .await
}

/// Reads an agent's output up to the first line that is no message. The library would answer such a
/// line and go on waiting.
struct LineReader {
    lines: FramedRead<ChildStdout, LinesCodec>,
    queue: mpsc::Sender<Incoming>,
    /// This is set to what the user is shown of the line that was no message.
    bad_line: Arc<OnceLock<Message>>,
    masks: CurrentMasks,
}

/// The part that every JSON-RPC message has.
#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "jsonrpc")]
    _version: String,
}

impl LineReader {
    fn into_stream(self) -> impl Stream<Item = io::Result<String>> {
        futures::stream::unfold(self, async |mut reader| {
            let line = reader.next_message().await?;
            Some((Ok(line), reader))
        })
    }

    async fn next_message(&mut self) -> Option<String> {
        // The library's own queue has no limit, so nothing is read until ours has room.
        drop(self.queue.reserve().await);

        let bad_line = loop {
            // Masking whole lines covers every field. A token needs no escapes in JSON, nor does a mask.
            let line = self.lines.next().await?;
            match line.map(|line| (self.masks)().apply(&line)) {
                Ok(line) if line.trim().is_empty() => {}
                Ok(line) if serde_json::from_str::<Envelope>(&line).is_ok() => return Some(line),
                Ok(line) => break Message::from(quote(&line)),
                Err(_) => break message!("agents-unreadable-line"),
            }
        };
        let _ = self.bad_line.set(bad_line);
        None
    }
}

/// Reads an agent's errors to their end, and returns the most telling line with its secrets masked.
/// A program whose errors are not read would block.
async fn read_last_words(
    mut errors: ChildStderr,
    secrets: Vec<String>,
    masks: CurrentMasks,
) -> String {
    let mut output = Output::default();
    let mut buffer = vec![0; 8192];
    while let Ok(length @ 1..) = errors.read(&mut buffer).await {
        output.push(&buffer[..length]);
    }

    let mut text = masks().apply(&output.text());
    for secret in &secrets {
        if secret.len() >= SHORTEST_SECRET {
            text = text.replace(secret, "[hidden]");
        }
    }

    // Node.js ends a crash with its stack and its version, so the last line may say nothing.
    let error_line = text
        .lines()
        .rev()
        .take(LINES_SEARCHED)
        .find(|line| states_error(line));
    let line = error_line.or(text.lines().last()).unwrap_or_default();
    quote(line.trim())
}

fn states_error(line: &str) -> bool {
    line.to_lowercase().contains("error") && !line.starts_with(char::is_whitespace)
}

/// Makes a line of an agent's fit to show.
fn quote(line: &str) -> String {
    sanitize(&shorten(line, MAX_QUOTED_CHARS))
        .trim_end()
        .to_owned()
}
