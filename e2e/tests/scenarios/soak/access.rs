//! Kills the host while plans grant domains and connections wait on cards. What the web server saw
//! is then held against the users' decisions.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use countersign_e2e::{Fixture, Host, Internet, Model, Reply, eventually, require};
use protocol::ask::About;
use protocol::event::Kind;
use protocol::{Ask, AskSettled, HeldConnection, PlanStatus, ToolFinished, ToolOutcome, Verdict};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{CLIENTS, Client, crash, kills};
use crate::{PLAN, tool_names};

/// Every plan lists this domain.
const LISTED: &str = "packages.example.org";

/// Only a card can allow this domain.
const UNLISTED: &str = "other.example.org";

/// The users never allow this domain.
const UNWANTED: &str = "third.example.org";

/// A user moves on to a new session after this many calls, so that requests stay small.
const CALLS_PER_SESSION: usize = 30;

/// The users have seen a card this many times.
static CARDS_SEEN: AtomicUsize = AtomicUsize::new(0);

/// Plays a model that plans when it may, and otherwise mostly runs commands. Each command starts
/// with its own number, which is also the path of every page that it asks for.
fn model(request: &Value) -> Reply {
    static REPLIES: AtomicUsize = AtomicUsize::new(0);
    if tool_names(request).contains(&"ExitPlanMode") {
        let terms = json!({"plan": PLAN, "uses": {"domains": [LISTED]}});
        return Reply::default().calls("ExitPlanMode", terms);
    }

    let number = REPLIES.fetch_add(1, Ordering::Relaxed);
    let curl = |domain: &str| format!("curl -fs {domain}/{number}");
    let script = match number % 4 {
        0 => return Reply::default().says("That is done now."),
        // This command ends while its card may still be open.
        1 => format!("{} & sleep 0.6", curl(UNLISTED)),
        2 => [LISTED, UNLISTED].map(curl).join("; "),
        _ => [UNLISTED, LISTED, UNWANTED].map(curl).join("; "),
    };
    Reply::default().calls("Bash", json!({"command": format!(": {number}; {script}")}))
}

/// Drives sessions through the JSON API, and decides their cards at random.
struct User {
    client: Client,
    random: fastrand::Rng,
    /// The verdicts that the host has accepted, by the id of their card.
    verdicts: HashMap<String, Verdict>,
}

impl User {
    async fn work(
        seed: u64,
        http: reqwest::Client,
        mut url: watch::Receiver<String>,
        is_over: watch::Receiver<bool>,
    ) -> Self {
        let mut user = Self {
            client: Client::default(),
            random: fastrand::Rng::with_seed(seed),
            verdicts: HashMap::new(),
        };
        let mut calls = 0;
        while !*is_over.borrow() {
            let request_id = format!("{seed}-{calls}");
            if calls % CALLS_PER_SESSION == 0 {
                let body = json!({"requestId": request_id, "planModeEnabled": true});
                let created = user.client.call(&http, &mut url, "session.create", body);
                let id = created.await.unwrap()["sessionId"].take();
                user.client.sessions.push(id.as_str().unwrap().to_owned());
                calls += 1;
                continue;
            }

            let id = json!(user.client.sessions.last());
            let body = json!({"sessionId": id});
            let session = user.client.call(&http, &mut url, "session.get", body);
            let session = session.await.unwrap();
            assert_no_card_of_an_ended_command(&session);
            tokio::time::sleep(Duration::from_millis(user.random.u64(10..100))).await;

            let Some((name, mut body)) = user.next_call(&session) else {
                continue;
            };
            body["sessionId"] = id;
            body["requestId"] = request_id.into();
            calls += 1;
            let answer = user.client.call(&http, &mut url, name, body.clone()).await;
            if let Some(card) = body["approvalId"].as_str()
                && answer.is_some()
            {
                user.verdicts.insert(card.to_owned(), verdict_of(&body));
            }
        }
        user
    }

    /// Returns the name and the body of the call that moves a session on, if it needs one.
    fn next_call(&mut self, session: &Value) -> Option<(&'static str, Value)> {
        let card = &session["approvals"][0];
        if !card.is_null() {
            CARDS_SEEN.fetch_add(1, Ordering::Relaxed);
            return Some(self.decide(card));
        }

        match session["status"].as_str().unwrap() {
            "waiting" => Some(("plan.decide", json!({"kind": "execute"}))),
            "paused" => Some(("session.resume", json!({}))),
            "idle" => {
                let body = json!({"text": "Go on", "planModeEnabled": self.random.bool()});
                Some(("session.prompt", body))
            }
            _ => None,
        }
    }

    fn decide(&mut self, card: &Value) -> (&'static str, Value) {
        if self.random.u8(..10) == 0 {
            return ("session.stop", json!({}));
        }
        let allow = card["connection"]["domain"] != UNWANTED && self.random.u8(..4) != 0;
        let for_plan = allow && card["forPlan"] == true && self.random.bool();
        let body = json!({"approvalId": card["id"], "allow": allow, "forPlan": for_plan});
        ("approval.decide", body)
    }
}

fn verdict_of(decision: &Value) -> Verdict {
    if decision["forPlan"] == true {
        Verdict::AllowForPlan
    } else if decision["allow"] == true {
        Verdict::AllowOnce
    } else {
        Verdict::Deny
    }
}

fn assert_no_card_of_an_ended_command(session: &Value) {
    for card in session["approvals"].as_array().unwrap() {
        let command = card["connection"]["command"].as_str().unwrap();
        for entry in session["transcript"].as_array().unwrap() {
            if entry["subject"] == command {
                assert_eq!(entry["outcome"], Value::Null, "{session:#}");
            }
        }
    }
}

/// What the logs of all sessions come to.
#[derive(Default)]
struct Totals {
    /// Each page that a command was entitled to at some time, as the web server would record it.
    allowed_pages: HashSet<String>,
    verdicts: HashMap<String, Verdict>,
    plans: usize,
    cards: usize,
    cards_caught_by_a_kill: usize,
}

/// Follows one session's log. It works out what is allowed from the decisions alone, and not from
/// the host's own record of its grants.
#[derive(Default)]
struct Replay {
    is_planning: bool,
    is_plan_in_force: bool,
    plan_domains: Vec<String>,
    /// The number of each command that runs, by the key of its call.
    running: HashMap<String, String>,
    open_cards: HashMap<String, HeldConnection>,
    /// These calls had a card withdrawn.
    withdrawn: HashSet<String>,
    /// These calls were caught by a kill.
    killed: HashSet<String>,
}

impl Replay {
    fn add_to(totals: &mut Totals, events: Vec<Kind>) {
        let mut replay = Self::default();
        for event in events {
            replay.apply(event, totals);
            if replay.is_plan_in_force && !replay.is_planning {
                for number in replay.running.values() {
                    for domain in &replay.plan_domains {
                        totals.allowed_pages.insert(format!("{domain}/{number}"));
                    }
                }
            }
        }

        assert!(replay.open_cards.is_empty(), "{:#?}", replay.open_cards);
        totals.cards_caught_by_a_kill += replay.withdrawn.intersection(&replay.killed).count();
    }

    fn apply(&mut self, event: Kind, totals: &mut Totals) {
        match event {
            Kind::PlanModeSet(mode) => self.is_planning = mode.enabled,
            Kind::ContractSet(contract) => self.is_plan_in_force = contract.is_in_force,
            Kind::PlanMarked(marked)
                if marked.marker.as_ref().unwrap().status() == PlanStatus::Approved =>
            {
                self.plan_domains = vec![LISTED.to_owned()];
                totals.plans += 1;
            }
            Kind::ToolStarted(call) if call.name == "Bash" => {
                let number = call.subject.split([' ', ';']).nth(1).unwrap();
                self.running.insert(call.key, number.to_owned());
            }
            Kind::ToolFinished(finished) => self.end_command(&finished),
            Kind::Asked(ask) => {
                self.open_card(ask);
                totals.cards += 1;
            }
            Kind::AskSettled(settled) => self.settle_card(&settled, totals),
            _ => {}
        }
    }

    fn end_command(&mut self, finished: &ToolFinished) {
        let key = &finished.call.as_ref().unwrap().key;
        self.running.remove(key);
        if finished.outcome() == ToolOutcome::Unknown {
            self.killed.insert(key.clone());
        }
    }

    fn open_card(&mut self, ask: Ask) {
        let Some(About::Approval(approval)) = ask.about else {
            panic!("{ask:#?}");
        };
        let connection = approval.connection.unwrap();
        assert!(self.running.contains_key(&connection.key), "{connection:?}");
        assert!(self.open_cards.is_empty(), "{:#?}", self.open_cards);
        self.open_cards
            .insert(ask.marker.unwrap().plan_id, connection);
    }

    fn settle_card(&mut self, settled: &AskSettled, totals: &mut Totals) {
        let id = &settled.marker.as_ref().unwrap().plan_id;
        let HeldConnection { key, domain, .. } = self.open_cards.remove(id).unwrap();
        let verdict = settled.verdict();
        if verdict == Verdict::Unspecified {
            self.withdrawn.insert(key);
            return;
        }

        let number = self.running.get(&key).expect("the command still runs");
        totals.verdicts.insert(id.clone(), verdict);
        if verdict == Verdict::AllowOnce {
            totals.allowed_pages.insert(format!("{domain}/{number}"));
        } else if verdict == Verdict::AllowForPlan {
            self.plan_domains.push(domain);
        }
    }
}

#[tokio::test]
async fn only_what_was_allowed_is_reached_and_no_card_outlives_its_command_across_kills() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let model = Model::start(Fixture::by_rule(model)).await;
    let mut host = Host::start(model.flags()).await;
    let url = watch::Sender::new(host.url.clone());
    let is_over = watch::Sender::new(false);
    let mut users = Vec::new();
    for seed in 0..CLIENTS {
        let http = host.http.clone();
        let work = User::work(seed, http, url.subscribe(), is_over.subscribe());
        users.push(tokio::spawn(work));
    }

    let kills = kills();
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..kills {
        // However slow the machine is, each host lives long enough to raise some cards.
        let enough = CARDS_SEEN.load(Ordering::Relaxed) + random.usize(1..6);
        eventually(async || {
            let seen = CARDS_SEEN.load(Ordering::Relaxed);
            require(seen >= enough, "the sessions raise no more cards")
        })
        .await;
        tokio::time::sleep(Duration::from_millis(random.u64(..200))).await;
        crash(&mut host, &url).await;
    }
    is_over.send_replace(true);
    let users = futures::future::try_join_all(users).await.unwrap();
    crash(&mut host, &url).await;

    let mut totals = Totals::default();
    let mut accepted = HashMap::new();
    for user in users {
        for id in &user.client.sessions {
            host.until(id, "/approvals", json!([])).await;
            Replay::add_to(&mut totals, host.logged_events(id));
        }
        accepted.extend(user.verdicts);
    }
    assert_eq!(totals.verdicts, accepted);

    let visits = internet.visits();
    for page in &visits {
        assert!(totals.allowed_pages.remove(page), "{page} was not allowed");
    }

    let decided = |wanted: Verdict| accepted.values().filter(|given| **given == wanted).count();
    println!(
        "{kills} kills: {} plans approved, {} pages reached, {} cards raised during a command: \
         {} allowed once, {} for the plan, {} denied, {} withdrawn, of which {} by a kill",
        totals.plans,
        visits.len(),
        totals.cards,
        decided(Verdict::AllowOnce),
        decided(Verdict::AllowForPlan),
        decided(Verdict::Deny),
        totals.cards - accepted.len(),
        totals.cards_caught_by_a_kill,
    );
    assert!(totals.plans > 0 && totals.cards > 0 && !visits.is_empty());
}
