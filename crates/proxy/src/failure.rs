//! Why the proxy does not pass a request on, and the response that says so.

use std::error::Error;
use std::io;

use bytes::Bytes;
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue, PROXY_AUTHENTICATE};
use hyper::{Response, StatusCode};

use crate::NetworkError;
use crate::target::Target;

/// A server's body, or the proxy's own text.
pub(crate) type Body = Either<Incoming, Full<Bytes>>;

/// Each text is for the model, and none may hold the value of a proxy variable.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(
        "The request names no valid host and port. Write them like example.org:443, with no user \
         name, and an international name in its xn-- form."
    )]
    BadTarget,
    #[error(
        "This is Countersign's proxy. Send it a whole http:// URL, or use CONNECT for HTTPS and \
         other protocols."
    )]
    NotForProxy,
    #[error("Countersign's proxy does not pass TRACE requests on.")]
    Trace,
    #[error(
        "Countersign's proxy needs the password that is in this command's HTTP_PROXY variable."
    )]
    NoPassword,
    #[error("{0}")]
    NotAdmitted(String),
    #[error("The client closed the connection while it waited to be allowed.")]
    HungUp,
    #[error(transparent)]
    Network(#[from] NetworkError),
    #[error("Refused: {0} may lead to Countersign's own port, which no command can reach.")]
    OwnPort(String),
    #[error("Refused: too many connections are open to reach {0} too. Open fewer at once.")]
    TooManyOpen(String),
    #[error(
        "Refused: too many connections wait for the user to ask about {0} too. Open fewer at once."
    )]
    TooManyWaiting(String),
    #[error("{target} cannot be reached: {cause}.")]
    Unreachable { target: String, cause: String },
    #[error("{target} cannot be reached through the user's own proxy, set in {variable}: {cause}.")]
    UserProxy {
        target: String,
        variable: &'static str,
        cause: UserProxyError,
    },
}

/// Why the user's proxy gives no connection.
#[derive(Debug, thiserror::Error)]
pub(crate) enum UserProxyError {
    #[error(
        "that is not an http://, socks5:// or socks5h:// URL, and Countersign can use no other. \
         Only the user can change it"
    )]
    Unusable,
    #[error("it wants a user name and password, or has rejected them")]
    Credentials,
    #[error("it answered {0}")]
    Status(StatusCode),
    #[error("it answered with SOCKS error {0}")]
    Socks(u8),
    #[error("it does not speak SOCKS 5")]
    NotSocks,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Http(#[from] hyper::Error),
}

impl Failure {
    /// Names the innermost cause, since hyper's own text says only that a connection failed.
    pub(crate) fn unreachable(target: &Target, mut cause: &dyn Error) -> Self {
        while let Some(source) = cause.source() {
            cause = source;
        }
        Self::Unreachable {
            target: target.to_string(),
            cause: cause.to_string(),
        }
    }

    /// Says whether the gate is to hear of it. It knows its own refusals, and a server that is down
    /// has nothing to do with the sandbox.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::Network(NetworkError::Private(_))
                | Self::OwnPort(_)
                | Self::TooManyOpen(_)
                | Self::TooManyWaiting(_)
                | Self::UserProxy { .. }
        )
    }

    fn status(&self) -> StatusCode {
        match self {
            Self::BadTarget | Self::NotForProxy | Self::Trace | Self::HungUp => {
                StatusCode::BAD_REQUEST
            }
            Self::NoPassword => StatusCode::PROXY_AUTHENTICATION_REQUIRED,
            Self::NotAdmitted(_) | Self::Network(NetworkError::Private(_)) | Self::OwnPort(_) => {
                StatusCode::FORBIDDEN
            }
            Self::TooManyOpen(_) | Self::TooManyWaiting(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Network(_) | Self::Unreachable { .. } | Self::UserProxy { .. } => {
                StatusCode::BAD_GATEWAY
            }
        }
    }

    pub(crate) fn response(&self) -> Response<Body> {
        let mut response = text_response("text/plain; charset=utf-8", format!("{self}\n"));
        *response.status_mut() = self.status();

        let headers = response.headers_mut();
        if matches!(self, Self::NoPassword) {
            let challenge = HeaderValue::from_static("Basic realm=\"Countersign\"");
            headers.insert(PROXY_AUTHENTICATE, challenge);
        } else {
            // What follows may be bytes that were meant for a tunnel.
            headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

pub(crate) fn text_response(content_type: &'static str, text: String) -> Response<Body> {
    let mut response = Response::new(Either::Right(Full::from(text)));
    let content_type = HeaderValue::from_static(content_type);
    response.headers_mut().insert(CONTENT_TYPE, content_type);
    response
}
