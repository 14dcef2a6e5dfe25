//! A plan carries its access, and commands get that and no more. This file has the steps that the
//! stories share.

mod amendments;
mod bad_input;
mod cards;
mod checks;
mod grants;
mod planning;
mod routes;
mod spaces;
mod terminal;
mod upgrade;

use serde_json::{Value, json};

use crate::trust::test_bed::{TWO_STEPS, TestBed, call, orders, run, tick_both};

/// This is the domain that most plans here list.
const PACKAGES: &str = "packages.example.org";

/// No plan lists this domain.
const OTHER: &str = "other.example.org";

/// This command changes the user's real home folder only if it runs outside the sandbox.
const UNCONFINED: &str = "echo ran >> ~/outside";

/// Returns a command that asks the proxy for a page, as clients do for plain HTTP.
fn curl(page: &str) -> String {
    format!("curl -fsS http://{page}")
}

/// Returns a command that fetches a page through a tunnel, as clients do for HTTPS. It prints
/// neither the domain nor the proxy's reason if it is refused.
fn curl_by_tunnel(page: &str) -> String {
    format!("curl -fsS --proxytunnel http://{page}")
}

fn hello(host: &str) -> String {
    format!("Hello from {host}")
}

fn job(command: &str) -> Value {
    call("Bash", json!({"command": command, "background": true}))
}

fn web_fetch(page: &str) -> Value {
    call("WebFetch", json!({"url": format!("http://{page}")}))
}

/// Returns a call that lasts until a shell condition holds.
fn wait_until(condition: &str) -> Value {
    run(&format!("until {condition}; do sleep 0.02; done"))
}

/// Returns the call that proposes a plan of two steps with these terms.
fn proposal(mut terms: Value) -> Value {
    terms["plan"] = TWO_STEPS.into();
    call("ExitPlanMode", terms)
}

/// Returns the orders to do some work, and then to mark the plan's steps as completed.
fn finishing(work: &[Value]) -> String {
    orders(&[work, &[tick_both()]].concat())
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} should be in:\n{text}");
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} should not be in:\n{text}");
}

/// Returns one field of each of the report's checks.
fn of_checks(session: &Value, field: &str) -> Value {
    let checks = session["report"]["checks"].as_array();
    let checks = checks.unwrap_or_else(|| panic!("There is no report in {session:#}"));
    checks.iter().map(|check| check[field].clone()).collect()
}

impl TestBed {
    /// Starts a session whose model proposes a plan with these terms, and returns its id.
    async fn propose(&self, terms: Value) -> String {
        let id = self.start_planning(&orders(&[proposal(terms)])).await;
        self.until(&id, "/plan/status", "pending").await;
        id
    }

    /// Approves the pending plan as it stands.
    async fn launch(&self, id: &str, work: &[Value]) {
        let body = json!({"sessionId": id, "kind": "execute", "input": finishing(work)});
        self.call("plan.decide", body).await;
    }

    /// Approves the pending plan with the user's own version of its access.
    async fn launch_with_uses(&self, id: &str, uses: Value, work: &[Value]) {
        let edited = json!({"uses": uses});
        let input = finishing(work);
        let body = json!({"sessionId": id, "kind": "execute", "edited": edited, "input": input});
        self.call("plan.decide", body).await;
    }

    /// Proposes and approves a plan in a new session, and returns the session's id.
    async fn start_plan(&self, terms: Value, work: &[Value]) -> String {
        let id = self.propose(terms).await;
        self.launch(&id, work).await;
        id
    }

    /// Waits for the end of the run, which no card may interrupt, and returns the session.
    async fn finish(&self, id: &str) -> Value {
        let session = self.settle(id).await;
        assert_eq!(session["status"], "idle", "{session:#}");
        session
    }

    /// Waits until the only open card is about this subject, and returns it.
    async fn until_card(&self, id: &str, pointer: &str, subject: &str) -> Value {
        let pointer = format!("/approvals/0/{pointer}");
        let mut cards = self.until(id, &pointer, subject).await["approvals"].take();
        assert_eq!(cards.as_array().unwrap().len(), 1, "{cards:#}");
        cards[0].take()
    }

    /// Waits until a connection to this domain is held on a card, and returns the card.
    async fn until_held(&self, id: &str, domain: &str) -> Value {
        self.until_card(id, "connection/domain", domain).await
    }

    /// Decides the open card. `decision` has the fields of `approval.decide`.
    async fn answer(&self, id: &str, mut decision: Value) {
        decision["sessionId"] = id.into();
        self.call("approval.decide", decision).await;
    }

    async fn allow(&self, id: &str) {
        self.answer(id, json!({"allow": true})).await;
    }

    async fn deny(&self, id: &str) {
        self.answer(id, json!({"allow": false})).await;
    }

    /// Has the model ask for a domain in a new turn, and denies the card that this must raise.
    async fn assert_asks_for(&self, id: &str, domain: &str) {
        let attempt = run(&curl(&format!("{domain}/never")));
        self.prompt(id, &orders(&[attempt])).await;
        self.until_held(id, domain).await;
        self.deny(id).await;
        self.finish(id).await;
    }

    /// Returns how often [`UNCONFINED`] has run outside the sandbox.
    fn unconfined_runs(&self) -> usize {
        let log = std::fs::read_to_string(self.home().join("outside"));
        log.unwrap_or_default().lines().count()
    }

    /// Returns the system prompt of the newest request.
    fn system_prompt(&self) -> String {
        let request = self.model.requests().pop().unwrap();
        request["messages"][0]["content"].to_string()
    }

    /// Returns how often the newest request has `text`.
    fn times_told(&self, text: &str) -> usize {
        let request = self.model.requests().pop().unwrap();
        request["messages"].to_string().matches(text).count()
    }
}
