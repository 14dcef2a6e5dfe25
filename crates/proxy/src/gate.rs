//! What the proxy asks of the host, and tells it.

use protocol::Contact;

/// Decides where one command may connect, and learns where it did.
pub trait Gate: Send + Sync + 'static {
    /// Waits until the connection is allowed or refused. The future is dropped if the client hangs
    /// up. `domain` is in lower case and has no final dot, and an IPv6 address is in brackets.
    fn admit(&self, domain: &str, port: u16) -> impl Future<Output = Result<(), Refused>> + Send;

    /// The connection is made. No byte of the client's is passed on until this returns.
    fn reached(&self, contact: Contact) -> impl Future<Output = ()> + Send;

    /// The proxy's own rules have refused the connection, or the user's proxy stands in its way.
    /// `reason` is a sentence for the model, since few clients show why a tunnel was refused.
    fn refused(&self, contact: Contact, reason: String) -> impl Future<Output = ()> + Send;

    /// Returns when an admitted domain is no longer allowed, and at once if that is so already.
    /// The proxy then closes the connection.
    fn revoked(&self, domain: &str) -> impl Future<Output = ()> + Send;

    /// Returns the patterns that are allowed now, for the browsers' PAC file.
    fn allowed_domains(&self) -> Vec<String>;
}

/// The gate's refusal, with the text of the 403.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refused(pub String);
