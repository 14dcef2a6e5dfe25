//! An agent that runs its own tools and keeps its own history.

use countersign_session::context::OutsidePrompt;
use countersign_session::{
    AgentControl, AgentEvent, CallLabel, Input, PermissionStatus, WorkspaceScan,
};
use fastrand::Rng;
use policy::OutsideRequest;
use protocol::block::Content;
use protocol::command::Action;
use protocol::history_entry::Entry;
use protocol::*;

use crate::scenario::*;

fn outside(plan_mode: bool, steers: bool) -> Scenario {
    let abilities = Some(Abilities {
        steers,
        ..Abilities::OUTSIDE
    });
    let mut session = Scenario::default();
    session.facts.agent = Some(AgentInfo {
        abilities,
        conversation: "first".into(),
        ..Default::default()
    });
    session.accept(Action::Create(CreateSession {
        plan_mode,
        ..Default::default()
    }));
    session.queue("go");
    session
}

impl Scenario {
    fn control(&self) -> AgentControl {
        AgentControl::of(&self.state)
    }

    fn agent(&mut self, event: AgentEvent) {
        self.happen(Input::Acted {
            request: self.request(),
            event,
        });
    }

    /// What a prompt or a steer would say now.
    fn hears(&mut self) -> String {
        let unheard = self.control().unheard;
        let mut prompt = OutsidePrompt::default();
        let slice = &self.log[unheard.start as usize - 1..unheard.end as usize - 1];
        for event in standing_events(slice) {
            prompt.apply(event);
        }
        self.agent(AgentEvent::Heard(unheard.end - 1));
        prompt
            .entries()
            .into_iter()
            .map(|entry| {
                if let Entry::Text(text) = entry {
                    text
                } else {
                    panic!()
                }
            })
            .collect()
    }

    fn begins(&mut self, id: &str, kind: ToolKind) {
        let reply = Reply {
            blocks: vec![
                Content::Call(Call {
                    id: id.into(),
                    ..Default::default()
                })
                .into(),
            ],
            ..Default::default()
        };
        self.agent(AgentEvent::Called(
            reply,
            CallLabel {
                kind,
                subject: id.into(),
                ..Default::default()
            },
        ));
    }

    fn asks_for(&mut self, id: &str, kind: ToolKind, files: &[&str]) -> PermissionStatus {
        self.begins(id, kind);
        let approval = Approval {
            subject: id.into(),
            ..Default::default()
        };
        self.agent(AgentEvent::Asked(
            id.into(),
            OutsideRequest {
                kind,
                approval,
                files: files.iter().map(|file| file.to_string()).collect(),
            },
        ));
        self.control().permission(id)
    }

    fn scan(&self, path: &str) -> WorkspaceScan {
        let span = Span::new(
            self.control().scan_options.unwrap().since.unwrap(),
            format!("k{}", self.log.len()),
        );
        WorkspaceScan {
            watched: span.clone(),
            span,
            changed: vec![path.into()],
            ..Default::default()
        }
    }
}

fn says(text: &str) -> Reply {
    Reply {
        blocks: vec![Content::Text(text.into()).into()],
        ..Default::default()
    }
}

#[test]
fn the_request_waits_for_the_turns_checkpoint_and_then_lasts_through_its_calls() {
    let mut session = outside(false, true);
    session.stop();
    session.holds_checkpoints = true;
    session.queue("again");
    assert_eq!(session.requests(), []);
    session.finish_checkpoint_job();
    let request = session.requests();
    for id in ["a", "b"] {
        session.begins(id, ToolKind::Shell);
    }
    session.agent(AgentEvent::Finished(
        "a".into(),
        CallLabel::default(),
        Default::default(),
    ));
    assert_eq!((session.requests(), session.tool_run()), (request, None));
    assert_eq!(
        ["a", "b"].map(|id| session.control().key(id).is_some()),
        [false, true]
    );
}

#[test]
fn each_level_answers_what_it_may_and_planning_allows_nothing_by_itself() {
    use PermissionStatus::{Awaited, Given, Refused};
    use ToolKind::{Edit, Other, Shell};
    for (planning, level, kind, files, expected) in [
        (false, Permissions::Ask, Edit, &["a.rs"][..], Awaited),
        (
            false,
            Permissions::Workspace,
            Edit,
            &["a.rs", "src/b.rs"],
            Given,
        ),
        (false, Permissions::Workspace, Edit, &[], Awaited),
        (
            false,
            Permissions::Workspace,
            Edit,
            &["a.rs", ".claude/settings.json"],
            Awaited,
        ),
        (
            false,
            Permissions::Workspace,
            Edit,
            &["web/OpenCode.json"],
            Awaited,
        ),
        (false, Permissions::Workspace, Shell, &["a.rs"], Awaited),
        (false, Permissions::Full, Other, &[], Given),
        (true, Permissions::Full, Edit, &["a.rs"], Refused),
        (true, Permissions::Full, Shell, &[], Awaited),
    ] {
        let mut session = outside(planning, true);
        session.set_permissions(level);
        assert_eq!(
            session.asks_for("x", kind, files),
            expected,
            "{planning} {level:?} {kind:?} {files:?}"
        );
    }
}

#[test]
fn an_edit_that_is_allowed_after_plan_mode_came_on_is_still_refused() {
    let mut session = outside(false, true);
    session.asks_for("x", ToolKind::Edit, &[]);
    session.set_plan_mode(true);
    session.settle(Verdict::AllowOnce, "");
    assert_eq!(session.control().permission("x"), PermissionStatus::Refused);
}

#[test]
fn the_reason_for_a_denial_is_told_even_if_the_agent_ends_its_turn() {
    let mut session = outside(false, false);
    session.hears();
    session.asks_for("rm", ToolKind::Shell, &[]);
    session.settle(Verdict::Deny, "Keep it");
    assert_eq!(
        session.control().permission("rm"),
        PermissionStatus::Refused
    );
    session.agent(AgentEvent::Ended(Reply::default()));
    assert!(session.hears().contains("The user's reason:\nKeep it"));
    session.agent(AgentEvent::Ended(says("Kept.")));
    assert_eq!(session.status(), SessionStatus::Idle);
}

#[test]
fn an_agent_that_cannot_be_steered_has_its_steers_queued() {
    let mut session = outside(false, false);
    session.hears();
    let id = session.steer("and this");
    assert_eq!(
        session.state.shared().inbox[0].placement(),
        Placement::Queued
    );
    assert_eq!(
        session.refusal(Action::Steer(SteerItems {
            item_ids: vec![id],
            run: 0
        })),
        Reason::Busy
    );
    session.agent(AgentEvent::Ended(says("Done.")));
    assert_eq!(session.hears(), "and this");
}

#[test]
fn only_an_approval_with_nothing_else_to_say_may_go_as_a_choice() {
    for (notes, steer, is_bare) in [
        ("", false, true),
        ("Be quick", false, false),
        ("", true, false),
    ] {
        let mut session = outside(true, true);
        session.hears();
        if steer {
            session.steer("one more thing");
        }
        session.agent(AgentEvent::Planned(Reply::default(), PLAN.into()));
        session.decide(Decision::Execute, notes);
        let control = session.control();
        assert_eq!(
            (control.is_bare_approval, control.approved.as_deref()),
            (is_bare, Some(PLAN))
        );
    }
}

#[test]
fn while_it_works_only_the_approved_plan_passes_and_another_is_a_new_card() {
    let mut session = outside(true, true);
    session.agent(AgentEvent::Planned(Reply::default(), PLAN.into()));
    session.decide(Decision::Execute, "");
    session.agent(AgentEvent::Planned(Reply::default(), format!("{PLAN}\n")));
    assert_eq!(
        (session.plan_status(), session.status()),
        (PlanStatus::Approved, SessionStatus::Running)
    );
    session.agent(AgentEvent::Planned(
        Reply::default(),
        format!("{PLAN}\n3. Push"),
    ));
    assert_eq!(
        (session.plan_status(), session.state.shared().plan_mode),
        (PlanStatus::Pending, true)
    );
    assert_eq!(session.control().approved, None);
}

#[test]
fn a_change_while_planning_is_raised_once_and_its_card_lasts_until_work_starts() {
    let mut session = outside(true, true);
    for path in ["a.rs", "a.rs", "b.rs"] {
        session.agent(AgentEvent::Seen(session.scan(path)));
    }
    assert_eq!(
        session
            .state
            .shared()
            .asks
            .iter()
            .filter(|ask| ask.is_plan_mode_violation())
            .count(),
        2
    );
    let before_the_revert = session.scan("a.rs");
    session.settle(Verdict::Deny, "");
    session.agent(AgentEvent::Seen(session.scan("b.rs")));
    session.agent(AgentEvent::Seen(before_the_revert));
    session.restart_host();
    assert_eq!(
        (
            session.state.shared().run,
            &*session.ask().approval().unwrap().subject
        ),
        (0, "b.rs")
    );

    session.resume();
    session.agent(AgentEvent::Planned(Reply::default(), PLAN.into()));
    assert_eq!(session.state.shared().asks.len(), 1);
    session.decide(Decision::Execute, "");
    assert_eq!(session.state.shared().asks, []);
}

#[test]
fn a_restart_withdraws_what_the_agent_asked_and_resume_tells_it_to_go_on() {
    let mut session = outside(false, true);
    session.hears();
    session.asks_for("x", ToolKind::Shell, &[]);
    session.restart_host();
    assert_eq!(session.status(), SessionStatus::Paused);
    session.resume();
    assert!(
        session
            .hears()
            .starts_with("<notice>\nYour turn was cut off")
    );
}

#[test]
fn a_rewind_of_the_conversation_starts_another_that_is_told_only_what_stands() {
    let mut session = outside(false, true);
    session.hears();
    session.agent(AgentEvent::Ended(says("Gone.")));
    let turn = session.state.shared().sequence + 1;
    session.queue("a mistake");
    session.hears();
    session.agent(AgentEvent::Ended(says("Oh.")));
    session.accept(Action::Rewind(Rewind {
        target: Some(rewind::Target::Turn(turn)),
        conversation: true,
        ..Default::default()
    }));
    session.queue("/compact");
    assert_eq!(session.control().conversation, "");
    session.agent(AgentEvent::Described(AgentInfo {
        conversation: "second".into(),
        ..session.facts.agent.clone().unwrap()
    }));
    let told = session.hears();
    assert!(
        told.contains("<user>\ngo\n</user>\n<you>\nGone.\n</you>") && told.ends_with("/compact"),
        "{told}"
    );
    assert!(
        !told.contains("mistake") && !told.contains("could not resume"),
        "{told}"
    );
}

/// One move of the user, the agent or the host, whether or not it fits the moment.
fn stir(session: &mut Scenario, random: &mut Rng, sent: &mut Vec<String>, heard: &mut String) {
    let is_working = !session.requests().is_empty();
    let name = format!("<{}>", session.log.len());
    let run = session.state.shared().run;
    let call = ["a", "b", "c"][random.usize(..3)];
    let is_open = session.control().key(call).is_some();
    match random.u8(..20) {
        0..3 => {
            let send = SendMessage {
                steer: random.bool(),
                run,
                ..message(&name)
            };
            if session.command(Action::Send(send)).refusal.is_none() {
                sent.push(name);
            }
        }
        3 => {
            if session.decide(Decision::Revise, &name).refusal.is_none() {
                sent.push(name);
            }
        }
        4 => drop(session.decide(Decision::Execute, "")),
        5 => drop(session.settle(Verdict::AllowOnce, "")),
        6 => drop(session.settle(Verdict::Deny, "")),
        7 => drop(session.command(Action::SetPlanMode(SetPlanMode {
            enabled: random.bool(),
        }))),
        8 => drop(session.command(Action::Stop(Stop { run }))),
        9 => drop(session.command(Action::Resume(Resume {}))),
        10 => session.restart_host(),
        _ if !is_working => {}
        11 => session.model_fails(),
        move_of_agent => {
            *heard += &session.hears();
            match move_of_agent {
                12..15 if is_open => session.agent(AgentEvent::Finished(
                    call.into(),
                    Default::default(),
                    Default::default(),
                )),
                12 | 13 => drop(session.asks_for(call, ToolKind::Shell, &[])),
                14 => {
                    let is_planning = session.control().settings.planning;
                    assert_eq!(
                        session.asks_for(call, ToolKind::Edit, &["a.rs"])
                            == PermissionStatus::Refused,
                        is_planning
                    );
                }
                15 => session.agent(AgentEvent::Seen(session.scan(call))),
                16 => session.agent(AgentEvent::Planned(Reply::default(), PLAN.into())),
                _ => session.agent(AgentEvent::Ended(says("Done."))),
            }
        }
    }
}

#[test]
fn whatever_happens_the_agent_is_told_each_message_once() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let mut sent = Vec::new();
        let mut heard = String::new();
        let mut session = outside(random.bool(), random.bool());
        for _ in 0..60 {
            stir(&mut session, &mut random, &mut sent, &mut heard);
        }
        session.restart_host();
        session.queue("last");
        for _ in 0..100 {
            if session.status() == SessionStatus::Idle {
                break;
            }
            session.decide(Decision::Execute, "");
            session.settle(Verdict::AllowOnce, "");
            session.command(Action::Resume(Resume {}));
            if !session.requests().is_empty() {
                heard += &session.hears();
                session.agent(AgentEvent::Ended(says("Done.")));
            }
        }
        assert_eq!(
            (session.status(), session.inbox()),
            (SessionStatus::Idle, vec![]),
            "seed {seed}"
        );
        for text in sent {
            assert_eq!(
                heard.matches(&text).count(),
                1,
                "seed {seed}: {text} in {heard}"
            );
        }
    }
}
