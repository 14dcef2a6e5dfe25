//! What the app and the API show of an outside agent: its images, questions, subagents and tokens,
//! and what holds it.

use countersign_e2e::{Device, Puppet, PuppetProcess};
use serde_json::{Value, json};

use super::gestures::with_puppet;
use super::{UNCONFINED, assert_has, command, complete, decide, host_of};
use crate::tour::audit;
use crate::{ASK, PLAN};

/// A PNG of one pixel, in base64.
pub(super) const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

fn image(base64: &str) -> Value {
    json!({"type": "image", "mimeType": "image/png", "data": base64})
}

/// Marks an update as one from the subagent of the call `task`, as Claude Code does.
fn from_subagent(mut update: Value) -> Value {
    update["_meta"] = json!({"claudeCode": {"parentToolUseId": "task"}});
    update
}

async fn say_as_subagent(agent: &mut PuppetProcess, text: &str) {
    let chunk = from_subagent(json!({"content": {"type": "text", "text": text}}));
    agent.update("agent_message_chunk", chunk).await;
}

/// Sends a form with these fields, and returns the host's response.
async fn send_form(agent: &mut PuppetProcess, fields: Value) -> Value {
    let params = json!({"mode": "form", "requestedSchema": {"properties": fields}});
    let request =
        json!({"jsonrpc": "2.0", "id": "form", "method": "elicitation/create", "params": params});
    agent.write(&request.to_string()).await;
    agent.read().await.unwrap()
}

/// Returns a question as Codex puts it in a form.
fn question(text: &str, is_secret: bool) -> Value {
    json!({
        "type": "string", "title": text, "oneOf": [{"const": "Yes", "title": "Yes"}],
        "_meta": {"codex": {"isOther": true, "isSecret": is_secret}},
    })
}

#[tokio::test]
async fn a_phone_shows_an_agents_subagent_images_and_tokens() {
    with_puppet("", async |scenario, puppet| {
        let id = scenario.host.start_session(ASK).await;
        let phone = scenario.join(Device::PHONE, &id).await;
        let mut agent = puppet.start().await;
        agent.prompt().await;

        let task = json!({
            "toolCallId": "task", "kind": "think", "title": "Task",
            "rawInput": {"description": "Find the port", "prompt": "Where is it set?"},
        });
        agent.update("tool_call", task).await;
        say_as_subagent(&mut agent, "I will search.").await;
        agent.update("tool_call", from_subagent(command("grep", "grep -r 8080"))).await;
        complete(&mut agent, "grep").await;
        say_as_subagent(&mut agent, "It is in the server.").await;
        complete(&mut agent, "task").await;
        say_as_subagent(&mut agent, "This comes too late.").await;

        let content = [image(PIXEL), image("not an image")]
            .map(|block| json!({"type": "content", "content": block}));
        let shot = json!({"toolCallId": "shot", "title": "Look", "status": "completed", "content": content});
        agent.update("tool_call", shot).await;
        let mcp = json!({
            "toolCallId": "mcp", "title": "Look again", "status": "completed",
            "rawOutput": {"result": {"content": [image(PIXEL)]}},
        });
        agent.update("tool_call", mcp).await;

        agent.update("usage_update", json!({"used": 900, "size": 9000})).await;
        agent.say("Found it.").await;
        let usage = json!({"inputTokens": 100, "cachedReadTokens": 800, "outputTokens": 7});
        agent.end_with(json!({"stopReason": "end_turn", "usage": usage})).await;

        phone.sees("Found it.").await;
        phone.sees("tools did not reach Puppet").await;
        phone.until_true("[...document.querySelectorAll('.images img')].filter((it) => it.naturalWidth).length == 2").await;
        phone.sees_no("It is in the server.").await;
        phone.unfold("Find the port").await;
        for text in ["I will search.", "grep -r 8080", "It is in the server."] {
            let shown = "document.querySelector('.subagent')?.innerText";
            phone.until_true(&format!("{shown}.includes({text:?})")).await;
        }
        phone.sees_no("too late").await;
        audit(&phone, "outside-subagent").await;

        // The second prompt's tokens are added, and the first one's are not counted again.
        scenario.host.prompt(&id, "Once more").await;
        agent.prompt().await;
        agent.say("Again.").await;
        agent.end_with(json!({"stopReason": "end_turn", "usage": usage})).await;
        let session = scenario.host.until(&id, "/usage/output", 14).await;
        assert_eq!(session["usage"]["input"], 1800);
        assert_eq!(session["usage"]["cached"], 1600);
        assert_eq!(session["usage"]["context"], 900);
        assert_has(&session["transcript"].to_string(), "Left out: image/png");
        assert_eq!(session["transcript"][1]["kind"], "warning");
    })
    .await;
}

#[tokio::test]
async fn the_questions_of_a_form_become_cards_that_outlive_the_host() {
    let puppet = Puppet::new().await;
    let mut host = host_of(&puppet, "").await;
    let id = host.start_planning(ASK).await;
    let mut agent = puppet.start().await;
    agent.prompt().await;

    let of_a_server = json!({"name": {"type": "string", "title": "Your name"}});
    let response = send_form(&mut agent, of_a_server).await;
    assert_eq!(response["result"]["action"], "cancel");

    let fields = json!({
        "a": question("Keep 8080 too?", false),
        "b": question("Change the docs?", false),
        "c": question("What is the password?", true),
    });
    let response = send_form(&mut agent, fields).await;
    let answers = &response["result"]["content"];
    assert_has(answers["a"].as_str().unwrap(), "End your turn now");
    assert_has(answers["c"].as_str().unwrap(), "not asked");
    agent.finish("I am waiting.").await;
    host.until(&id, "/agent/working", false).await;
    host.kill().await;
    host.restart().await;

    for (text, answer) in [
        ("Keep 8080 too?", "Drop it"),
        ("Change the docs?", "All of them"),
    ] {
        let session = host.until(&id, "/question/text", text).await;
        assert_eq!(session["question"]["choices"], json!(["Yes"]));
        host.call("question.answer", json!({"sessionId": id, "text": answer}))
            .await;
    }
    let told = puppet.start().await.prompt().await;
    assert_has(&told, "Drop it");
    assert_has(&told, "All of them");
}

#[tokio::test]
async fn a_phone_shows_proposed_terms_and_the_connection_of_a_confined_agent() {
    with_puppet("", async |scenario, puppet| {
        let id = scenario.host.start_planning(ASK).await;
        let phone = scenario.join(Device::PHONE, &id).await;
        let mut agent = puppet.start().await;
        agent.prompt().await;

        // The card is denied, so the name is never looked up.
        let _curl = agent.spawn("curl -s https://docs.example.invalid").await;
        phone
            .sees("Let Puppet connect to docs.example.invalid?")
            .await;
        audit(&phone, "outside-connection").await;
        let session = scenario
            .host
            .until(&id, "/approvals/0/connection/agent", true)
            .await;
        assert_eq!(session["approvals"][0]["forSession"], true);
        assert_eq!(session["agent"]["confined"], true);
        scenario
            .host
            .call("approval.decide", json!({"sessionId": id, "allow": false}))
            .await;

        agent.propose(PLAN).await;
        phone.sees("proposed from the plan’s text").await;
        scenario.host.until(&id, "/plan/termsProposed", true).await;
        audit(&phone, "outside-proposed-terms").await;

        phone.click_selector(".confinement").await;
        phone
            .sees("It runs in the sandbox, and its commands can read its own login.")
            .await;
    })
    .await;
}

#[tokio::test]
async fn an_agent_that_is_only_watched_is_said_to_be_and_its_report_knows_no_contacts() {
    with_puppet(UNCONFINED, async |scenario, puppet| {
        let id = scenario.host.start_planning(ASK).await;
        let phone = scenario.join(Device::PHONE, &id).await;
        let mut agent = puppet.start().await;
        agent.prompt().await;
        agent.finish(&format!("Here is the plan:\n\n{PLAN}")).await;
        decide(&scenario.host, &id, "execute", "").await;
        agent.prompt().await;
        agent.finish("Done.").await;

        phone
            .sees("Not known, since the agent worked outside the sandbox.")
            .await;
        let session = scenario
            .host
            .until(&id, "/report/access/unconfinedAgent", true)
            .await;
        assert_eq!(session["agent"]["confined"], false);
        phone.click_selector(".confinement").await;
        phone
            .sees("It is only watched, since the host’s config")
            .await;
        audit(&phone, "outside-watched").await;
    })
    .await;
}
