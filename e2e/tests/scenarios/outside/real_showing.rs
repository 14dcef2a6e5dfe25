//! What the real agents report of their images, subagents, questions and tokens.

use countersign_e2e::{Host, Reply, enter_offline_network};
use protocol::ToolKind;
use protocol::event::Kind;
use serde_json::json;

use super::assert_has;
use super::real::{ONE_AT_A_TIME, RealAgent, request, says};
use super::showing::PIXEL;
use crate::ASK;

/// Returns how many images the session's calls have returned.
fn count_images(host: &Host, id: &str) -> u32 {
    let events = host.logged_events(id).into_iter();
    events
        .map(|event| match event {
            Kind::ToolFinished(finished) => finished.images,
            _ => 0,
        })
        .sum()
}

fn has_subagent_row(host: &Host, id: &str) -> bool {
    host.logged_events(id).iter().any(|event| match event {
        Kind::ToolStarted(call) => {
            call.kind() == ToolKind::Agent && call.subject == "Find the port"
        }
        _ => false,
    })
}

fn delegate(tool: &str, subagent: &str) -> Reply {
    let arguments = json!({"description": "Find the port", "prompt": "Where is it?", "subagent_type": subagent});
    Reply::default().calls(tool, arguments)
}

#[tokio::test]
async fn claude_code_shows_an_image_a_subagents_work_and_its_tokens() {
    let _turn = ONE_AT_A_TIME.lock().await;
    if !enter_offline_network().await {
        return;
    }
    let agent = RealAgent::Claude;
    let mut host = agent.host().await;
    host.shell(&format!("echo {PIXEL} | base64 -d > pixel.png"));
    let replies = vec![
        agent.read(&host.workspace.join("pixel.png")),
        delegate("Agent", "general-purpose"),
        agent.run("grep -r 8080 src"),
        says("It is in the server."),
        says("Found."),
    ];
    let _model = agent.connect(&mut host, replies).await;
    let id = host.start_session(ASK).await;

    let session = host.until(&id, "/outcome", "finished").await;
    assert_eq!(count_images(&host, &id), 1, "{session:#}");
    assert!(has_subagent_row(&host, &id), "{session:#}");
    let mut delegated = host.logged_events(&id);
    delegated.retain(|event| matches!(event, Kind::Delegated(_)));
    let delegated = format!("{delegated:?}");
    assert_has(&delegated, "grep -r 8080 src");
    assert_has(&delegated, "It is in the server.");
    // The scripted model counts one token for each request, and the subagent's are left out.
    assert_eq!(session["usage"]["output"], 3, "{session:#}");
}

#[tokio::test]
async fn opencode_shows_an_image_and_a_subagents_report_but_no_totals() {
    let _turn = ONE_AT_A_TIME.lock().await;
    if !enter_offline_network().await {
        return;
    }
    let agent = RealAgent::Opencode;
    let mut host = agent.host().await;
    host.shell(&format!("echo {PIXEL} | base64 -d > pixel.png"));
    let replies = vec![
        agent.read(&host.workspace.join("pixel.png")),
        delegate("task", "general"),
        says("It is in the server."),
        says("Found."),
    ];
    let _model = agent.connect(&mut host, replies).await;
    let id = host.start_session(ASK).await;

    let session = host.until(&id, "/outcome", "finished").await;
    assert_eq!(count_images(&host, &id), 1, "{session:#}");
    assert!(has_subagent_row(&host, &id), "{session:#}");
    assert_has(&session["transcript"].to_string(), "It is in the server.");
    assert_eq!(session["usage"]["output"].as_u64().unwrap_or(0), 0);
}

#[tokio::test]
async fn codex_asks_with_its_own_tool_and_reports_its_tokens() {
    let _turn = ONE_AT_A_TIME.lock().await;
    if !enter_offline_network().await {
        return;
    }
    let agent = RealAgent::Codex;
    let mut host = agent.host().await;
    let options = ["9090", "9091"].map(|port| json!({"label": port, "description": "A port."}));
    let question =
        json!({"id": "port", "header": "Port", "question": "Which port?", "options": options});
    let usage = json!({
        "input_tokens": 1000, "input_tokens_details": {"cached_tokens": 800},
        "output_tokens": 10, "output_tokens_details": {"reasoning_tokens": 3}, "total_tokens": 1010,
    });
    let completed =
        json!({"type": "response.completed", "response": {"id": "resp", "usage": usage}});
    let replies = vec![
        Reply::default().calls("request_user_input", json!({"questions": [question]})),
        Reply::default().streams([completed]),
        says("Noted."),
    ];
    let model = agent.connect(&mut host, replies).await;
    let id = host.start_planning(ASK).await;

    let session = host.until(&id, "/question/text", "Which port?").await;
    assert_eq!(session["question"]["choices"], json!(["9090", "9091"]));
    assert_has(&request(&model, 2).await, "End your turn now");
    let session = host.until(&id, "/usage/output", 10).await;
    assert_eq!(session["usage"]["input"], 1000);
    assert_eq!(session["usage"]["cached"], 800);

    let body = json!({"sessionId": id, "text": "The even one"});
    host.call("question.answer", body).await;
    assert_has(&request(&model, 3).await, "The even one");
}
