//! The things that can happen, and how a seed picks them.
//!
//! A seed's story depends on every number that is drawn, the unused ones too, and on their order.

use client::composer::Gesture;
use fastrand::Rng;
use protocol::{Decision, Permissions, Verdict};

const OPERATIONS_PER_SEED: usize = 200;

/// At most this many browsers take part.
pub(crate) const ACTIVE_BROWSERS: usize = 3;

/// The sets of tools that a reply may call at once.
const CALL_BATCHES: [&[&str]; 7] = [
    &["Read"],
    &["Write", "Bash"],
    &["ExitPlanMode"],
    &["ExitPlanMode", "Write", "Read"],
    &["Nonsense"],
    &["Agent", "Agent", "Write"],
    &["AskUserQuestion", "Bash"],
];

/// The same, for an agent that carries out a plan. `Listed` is a command that the plan lists.
const PLAN_BATCHES: [&[&str]; 5] = [
    &["Bash"],
    &["Listed"],
    &["AmendPlan", "Listed"],
    &["TaskUpdate", "Bash"],
    &["Agent", "Agent"],
];

/// The first is in every plan, the second in every amendment, and the others in neither.
const DOMAINS: [&str; 4] = ["a.example", "b.example", "www.a.example", "c.example"];

/// These leave a plan waiting, on every browser's screen.
const TO_A_PLAN: [Operation; 8] = [
    Operation::User {
        browser: 0,
        action: UserAction::SetPlanMode(true),
    },
    Operation::User {
        browser: 0,
        action: UserAction::Write(Gesture::Queue),
    },
    Operation::Flush { browser: 0 },
    // The first effect is the turn's checkpoint, and the second the request.
    Operation::Work {
        effect: 0,
        behaviour: Behaviour::Stream,
    },
    Operation::Work {
        effect: 0,
        behaviour: Behaviour::Call(&["ExitPlanMode"]),
    },
    Operation::Flush { browser: 0 },
    Operation::Flush { browser: 1 },
    Operation::Flush { browser: 2 },
];

/// One thing that happens. A message on a link is delayed until an operation decides its fate.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    User {
        browser: usize,
        action: UserAction,
    },
    /// Everything in flight on a browser's link arrives, in both directions.
    Flush {
        browser: usize,
    },
    /// The next message from a browser meets its fate.
    Upstream {
        browser: usize,
        fate: Fate,
    },
    /// The next message to a browser meets its fate.
    Downstream {
        browser: usize,
        fate: Fate,
    },
    Reconnect {
        browser: usize,
    },
    Reload {
        browser: usize,
    },
    /// One of the model requests or tools in flight does its next thing.
    Work {
        effect: usize,
        behaviour: Behaviour,
    },
    /// One of the commands or jobs that are running makes a connection.
    Connect {
        command: usize,
        domain: &'static str,
    },
    /// A script adds context to the session.
    Inject,
    JobExits,
    /// A script rewinds to the turn that `target` picks, or undoes the rewind that it picks.
    Rewind {
        target: usize,
        conversation: bool,
    },
    CrashAtNextCommit(CrashPoint),
}

/// What a user does on the screen. A `row` or a `card` picks one of those that are shown.
#[derive(Clone, Copy, Debug)]
pub(crate) enum UserAction {
    Write(Gesture),
    SayOk,
    SteerAll,
    SetPlanMode(bool),
    DecidePlan(Decision, Consenting),
    DecideAsk {
        card: usize,
        verdict: Verdict,
        consenting: Consenting,
    },
    Waive {
        check: usize,
    },
    SetPermissions(Permissions),
    UseAsPlan,
    Edit {
        row: usize,
    },
    Move {
        row: usize,
        by: isize,
    },
    Withdraw {
        row: usize,
    },
    SteerNow {
        row: usize,
    },
    Stop,
    Resume,
    Continue,
    EndPlan,
}

/// What a decision says about the access on its card.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Consenting {
    /// The app is too old to show any.
    Not,
    WithNoTicks,
    WithAllTicks,
}

/// What a link does with a message.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fate {
    Deliver,
    Drop,
    /// The message arrives now, and again after whatever is behind it.
    Repeat,
}

/// What the model does next with a request.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Behaviour {
    /// It streams one more word.
    Stream,
    Answer,
    /// It writes a plan as plain text.
    PlanInText,
    /// It calls the tools with these names.
    Call(&'static [&'static str]),
    Fail,
}

/// The moment of a commit at which the host dies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CrashPoint {
    BeforeWriting,
    AfterWriting,
}

impl Operation {
    pub fn generate(seed: u64) -> Vec<Self> {
        let mut random = Rng::with_seed(seed);
        let browsers = random.usize(1..=ACTIVE_BROWSERS);
        // Some worlds are calm, so that long stories happen too.
        let trouble = random.u32(1..=12);

        // Chance alone seldom gets far into a plan, so half of the worlds are about one.
        let is_about_a_plan = random.bool();
        let mut operations = Vec::new();
        if is_about_a_plan {
            operations.extend(TO_A_PLAN);
        }
        while operations.len() < OPERATIONS_PER_SEED {
            if is_about_a_plan && random.u8(..3) > 0 {
                operations.push(Self::pick_for_plan(&mut random, browsers));
            } else {
                operations.push(Self::pick(&mut random, browsers, trouble));
            }
        }
        operations
    }

    /// Picks something that moves a plan on, or that uses its access.
    fn pick_for_plan(random: &mut Rng, browsers: usize) -> Self {
        let browser = random.usize(..browsers);
        let behaviours = [
            Behaviour::Answer,
            Behaviour::Call(one_of(random, &PLAN_BATCHES)),
        ];

        match random.u32(..20) {
            0..5 => Self::User {
                browser,
                action: UserAction::pick_for_plan(random),
            },
            5..10 => Self::Flush { browser },
            10..16 => Self::Work {
                effect: random.usize(..4),
                behaviour: one_of(random, &behaviours),
            },
            _ => Self::Connect {
                command: random.usize(..4),
                domain: one_of(random, &DOMAINS),
            },
        }
    }

    /// The higher `trouble` is, the more likely is a fault.
    fn pick(random: &mut Rng, browsers: usize, trouble: u32) -> Self {
        let browser = random.usize(..browsers);
        let fate = one_of(random, &[Fate::Deliver, Fate::Drop, Fate::Repeat]);
        let crash_point = one_of(
            random,
            &[CrashPoint::BeforeWriting, CrashPoint::AfterWriting],
        );
        let faults = [
            Self::Upstream { browser, fate },
            Self::Downstream { browser, fate },
            Self::Reload { browser },
            Self::CrashAtNextCommit(crash_point),
        ];

        match random.u32(..80 + 2 * trouble) {
            0..22 => Self::User {
                browser,
                action: UserAction::pick(random),
            },
            22..42 => Self::Flush { browser },
            42..74 => Self::Work {
                effect: random.usize(..4),
                behaviour: Behaviour::pick(random),
            },
            74..78 => Self::Reconnect { browser },
            // Only a third of the worlds have rewinds.
            78 if trouble.is_multiple_of(3) => Self::Rewind {
                target: random.usize(..8),
                conversation: random.u8(..4) > 0,
            },
            78 => Self::Inject,
            79 => Self::JobExits,
            _ => one_of(random, &faults),
        }
    }
}

impl UserAction {
    /// A choice that is listed twice is twice as likely.
    fn pick(random: &mut Rng) -> Self {
        let decisions = [
            Decision::Execute,
            Decision::Execute,
            Decision::Revise,
            Decision::Reject,
            Decision::Abandon,
        ];
        let verdicts = [Verdict::AllowOnce, Verdict::AllowOnce, Verdict::Deny];
        let permissions = [Permissions::Ask, Permissions::Ask, Permissions::Workspace];
        let rare_actions = [Self::Stop, Self::SteerAll, Self::UseAsPlan, Self::Continue];

        let row = random.usize(..4);
        let by = one_of(random, &[-1, 1]);
        let decision = one_of(random, &decisions);
        let row_actions = [
            Self::Edit { row },
            Self::Move { row, by },
            Self::Withdraw { row },
            Self::SteerNow { row },
        ];

        match random.u32(..26) {
            0..5 => Self::Write(Gesture::Queue),
            5..8 => Self::Write(Gesture::Steer),
            8..11 => Self::DecidePlan(decision, Consenting::pick(random)),
            11..13 => Self::SetPlanMode(random.u8(..3) > 0),
            13..15 => Self::Resume,
            15 => Self::SayOk,
            16 => one_of(random, &rare_actions),
            17..22 => Self::DecideAsk {
                card: row,
                verdict: one_of(random, &verdicts),
                consenting: Consenting::pick(random),
            },
            22 => Self::SetPermissions(one_of(random, &permissions)),
            _ => one_of(random, &row_actions),
        }
    }

    fn pick_for_plan(random: &mut Rng) -> Self {
        let verdicts = [
            Verdict::AllowOnce,
            Verdict::AllowOnce,
            Verdict::AllowForPlan,
            Verdict::AllowAlways,
            Verdict::Deny,
        ];
        let rare_actions = [
            Self::Waive {
                check: random.usize(..3),
            },
            Self::Continue,
            Self::EndPlan,
        ];

        match random.u32(..10) {
            0..3 => Self::DecidePlan(Decision::Execute, Consenting::pick(random)),
            3..8 => Self::DecideAsk {
                card: random.usize(..4),
                verdict: one_of(random, &verdicts),
                consenting: Consenting::pick(random),
            },
            _ => one_of(random, &rare_actions),
        }
    }
}

impl Consenting {
    fn pick(random: &mut Rng) -> Self {
        one_of(random, &[Self::Not, Self::WithNoTicks, Self::WithAllTicks])
    }
}

impl Behaviour {
    fn pick(random: &mut Rng) -> Self {
        match random.u32(..16) {
            0..3 => Self::Stream,
            3..7 => Self::Answer,
            7 => Self::PlanInText,
            8 => Self::Fail,
            _ => Self::Call(one_of(random, &CALL_BATCHES)),
        }
    }
}

fn one_of<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Returns the item that an operation's number picks. The number wraps around, so that it picks
/// something from any list that is not empty.
pub(crate) fn picked_by<T>(items: &[T], number: usize) -> Option<&T> {
    if items.is_empty() {
        return None;
    }
    Some(&items[number % items.len()])
}
