//! Long sessions: what each request holds, and how it is kept inside the window.

use countersign_e2e::{Api, Fixture, Host, Model, Reply, Scenario};
use serde_json::{Value, json};

use crate::{APPROVED, ASK, bash};

const SUMMARISE: &str = "Summarise this in at most";
const FIVE_STEPS: &str = "# Five steps\n\n1. Read it.\n2. Change the port.\n3. Change the docs.\n4. Test it.\n5. Tidy  up.";

async fn host_with_window(model: &Model, tokens: u32) -> Host {
    Host::start([model.flags(), vec![format!("--context-window={tokens}")]].concat()).await
}

/// Four characters to a token, the JSON around them included.
fn size(request: &Value) -> usize {
    request.to_string().len() / 4
}

fn newest(request: &Value) -> &Value {
    request["messages"].as_array().unwrap().last().unwrap()
}

/// What a strict Chat Completions server demands.
fn check_shape(request: &Value) {
    let (mut owed, mut last) = (Vec::<&Value>::new(), "");
    for message in request["messages"].as_array().unwrap() {
        let role = message["role"].as_str().unwrap();
        match role {
            "tool" => assert_eq!(owed.remove(0), &message["tool_call_id"]),
            _ => assert!(
                owed.is_empty() && role != last && (last != "system" || role == "user"),
                "{request:#}"
            ),
        }
        owed.extend(
            message["tool_calls"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|call| &call["id"]),
        );
        last = role;
    }
    assert!(owed.is_empty() && last != "assistant");
}

#[tokio::test]
async fn three_hundred_turns_fit_a_window_of_8000_tokens_and_keep_the_users_rule() {
    let rule = |request: &Value| match newest(request)["content"].as_str().unwrap() {
        text if text.contains(SUMMARISE) => Reply::default().says(&"The-work-goes-on.".repeat(420)),
        text if newest(request)["role"] == "tool" || text.trim_end().ends_with("</message>") => {
            Reply::default().says("That is done.")
        }
        text => {
            let turn = text
                .rsplit("Turn ")
                .next()
                .unwrap()
                .split('.')
                .next()
                .unwrap()
                .parse()
                .unwrap_or(0);
            let read = |reply: Reply, _| {
                reply.calls(
                    "Read",
                    json!({"path": "long.txt", "limit": 1 + turn % 7 * 60}),
                )
            };
            (0..if turn % 50 == 49 { 9 } else { turn % 3 })
                .fold(Reply::default().says("On it."), read)
        }
    };
    let model = Model::start(Fixture::by_rule(rule)).await;
    let mut host = host_with_window(&model, 8000).await;
    std::fs::write(
        host.workspace.join("long.txt"),
        "let total = price * count; // \"a comment\"\n".repeat(400),
    )
    .unwrap();
    let id = host.session(false, "Turn 0. We are building a shop.").await;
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
    let (session, requests) = (host.until(&id, "/status", "idle").await, model.requests());

    let summaries = requests
        .iter()
        .filter(|request| request.to_string().contains(SUMMARISE))
        .count();
    println!(
        "{} requests, {summaries} of them summaries; the largest has {:?} tokens",
        requests.len(),
        requests.iter().map(size).max()
    );
    assert!(session["error"].is_null() && (20..200).contains(&summaries));
    requests.iter().for_each(check_shape);
    assert!(requests.iter().all(|request| size(request) < 8000));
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
async fn p10_after_an_overflow_the_next_request_has_the_exact_plan_and_the_steps_states() {
    let done =
        |reply: Reply, id: u32| reply.calls("TaskUpdate", json!({"id": id, "status": "completed"}));
    let replies = [
        Reply::to(ASK).plans(FIVE_STEPS),
        (1..=3).fold(bash(APPROVED, "seq 9000"), done),
        Reply::to("Task 3").calls("TaskUpdate", json!({"id": 4, "status": "in_progress"})),
        Reply::to("Task 4").fails(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        Reply::to(SUMMARISE).says("Nothing of note."),
        Reply::to("").says("Carrying on."),
    ];
    Scenario::run(replies, async |scenario| {
        let id = scenario.host.session(true, ASK).await;
        scenario.host.until(&id, "/status", "waiting").await;
        scenario.host.call("plan.decide", json!({"sessionId": id, "kind": "execute", "input": "Use tabs."})).await;
        let tab = scenario.join(countersign_e2e::Device::DESKTOP, &id).await;
        tab.sees("Carrying on.").await;
        tab.unfold("Compacted from").await;
        tab.sees("Nothing of note.").await;
        tab.golden("compacted").await;

        let request = scenario.model.request(6).await;
        check_shape(&request);
        let first = request["messages"][1]["content"].as_str().unwrap();
        let states = "1. [completed] Read it.\n2. [completed] Change the port.\n3. [completed] Change the docs.\n4. [in_progress] Test it.\n5. [pending] Tidy";
        assert!([FIVE_STEPS, states, "Use tabs.", ASK].iter().all(|text| first.contains(text)), "{first}");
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
    let id = host.session(false, "hello").await;
    host.until(&id, "/status", "idle").await;
    host.prompt(&id, "/compact the port").await;
    assert_eq!(
        host.until(&id, "/status", "idle").await["transcript"][1]["text"],
        "A long answer."
    );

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
        match note.captures(newest(request)["content"].as_str().unwrap()) {
            Some(found) => Reply::default().calls(
                "ReadOutput",
                json!({"id": found[1].parse::<u64>().unwrap(), "offset": found[2].parse::<u64>().unwrap()}),
            ),
            None if newest(request)["role"] == "user" => bash("", "seq 1500"),
            None => Reply::default().says("Read."),
        }
    };
    let model = Model::start(Fixture::by_rule(rule)).await;
    let host = host_with_window(&model, 8000).await;
    let session = host
        .until(&host.session(false, ASK).await, "/status", "idle")
        .await;

    let (whole, cut, rest) = (
        session["transcript"][1]["text"].as_str().unwrap(),
        model.news(2).await.concat(),
        model.news(3).await.concat(),
    );
    assert!(whole.contains("\n1000\n") && !cut.contains("\n1000\n") && cut.ends_with("1500"));
    assert_eq!(
        [
            cut.split("\n[Cut").next().unwrap(),
            rest.split("\n[The end").next().unwrap()
        ]
        .map(|part| &part["tool: ".len()..])
        .concat(),
        whole
    );
}

#[tokio::test]
async fn a_window_that_is_too_small_pauses_with_the_cause() {
    let model = Model::start([]).await;
    let host = host_with_window(&model, 4096).await;
    std::fs::write(host.workspace.join("AGENTS.md"), "A rule. ".repeat(4000)).unwrap();
    let session = host
        .until(&host.session(false, ASK).await, "/status", "paused")
        .await;
    assert!(
        session["error"]
            .as_str()
            .unwrap()
            .contains("context window has 4096")
    );
}

fn without_markers(value: &mut Value) -> usize {
    match value {
        Value::Object(fields) => {
            usize::from(fields.remove("cache_control").is_some())
                + fields.values_mut().map(without_markers).sum::<usize>()
        }
        Value::Array(items) => items.iter_mut().map(without_markers).sum(),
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
        let (model, stub) = (
            Model::start(Fixture::scripted(api, replies)).await,
            crate::stub_server::Stub::many().await,
        );
        let mut host =
            Host::start([model.flags(), vec!["--permissions=full".into()]].concat()).await;
        host.serve(json!({"stub": {"url": stub.url}})).await;
        let id = host.session(false, ASK).await;
        model.request(1).await;
        host.call(
            "session.prompt",
            json!({"sessionId": id, "text": "and the docs", "mode": "steer"}),
        )
        .await;
        model.release();
        host.until(&id, "/status", "idle").await;
        model.verify();

        let mut requests = model.requests();
        for request in &mut requests {
            assert_eq!(
                without_markers(request),
                if api == Api::Messages { 3 } else { 0 }
            );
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
