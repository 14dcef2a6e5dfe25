//! A seeded, hasty user: every click is a double click and every Enter is doubled, between Escape,
//! Back, reloads and a host that goes away.
//!
//! The app must not panic, which fails any scenario. Each word that was typed must end up in the
//! session's log or in a field. The log must hold no more decisions of a kind than the user made.
//! A seed fixes the dice, but not how far the agent has got at each move, so the moves are printed.

use std::time::Duration;

use countersign_e2e::{Device, Fault, Fixture, Reply, Scenario, Tab, eventually, require};
use protocol::event::Kind;
use protocol::{PlanStatus, RunOutcome, Verdict};
use serde_json::{Value, json};

use super::{count_plans, press_twice};
use crate::{APPROVED, ASK, PLAN};

const MOVES: usize = 90;
const WATCHER: &str = include_str!("random.js");

/// Each word that the user types starts with this.
const WORD: &str = "typed";

/// The fields in which the user types. They never press what is meant to discard text.
const FIELDS: &str = ".composer textarea, #open-plan textarea";

/// These patterns match the names of the buttons that the user presses. Those of the first two kinds
/// only open and close things.
const ON_PAGE: &str =
    r"Add|Session menu|Changes|Show sessions|Settings|Devices|Search|Close|Rewind…|\d+ queued";
const ON_CARD: &str = r"Step \d.*|Comment|Strike out|More|Approve with notes|Another plan|Exit plan mode|src/server.rs";
const SENDING: &str = "Send|Queue|Steer|Move up|Resume.*";
const DECIDING: &str =
    "Approve and start|Refine|Send feedback|Ask for another plan|Allow once|Abandon the plan";

/// The layers that Back must close, instead of leaving the session.
const LAYERS: &str = "dialog[open], .menu-items, .changes, .drawer-open, .step-tools";

/// Returns an agent that plans when it is spoken to, and asks for a command once it is approved.
fn agent() -> Fixture {
    Fixture::by_rule(|request| {
        let messages = request["messages"].as_array().unwrap().iter().rev();
        let new = messages.take_while(|message| message["role"] != "assistant");
        let new: String = new.map(Value::to_string).collect();

        let reply = Reply::default().paced(Duration::from_millis(30));
        if new.contains(APPROVED) {
            let command = json!({"command": "echo ran", "access": "full", "reason": "To try it."});
            reply.says("Now for the work.").calls("Bash", command)
        } else if [ASK, WORD, "different approach"]
            .iter()
            .any(|text| new.contains(text))
        {
            let plan = json!({"plan": PLAN, "files": ["src/server.rs"]});
            let reply = reply.says("Let me think that over for a moment.");
            reply.calls("ExitPlanMode", plan)
        } else {
            reply.says("That is all.")
        }
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum HostIs {
    Here,
    CutOff,
    Killed,
}

struct Game<'a> {
    scenario: &'a mut Scenario,
    tab: Tab,
    session_id: String,
    random: fastrand::Rng,
    host: HostIs,
    typed: Vec<String>,
    /// The name of each button that a first click reached.
    pressed: Vec<String>,
}

impl Game<'_> {
    async fn make_move(&mut self) {
        if self.host != HostIs::Here && self.random.u8(..8) == 0 {
            self.move_host().await;
        }
        match self.random.u8(..40) {
            0..3 => self.double_click(&[ON_PAGE]).await,
            3..10 => self.double_click(&[ON_CARD, "Close"]).await,
            10..13 => self.double_click(&[SENDING, "Close"]).await,
            13..19 => {
                self.let_agent_finish().await;
                self.double_click(&[DECIDING, "Close", "Resume.*"]).await;
            }
            19..24 => drop(self.type_word(FIELDS).await),
            24..28 => self.type_and_enter().await,
            28..33 => self.escape().await,
            33..36 => self.back().await,
            36 => self.reload().await,
            _ => self.move_host().await,
        }
    }

    /// Waits for the agent, so that there is something to decide even on a slow machine.
    async fn let_agent_finish(&self) {
        if self.host != HostIs::Here {
            return;
        }
        eventually(async || {
            let asked = json!({"sessionId": self.session_id});
            let session = self.scenario.host.call("session.get", asked).await;
            require(session["status"] != "running", "the agent never stops")
        })
        .await;
    }

    async fn double_click(&mut self, patterns: &[&str]) {
        let aiming = format!("player.aimAt({}, {})", json!(patterns), self.random.u16(..));
        let aim = self.tab.evaluate(&aiming).await;
        let Some(name) = aim["name"].as_str() else {
            return;
        };
        let (Some(x), Some(y)) = (aim["spot"][0].as_f64(), aim["spot"][1].as_f64()) else {
            return;
        };

        println!("double click on {name}");
        self.tab.page.mouse().dblclick(x, y, None).await.unwrap();
        if self.tab.evaluate("player.hasHit").await == true {
            self.pressed.push(name.to_owned());
        }
    }

    /// Adds a new word to one of these fields. Returns false if none is in reach.
    async fn type_word(&mut self, fields: &str) -> bool {
        let word = format!("{WORD}{}x", self.typed.len());
        // Both happen in one task of the page, so the field cannot go away in between.
        let typing = format!(
            "((text) => text !== null && document.execCommand('insertText', false, \
             (text === '' && document.activeElement.closest('.composer') ? '/plan ' : ' ') + '{word}'))\
             (player.focusField('{fields}', {}))",
            self.random.u16(..)
        );
        let has_typed = self.tab.evaluate(&typing).await == true;
        if has_typed {
            println!("type {word}");
            self.typed.push(word);
        }
        has_typed
    }

    async fn type_and_enter(&mut self) {
        let has_ctrl = self.random.bool();
        if self.type_word(".composer textarea").await {
            println!("Enter twice, with Ctrl: {has_ctrl}");
            press_twice(&self.tab, has_ctrl).await;
        }
    }

    async fn escape(&mut self) {
        for _ in 0..self.random.usize(1..=3) {
            println!("Escape");
            self.tab.press_key("Escape").await;
        }
    }

    async fn back(&mut self) {
        println!("Back");
        let going_back = format!("(history.back(), !!document.querySelector('{LAYERS}'))");
        let had_layer = self.tab.evaluate(&going_back).await == true;
        self.tab.until_true("player.stepsBack === 0").await;

        let address = format!("#/session/{}", self.session_id);
        if self.tab.evaluate("location.hash").await != address.as_str() {
            assert!(!had_layer, "Back left the session while a layer was open");
            self.tab.goto(&address[1..]).await;
            self.tab.sees_no("heading \"New session\"").await;
        }
    }

    async fn reload(&mut self) {
        // A host that has been killed cannot serve the page.
        if self.host == HostIs::Killed {
            return;
        }
        println!("reload");
        self.tab.evaluate("player.untilStored()").await;
        self.tab.reload().await;
        self.tab
            .until_true("!!document.querySelector('.shell')")
            .await;
    }

    async fn move_host(&mut self) {
        let is_killed = self.random.u8(..3) == 0;
        match self.host {
            HostIs::Here if is_killed => {
                self.scenario.kill_host().await;
                self.host = HostIs::Killed;
            }
            HostIs::Here => {
                self.tab.network.set(Fault::Down);
                self.host = HostIs::CutOff;
            }
            _ => self.bring_host_back().await,
        }
        println!("the host is {:?}", self.host);
    }

    async fn bring_host_back(&mut self) {
        if self.host == HostIs::Killed {
            self.scenario.restart_host().await;
        }
        self.host = HostIs::Here;
        self.tab.come_online().await;
        self.tab
            .until_true("!document.querySelector('.offline')")
            .await;
    }

    /// Waits until each word that was typed has reached the host, or is in a field after a reload.
    async fn check_words(&mut self) {
        self.reload().await;
        eventually(async || {
            let log = self.scenario.host.logged_events(&self.session_id);
            self.tab.evaluate("player.openPlanForm()").await;
            let kept = format!("{log:?} {}", self.tab.evaluate("player.written()").await);
            let lost = self.typed.iter().filter(|word| !kept.contains(*word));
            let lost: Vec<&String> = lost.collect();
            require(lost.is_empty(), format!("these words are lost: {lost:?}"))
        })
        .await;
    }

    fn check_decisions(&self) {
        let log = self.scenario.host.logged_events(&self.session_id);
        let presses = |name: &str| self.pressed.iter().filter(|each| *each == name).count();
        let events = |is_counted: fn(&&Kind) -> bool| log.iter().filter(is_counted).count();
        let plans = |status| count_plans(&log, status);

        let logged_by_button = [
            ("Approve and start", plans(PlanStatus::Approved)),
            ("Ask for another plan", plans(PlanStatus::Rejected)),
            ("Abandon the plan", plans(PlanStatus::Abandoned)),
            (
                "Steer",
                events(|event| matches!(event, Kind::ItemsSteered(_))),
            ),
            (
                "Allow once",
                events(|event| has_verdict(event, Verdict::AllowOnce)),
            ),
            (
                "Move up",
                events(|event| matches!(event, Kind::ItemMoved(_))),
            ),
        ];
        for (button, logged) in logged_by_button {
            println!("{button}: {} presses, {logged} logged", presses(button));
            assert!(logged <= presses(button), "{button} acted unasked");
        }

        let never_chosen: Vec<&Kind> = log.iter().filter(|event| is_never_chosen(event)).collect();
        assert!(never_chosen.is_empty(), "nobody chose {never_chosen:#?}");
    }
}

fn has_verdict(event: &Kind, verdict: Verdict) -> bool {
    matches!(event, Kind::AskSettled(settled) if settled.verdict() == verdict)
}

/// Says whether an event comes only from a control that the user never presses.
fn is_never_chosen(event: &Kind) -> bool {
    match event {
        Kind::RunEnded(ended) => ended.outcome() == RunOutcome::Stopped,
        Kind::AskSettled(settled) => {
            matches!(settled.verdict(), Verdict::AllowAlways | Verdict::Deny)
        }
        // Reading a session marks it as read, so only the other marks are choices.
        Kind::Organized(marks) => marks.pinned.is_some() || marks.archived.is_some(),
        Kind::Rewound(_) | Kind::PermissionsSet(_) => true,
        _ => false,
    }
}

#[tokio::test]
async fn random_gestures_lose_no_text_and_make_no_decision_of_their_own() {
    let seeds = std::env::var("COUNTERSIGN_SEEDS").unwrap_or("0..2".to_owned());
    let (first, end) = seeds.split_once("..").expect("a range, such as 0..100");
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        println!("seed {seed}");
        let device = if seed % 2 == 0 {
            Device::DESKTOP
        } else {
            Device::PHONE
        };
        Scenario::run(agent(), async |scenario| {
            let session_id = scenario.host.start_planning(ASK).await;
            let tab = scenario.join(device, &session_id).await;
            tab.page.add_init_script(WATCHER).await.unwrap();
            let mut game = Game {
                scenario,
                tab,
                session_id,
                random: fastrand::Rng::with_seed(seed),
                host: HostIs::Here,
                typed: Vec::new(),
                pressed: Vec::new(),
            };
            game.tab.reload().await;
            game.tab.sees("Needs your approval").await;

            for _ in 0..MOVES {
                game.make_move().await;
            }

            game.bring_host_back().await;
            game.tab.has_stored_commands(0).await;
            game.check_words().await;
            game.check_decisions();
            assert!(!game.typed.is_empty() && !game.pressed.is_empty());
        })
        .await;
    }
}
