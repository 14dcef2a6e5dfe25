//! Answers the proxy for one command: which connections go on, and which wait for the user.

use std::sync::Arc;
use std::time::Duration;

use masks::Masks;
use protocol::{Contact, HostInfo};
use proxy::{Gate, Refused};
use session::{ConnectionStatus, Input, NetworkAccess};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use workspace::NetworkStatus;

use super::SessionLink;

/// A card is raised only for a connection that is still wanted after this long. Some programs call
/// home as they exit, and do not wait for an answer.
const CARD_DELAY: Duration = Duration::from_millis(500);

/// A command that hangs up after waiting this long has run into a time-out of its own.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct CommandGate {
    session: Arc<SessionLink>,
    /// The key of the command's call.
    key: String,
    /// The secrets that no card, note or report may show in a domain.
    masks: Masks,
    status: watch::Sender<NetworkStatus>,
}

impl CommandGate {
    pub fn new(session: Arc<SessionLink>, key: &str, masks: Masks) -> Self {
        Self {
            session,
            key: key.to_owned(),
            masks,
            status: watch::Sender::default(),
        }
    }

    pub fn status(&self) -> watch::Receiver<NetworkStatus> {
        self.status.subscribe()
    }

    /// Adds a sentence on something that the command was refused to its output.
    pub fn tell_model(&self, reason: String) {
        let reason = self.masks.apply_to_domain(&reason);
        self.status.send_modify(|status| status.add_refusal(reason));
    }

    async fn record(&self, mut contact: Contact) {
        // The report takes only valid names, so a plain word stands in for each mask.
        contact.domain = self.masks.apply_to_domain(&contact.domain);
        while let Some(mask) = masks::first_mask(&contact.domain) {
            contact.domain = contact.domain.replace(mask, "masked-secret");
        }
        self.session.record(contact).await;
    }

    fn status_of(&self, domain: &str) -> ConnectionStatus {
        let grants = self.session.workspace_grants();
        let access = self.session.access.borrow();
        access.connection(&self.key, domain, &grants)
    }

    /// Returns the answer for a domain, unless the user has yet to give it.
    fn answer_for(&self, domain: &str) -> Option<Result<(), String>> {
        match self.status_of(domain) {
            ConnectionStatus::Allowed => Some(Ok(())),
            ConnectionStatus::Refused(reason) => Some(Err(reason)),
            _ if self.masks.apply_to_domain(domain) != domain => Some(Err(format!(
                "The sandbox refused {domain}, since its name holds a secret. If the work needs \
                 it, a plan can list a wildcard that covers it."
            ))),
            ConnectionStatus::NeedsCard | ConnectionStatus::WaitsForCard => None,
        }
    }

    async fn wait_for_user(&self, domain: &str, port: u16) -> Result<(), String> {
        let mut held = Held::new(&self.status, domain);
        let mut changes = Changes::of(&self.session);
        sleep(CARD_DELAY).await;
        loop {
            self.update_card(domain, port).await;
            if let Some(answer) = self.answer_for(domain) {
                held.is_answered = true;
                return answer;
            }
            changes.next().await;
        }
    }

    /// Has the rules raise a card that is needed, or withdraw one that another session has made
    /// needless by allowing its domain for good.
    async fn update_card(&self, domain: &str, port: u16) {
        let _turn = self.session.turn.lock().await;
        let is_due = match self.status_of(domain) {
            ConnectionStatus::NeedsCard => true,
            ConnectionStatus::Allowed => self.session.access.borrow().has_card(&self.key),
            ConnectionStatus::Refused(_) | ConnectionStatus::WaitsForCard => false,
        };
        if is_due {
            let input = Input::ConnectionHeld {
                key: self.key.clone(),
                domain: domain.to_owned(),
                port,
            };
            self.session.reporter.commit(input).await;
        }
    }
}

impl Gate for CommandGate {
    async fn admit(&self, domain: &str, port: u16) -> Result<(), Refused> {
        let answer = match self.answer_for(domain) {
            Some(answer) => answer,
            None => self.wait_for_user(domain, port).await,
        };
        self.status
            .send_modify(|status| status.remove_undecided(domain));

        if let Err(reason) = &answer {
            self.refused(Contact::with_domain(domain, port), reason.clone())
                .await;
        }
        answer.map_err(|reason| Refused(self.masks.apply_to_domain(&reason)))
    }

    async fn reached(&self, contact: Contact) {
        self.record(contact).await;
    }

    async fn refused(&self, mut contact: Contact, reason: String) {
        self.tell_model(reason);
        contact.is_refused = true;
        self.record(contact).await;
    }

    async fn revoked(&self, domain: &str) {
        let mut changes = Changes::of(&self.session);
        while matches!(self.status_of(domain), ConnectionStatus::Allowed) {
            changes.next().await;
        }
    }

    fn allowed_domains(&self) -> Vec<String> {
        let grants = self.session.workspace_grants();
        self.session.access.borrow().domains(&self.key, &grants)
    }
}

/// Follows all that a connection's answer depends on. Another session can change the workspace's
/// grants.
struct Changes {
    access: watch::Receiver<NetworkAccess>,
    info: watch::Receiver<HostInfo>,
}

impl Changes {
    fn of(session: &SessionLink) -> Self {
        Self {
            access: session.access.subscribe(),
            info: session.services.info.subscribe(),
        }
    }

    /// The gate keeps both senders alive, so neither channel closes.
    async fn next(&mut self) {
        tokio::select! {
            _ = self.access.changed() => {}
            _ = self.info.changed() => {}
        }
    }
}

/// Counts a connection as waiting for the user, until it is answered or the command hangs up.
struct Held<'a> {
    status: &'a watch::Sender<NetworkStatus>,
    since: Instant,
    is_answered: bool,
}

impl<'a> Held<'a> {
    fn new(status: &'a watch::Sender<NetworkStatus>, domain: &str) -> Self {
        status.send_modify(|status| {
            status.waiting += 1;
            status.add_undecided(domain);
        });
        Self {
            status,
            since: Instant::now(),
            is_answered: false,
        }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.status.send_modify(|status| {
            status.waiting -= 1;
            if self.is_answered {
                status.has_given_up = false;
            } else if self.since.elapsed() >= SHORTEST_TIMEOUT {
                status.has_given_up = true;
            }
        });
    }
}
