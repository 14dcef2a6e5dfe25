//! The things that can happen, and how a seed picks them.

use client::composer::Gesture;
use fastrand::Rng;
use protocol::{Decision, Permissions, Verdict};

const STEPS: usize = 200;

/// The number in a step is a browser's.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    User(usize, Act),
    /// Everything in flight arrives, in both directions.
    Flush(usize),
    /// What happens to the next message in that direction. Until then it is delayed.
    Upstream(usize, Fate),
    Downstream(usize, Fate),
    Reconnect(usize),
    Reload(usize),
    /// One of the model requests or tools in flight does its next thing.
    Work(usize, Move),
    Inject,
    JobExits,
    /// To the turn that the number picks, or undoing the rewind that it does; with the conversation or without.
    Rewind(usize, bool),
    CrashAtNextCommit(Moment),
}

/// The number in an act picks a row.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Act {
    Write(Gesture),
    SayOk,
    SteerAll,
    SetPlanMode(bool),
    Decide(Decision),
    DecideAsk(usize, Verdict),
    SetPermissions(Permissions),
    UseAsPlan,
    Edit(usize),
    Move(usize, isize),
    Withdraw(usize),
    SteerNow(usize),
    Stop,
    Resume,
    Continue,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fate {
    Deliver,
    Drop,
    /// It arrives now, and again after whatever is behind it.
    Repeat,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Move {
    Stream,
    Answer,
    PlanInText,
    Call(&'static [&'static str]),
    Fail,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Moment {
    BeforeWriting,
    AfterWriting,
}

impl Step {
    pub fn generate(seed: u64) -> Vec<Self> {
        let mut random = Rng::with_seed(seed);
        // Some worlds are calm, so that long stories happen too.
        let (browsers, trouble) = (random.usize(1..=3), random.u32(1..=12));
        (0..STEPS)
            .map(|_| Self::pick(&mut random, browsers, trouble))
            .collect()
    }

    fn pick(random: &mut Rng, browsers: usize, trouble: u32) -> Self {
        let browser = random.usize(..browsers);
        let fate = pick(random, &[Fate::Deliver, Fate::Drop, Fate::Repeat]);
        let moment = pick(random, &[Moment::BeforeWriting, Moment::AfterWriting]);
        match random.u32(..80 + 2 * trouble) {
            0..22 => Self::User(browser, Act::pick(random)),
            22..42 => Self::Flush(browser),
            42..74 => Self::Work(random.usize(..4), Move::pick(random)),
            74..78 => Self::Reconnect(browser),
            78 if trouble.is_multiple_of(3) => Self::Rewind(random.usize(..8), random.u8(..4) > 0),
            78 => Self::Inject,
            79 => Self::JobExits,
            _ => pick(
                random,
                &[
                    Self::Upstream(browser, fate),
                    Self::Downstream(browser, fate),
                    Self::Reload(browser),
                    Self::CrashAtNextCommit(moment),
                ],
            ),
        }
    }
}

impl Act {
    fn pick(random: &mut Rng) -> Self {
        let (row, by) = (random.usize(..4), pick(random, &[-1, 1]));
        let decision = pick(
            random,
            &[
                Decision::Execute,
                Decision::Execute,
                Decision::Revise,
                Decision::Reject,
                Decision::Abandon,
            ],
        );
        match random.u32(..26) {
            0..5 => Self::Write(Gesture::Queue),
            5..8 => Self::Write(Gesture::Steer),
            8..11 => Self::Decide(decision),
            11..13 => Self::SetPlanMode(random.u8(..3) > 0),
            13..15 => Self::Resume,
            15 => Self::SayOk,
            16 => pick(
                random,
                &[Self::Stop, Self::SteerAll, Self::UseAsPlan, Self::Continue],
            ),
            17..22 => Self::DecideAsk(
                row,
                pick(
                    random,
                    &[Verdict::AllowOnce, Verdict::AllowOnce, Verdict::Deny],
                ),
            ),
            22 => Self::SetPermissions(pick(
                random,
                &[Permissions::Ask, Permissions::Ask, Permissions::Workspace],
            )),
            _ => pick(
                random,
                &[
                    Self::Edit(row),
                    Self::Move(row, by),
                    Self::Withdraw(row),
                    Self::SteerNow(row),
                ],
            ),
        }
    }
}

impl Move {
    fn pick(random: &mut Rng) -> Self {
        let batches: [&[&str]; 7] = [
            &["Read"],
            &["Write", "Bash"],
            &["ExitPlanMode"],
            &["ExitPlanMode", "Write", "Read"],
            &["Nonsense"],
            &["Agent", "Agent", "Write"],
            &["AskUserQuestion", "Bash"],
        ];
        match random.u32(..16) {
            0..3 => Self::Stream,
            3..7 => Self::Answer,
            7 => Self::PlanInText,
            8 => Self::Fail,
            _ => Self::Call(pick(random, &batches)),
        }
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
