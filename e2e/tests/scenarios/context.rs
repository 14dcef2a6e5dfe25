//! Long sessions: what each request holds, and how it is kept inside the window.

use countersign_e2e::{Api, Device, Fixture, Host, Model, Reply, Scenario};
use serde_json::{Value, json};

use crate::{APPROVED, ASK, bash};

const SUMMARISE: &str = "Summarise this in at most";
const FIVE_STEPS: &str = "# Five steps\n\n1. Read it.\n2. Change the port.\n\
    3. Change the docs.\n4. Test it.\n5. Tidy  up.";

async fn host_with_window(model: &Model, tokens: u32) -> Host {
    Host::start(model.flags_with(&format!("--context-window={tokens}"))).await
}

/// Estimates a request's tokens at four characters each, the JSON around them included.
fn token_count(request: &Value) -> usize {
    request.to_string().len() / 4
}

fn last_message(request: &Value) -> &Value {
    request["messages"].as_array().unwrap().last().unwrap()
}

/// Checks what a strict Chat Completions server demands: each call has its result, in order, roles
/// alternate, and the model's own reply is never last.
fn check_shape(request: &Value) {
    let mut unanswered: Vec<&Value> = Vec::new();
    let mut last = "";
    for message in request["messages"].as_array().unwrap() {
        let role = message["role"].as_str().unwrap();
        if role == "tool" {
            assert_eq!(unanswered.remove(0), &message["tool_call_id"]);
        } else {
            assert!(
                unanswered.is_empty() && role != last && (last != "system" || role == "user"),
                "{request:#}"
            );
        }
        if let Some(calls) = message["tool_calls"].as_array() {
            unanswered.extend(calls.iter().map(|call| &call["id"]));
        }
        last = role;
    }
    assert!(unanswered.is_empty() && last != "assistant");
}

/// Plays a model that summarises when it is asked to, and otherwise reads a file a few times.
fn reply_in_a_long_session(request: &Value) -> Reply {
    let text = last_message(request)["content"].as_str().unwrap();
    if text.contains(SUMMARISE) {
        return Reply::default().says(&"The-work-goes-on.".repeat(420));
    }
    if last_message(request)["role"] == "tool" || text.trim_end().ends_with("</message>") {
        return Reply::default().says("That is done.");
    }

    let after_label = text.rsplit("Turn ").next().unwrap();
    let turn = after_label.split('.').next().unwrap().parse().unwrap_or(0);
    let reads = if turn % 50 == 49 { 9 } else { turn % 3 };

    let mut reply = Reply::default().says("On it.");
    for _ in 0..reads {
        reply = reply.calls(
            "Read",
            json!({"path": "long.txt", "limit": 1 + turn % 7 * 60}),
        );
    }
    reply
}

#[tokio::test]
async fn three_hundred_turns_fit_a_window_of_8000_tokens_and_keep_the_users_rule() {
    let model = Model::start(Fixture::by_rule(reply_in_a_long_session)).await;
    let mut host = host_with_window(&model, 8000).await;
    std::fs::write(
        host.workspace.join("long.txt"),
        "let total = price * count; // \"a comment\"\n".repeat(400),
    )
    .unwrap();

    let id = host.start_session("Turn 0. We are building a shop.").await;
    for turn in 1..300 {
        let words = match turn {
            7 => "Never touch the billing tables.".to_owned(),
            120 => "Here is the log. ".repeat(5000),
            _ => "Please carry on with the next part of the work.".to_owned(),
        };
        host.prompt(&id, &format!("Turn {turn}. {words}")).await;
        if turn % 10 == 0 {
            host.until(&id, "/status", "idle").await;
        }
        if turn == 150 {
            host.restart().await;
        }
    }

    let session = host.until(&id, "/status", "idle").await;
    let requests = model.requests();

    let summaries = requests
        .iter()
        .filter(|request| request.to_string().contains(SUMMARISE))
        .count();
    println!(
        "{} requests, {summaries} of them summaries; the largest has {:?} tokens",
        requests.len(),
        requests.iter().map(token_count).max()
    );
    assert!(session["error"].is_null() && (20..200).contains(&summaries));

    for request in &requests {
        check_shape(request);
    }
    assert!(requests.iter().all(|request| token_count(request) < 8000));
    let last = requests.last().unwrap().to_string();
    assert!(
        [
            "Turn 299.",
            "Never touch the billing tables.",
            "We are building a shop.",
            "Keep functions short."
        ]
        .iter()
        .all(|text| last.contains(text))
    );
}

#[tokio::test]
async fn after_an_overflow_the_next_request_has_the_exact_plan_and_the_steps_states() {
    let mut three_steps = bash(APPROVED, "seq 9000");
    for id in 1..=3 {
        three_steps = three_steps.calls("TaskUpdate", json!({"id": id, "status": "completed"}));
    }
    let replies = [
        Reply::to(ASK).plans(FIVE_STEPS),
        three_steps,
        Reply::to("Task 3").calls("TaskUpdate", json!({"id": 4, "status": "in_progress"})),
        Reply::to("Task 4").fails(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        Reply::to(SUMMARISE).says("Nothing of note."),
        Reply::to("").says("Carrying on."),
    ];

    Scenario::run(replies, async |scenario| {
        let id = scenario.host.start_planning(ASK).await;
        scenario.host.until(&id, "/status", "waiting").await;
        let body = json!({"sessionId": id, "kind": "execute", "input": "Use tabs."});
        scenario.host.call("plan.decide", body).await;
        let tab = scenario.join(Device::DESKTOP, &id).await;
        tab.sees("Carrying on.").await;

        tab.unfold("Compacted from").await;
        tab.sees("Nothing of note.").await;
        tab.golden("compacted").await;

        let request = scenario.model.request(6).await;
        check_shape(&request);
        let first = request["messages"][1]["content"].as_str().unwrap();
        let states = "1. [completed] Read it.\n2. [completed] Change the port.\n\
            3. [completed] Change the docs.\n4. [in_progress] Test it.\n5. [pending] Tidy";
        assert!(
            [FIVE_STEPS, states, "Use tabs.", ASK]
                .iter()
                .all(|text| first.contains(text)),
            "{first}"
        );
        assert!(!request.to_string().contains("8999"));
    })
    .await;
}

#[tokio::test]
async fn compact_summarises_at_once_starts_no_turn_and_holds_after_a_restart() {
    let replies = [
        Reply::to("hello").says("A long answer."),
        Reply::to("The user wants this kept: the port").says("They said hello."),
        Reply::to("again").says("Hello again."),
    ];
    let model = Model::start(replies).await;
    let mut host = Host::start(model.flags()).await;
    let id = host.start_session("hello").await;
    host.until(&id, "/status", "idle").await;

    host.prompt(&id, "/compact the port").await;
    let session = host.until(&id, "/status", "idle").await;
    assert_eq!(session["transcript"][1]["text"], "A long answer.");

    host.restart().await;
    host.prompt(&id, "again").await;
    let request = model.request(3).await;
    check_shape(&request);
    assert!(
        request.to_string().contains("They said hello.")
            && !request.to_string().contains("A long answer.")
    );
}

#[tokio::test]
async fn long_output_is_cut_in_the_request_and_the_model_reads_on() {
    let rule = |request: &Value| {
        let note = regex::Regex::new(r"with id (\d+) and offset (\d+)").unwrap();
        match note.captures(last_message(request)["content"].as_str().unwrap()) {
            Some(found) => Reply::default().calls(
                "ReadOutput",
                json!({
                    "id": found[1].parse::<u64>().unwrap(),
                    "offset": found[2].parse::<u64>().unwrap(),
                }),
            ),
            None if last_message(request)["role"] == "user" => bash("", "seq 1500"),
            None => Reply::default().says("Read."),
        }
    };

    let model = Model::start(Fixture::by_rule(rule)).await;
    let host = host_with_window(&model, 8000).await;
    let id = host.start_session(ASK).await;
    let session = host.until(&id, "/status", "idle").await;

    let whole = session["transcript"][1]["text"].as_str().unwrap();
    let cut = model.new_messages(2).await.concat();
    let rest = model.new_messages(3).await.concat();
    assert!(whole.contains("\n1000\n") && !cut.contains("\n1000\n") && cut.ends_with("1500"));

    let start = cut.split("\n[Cut").next().unwrap();
    let end = rest.split("\n[The end").next().unwrap();
    let parts = [start, end].map(|part| &part["tool: ".len()..]);
    assert_eq!(parts.concat(), whole);
}

#[tokio::test]
async fn a_window_that_is_too_small_pauses_with_the_cause() {
    let model = Model::start([]).await;
    let host = host_with_window(&model, 4096).await;
    std::fs::write(host.workspace.join("AGENTS.md"), "A rule. ".repeat(4000)).unwrap();
    let id = host.start_session(ASK).await;
    let session = host.until(&id, "/status", "paused").await;
    assert!(
        session["error"]
            .as_str()
            .unwrap()
            .contains("context window has 4096")
    );
}

/// Removes every cache marker from a request, and returns how many there were.
fn remove_cache_markers(value: &mut Value) -> usize {
    match value {
        Value::Object(fields) => {
            usize::from(fields.remove("cache_control").is_some())
                + fields.values_mut().map(remove_cache_markers).sum::<usize>()
        }
        Value::Array(items) => items.iter_mut().map(remove_cache_markers).sum(),
        _ => 0,
    }
}

#[tokio::test]
async fn over_each_wire_every_request_of_a_turn_extends_the_one_before() {
    for api in [Api::Chat, Api::Responses, Api::Messages] {
        let replies = [
            Reply::to(ASK)
                .says("Looking.")
                .calls(
                    "Write",
                    json!({"path": "AGENTS.md", "content": "Other rules."}),
                )
                .held(),
            Reply::to("and the docs")
                .calls("ToolSearch", json!({"query": "tool 7", "max_results": 1}))
                .calls("Bash", json!({"command": "seq 30000"})),
            Reply::to("mcp__stub__tool_7")
                .calls("mcp__stub__tool_7", json!({}))
                .calls("mcp__stub__tool_3", json!({})),
            Reply::to("tool_3 was called").says("Done."),
        ];

        let model = Model::start(Fixture::scripted(api, replies)).await;
        let stub = crate::stub_server::Stub::many().await;
        let mut host = Host::start(model.flags_with("--permissions=full")).await;
        host.restart_with_mcp_servers(json!({"stub": {"url": stub.url}}))
            .await;

        let id = host.start_session(ASK).await;
        model.request(1).await;
        let body = json!({"sessionId": id, "text": "and the docs", "mode": "steer"});
        host.call("session.prompt", body).await;
        model.release();
        host.until(&id, "/status", "idle").await;
        model.verify();

        let mut requests = model.requests();
        let markers = if api == Api::Messages { 3 } else { 0 };
        for request in &mut requests {
            assert_eq!(remove_cache_markers(request), markers);
        }

        for [before, after] in requests.array_windows() {
            assert!(
                api.history(after).starts_with(api.history(before))
                    && api.history(after).len() > api.history(before).len(),
                "{api:?}"
            );
            assert!(
                after["tools"]
                    .as_array()
                    .unwrap()
                    .starts_with(before["tools"].as_array().unwrap())
            );
            assert_eq!(
                [&after["system"], &after["instructions"]],
                [&before["system"], &before["instructions"]]
            );
        }
        assert!(crate::tool_names(&requests[3]).ends_with(&[
            "ToolSearch",
            "mcp__stub__tool_7",
            "mcp__stub__tool_3"
        ]));
    }
}
