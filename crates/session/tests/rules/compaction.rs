//! Compaction between turns, and waiting for a limit to reset.

use countersign_session::{Effect, Input, Summary, ToolReport, effects};
use protocol::command::Action;
use protocol::*;
use serde_json::json;

use crate::scenario::{PLAN, Scenario};

fn summarise(session: &mut Scenario) {
    session.happen(Input::Summarised {
        request: session.request(),
        summary: Summary {
            text: "A summary.".into(),
            ..Summary::default()
        },
    });
}

#[test]
fn compact_at_a_pending_plan_neither_answers_it_nor_loses_the_decision() {
    let mut session = Scenario::planning("add a flag");
    session.model_says("My plan:\n1. Add it\n2. Test it");
    session.queue("/compact");
    assert_eq!(
        (session.plan_status(), session.state.shared().run),
        (PlanStatus::Pending, 0)
    );

    session.decide(Decision::Execute, "");
    summarise(&mut session);
    assert!(session.history()[0].contains("<approved_plan>\nMy plan:") && session.request() != 0);
}

#[test]
fn a_compaction_between_turns_tells_no_news_and_lifts_no_pause() {
    let mut session = Scenario::planning("add a flag");
    session.model_says(&format!("My plan:\n{PLAN}"));
    session.decide(Decision::Abandon, "");
    session.queue("/compact");
    summarise(&mut session);
    session.queue("something else");
    assert!(session.history()[1].contains("Never carry out that plan"));

    session.model_fails();
    session.queue("/Compact");
    summarise(&mut session);
    assert!(session.state.shared().pause.unwrap().unfinished);
}

#[test]
fn a_scheduled_resume_survives_a_restart_and_comes_once() {
    let mut session = Scenario::working("one");
    session.happen(Input::ModelFailed {
        request: session.request(),
        partial: String::new(),
        error: "429".into(),
        resets_at: 7,
    });
    session.happen(Input::LimitReset);
    assert_eq!(
        (session.status(), effects(&session.state)),
        (SessionStatus::Paused, vec![])
    );

    session.accept(Action::ScheduleResume(ScheduleResume { enabled: true }));
    session.happen(Input::HostRestarted);
    assert!(session.state.is_active() && effects(&session.state) == [Effect::AwaitReset(7)]);
    session.happen(Input::LimitReset);
    assert!(matches!(
        effects(&session.state)[..],
        [Effect::CallModel(_)]
    ));
}

#[test]
fn a_file_has_to_be_read_again_after_a_compaction() {
    for (compacts, files_seen) in [(false, 1), (true, 0)] {
        let mut session = Scenario::working("go");
        session.model_calls("Read", json!({}));
        let mut report = ToolReport::default();
        report.summary.sight = Some(Sight {
            path: "a".into(),
            is_to_the_end: true,
            ..Default::default()
        });
        let key = session.tool_run().unwrap().key;
        session.happen(Input::ToolReturned { key, report });
        if compacts {
            summarise(&mut session);
        }

        session.model_calls("Write", json!({}));
        let key = session.tool_run().unwrap().key;
        assert_eq!(session.state.seen_by_caller(&key).len(), files_seen);
    }
}
