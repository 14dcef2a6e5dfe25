//! Seeded stories of sessions, a user and a server. After each step, the user's file has the one
//! login that the server would accept, and no agent finds a used token in its copy.

use std::fs;

use countersign_logins::{Loan, LoginFormat, Logins};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::machine::{FORMATS, Machine, read, write, write_bytes};

const SEEDS: u64 = 30;
const STEPS: usize = 40;

struct Story {
    machine: Machine,
    host: Logins,
    loans: [Option<Loan>; 3],
    /// The account that the user is logged in to.
    account: Option<&'static str>,
    generation: u64,
}

impl Story {
    fn expected(&self) -> Value {
        match self.account {
            Some(account) => self.machine.users_file(account, self.generation),
            None => Value::Null,
        }
    }

    fn step(&mut self, random: &mut Rng) {
        let session = random.usize(..self.loans.len());
        match random.u8(..12) {
            0 | 1 => self.loans[session] = Some(self.machine.lend(&self.host, session)),
            2 => self.loans[session] = None,
            3..=5 => self.refresh_inside(session),
            6 | 7 => self.misbehave(session, random),
            8 => self.change_outside(self.account),
            9 => self.change_outside([Some("ada"), Some("bob"), None][random.usize(..3)]),
            10 => self.host.recover(),
            _ => {
                self.loans = [None, None, None];
                self.host = self.machine.host();
                self.host.recover();
            }
        }
    }

    fn refresh_inside(&mut self, session: usize) {
        let (Some(loan), Some(account)) = (&self.loans[session], self.account) else {
            return;
        };
        let copy = self.machine.copy(session);
        loan.sync().unwrap();
        // An agent whose copy is damaged has no token to send.
        let Some(sent) = self.machine.generation(&copy) else {
            return;
        };
        assert_eq!(sent, self.generation, "a used token was sent");

        self.generation += 1;
        write(&copy, &self.machine.agents_file(account, self.generation));
        loan.sync().unwrap();
    }

    fn misbehave(&self, session: usize, random: &mut Rng) {
        let Some(loan) = &self.loans[session] else {
            return;
        };
        let copy = self.machine.copy(session);
        let mut blank = self.machine.agents_file("ada", self.generation + 1);
        blank[self.machine.entry()][self.machine.refresh_field()] = "".into();
        let text = blank.to_string();

        match random.u8(..5) {
            0 => write(&copy, &json!({})),
            1 => write(&copy, &blank),
            2 => write_bytes(&copy, &text.as_bytes()[..random.usize(..text.len())]),
            // Claude Code's tokens do not name their account.
            3 if self.machine.format != LoginFormat::ClaudeCode => {
                write(&copy, &self.machine.agents_file("eve", random.u64(..1000)));
            }
            _ => drop(fs::remove_file(&copy)),
        }
        loan.sync().unwrap();
    }

    fn change_outside(&mut self, account: Option<&'static str>) {
        self.account = account;
        self.generation += 1;
        match account {
            Some(_) => write(&self.machine.real(), &self.expected()),
            None => drop(fs::remove_file(self.machine.real())),
        }
    }
}

#[test]
fn whatever_happens_the_user_has_the_live_login() {
    for (seed, format) in (0..SEEDS).zip(FORMATS.into_iter().cycle()) {
        let mut random = Rng::with_seed(seed);
        let machine = Machine::new(format);
        let mut story = Story {
            host: machine.host(),
            machine,
            loans: [None, None, None],
            account: Some("ada"),
            generation: 0,
        };
        for step in 0..STEPS {
            story.step(&mut random);
            let real = read(&story.machine.real());
            assert_eq!(real, story.expected(), "seed {seed}, step {step}");
        }

        story.change_outside(Some("ada"));
        story.host.close();
        assert!(story.machine.is_tidy(), "seed {seed}");
    }
}
