//! The real provider code against a loopback server.
#![allow(clippy::unwrap_used)]

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::{Json, Router};
use countersign_models::{Model, Progress, Request};
use protocol::history_entry::Entry;
use protocol::{Api, HistoryEntry, ModelSettings, Reply, ToolDefinition, ToolResult};
use serde_json::{Value, json};

const KEY: &str = "a-key-that-must-stay-secret";

struct Server {
    model: Model,
    url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

async fn serve(api: Api, replies: Vec<(u16, String)>) -> Server {
    let (replies, requests) = (
        Arc::new(Mutex::new(VecDeque::from(replies))),
        Arc::<Mutex<Vec<Value>>>::default(),
    );
    let seen = requests.clone();
    let router = Router::new().fallback(async move |Json(request): Json<Value>| {
        seen.lock().unwrap().push(request);
        let (status, body) = replies.lock().unwrap().pop_front().unwrap();
        (
            StatusCode::from_u16(status).unwrap(),
            [("content-type", "text/event-stream"), ("retry-after", "0")],
            body,
        )
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let base_url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    Server {
        model: model(api, &base_url).unwrap(),
        url: base_url,
        requests,
    }
}

fn model(api: Api, base_url: &str) -> Result<Model, String> {
    named(api, base_url, "test")
}

fn named(api: Api, base_url: &str, name: &str) -> Result<Model, String> {
    Model::new(ModelSettings {
        api: api.into(),
        base_url: base_url.into(),
        model: name.into(),
        api_key: KEY.into(),
        context_window: 0,
    })
}

fn stream(api: Api, events: impl IntoIterator<Item = Value>) -> (u16, String) {
    let frame = |event: Value| match api {
        Api::Chat => format!("data: {event}\n\n"),
        _ => format!(
            "event: {}\ndata: {event}\n\n",
            event["type"].as_str().unwrap()
        ),
    };
    (
        200,
        events.into_iter().map(frame).collect::<String>()
            + if api == Api::Chat {
                "data: [DONE]\n\n"
            } else {
                ""
            },
    )
}

fn chat(delta: Value, finish_reason: &str) -> (u16, String) {
    stream(
        Api::Chat,
        [json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})],
    )
}

/// The reply, and the text that was streamed for it.
async fn ask(model: &Model, history: Vec<Entry>) -> Result<(Reply, String), String> {
    let history = history
        .into_iter()
        .map(|entry| HistoryEntry { entry: Some(entry) })
        .collect();
    let mut streamed = String::new();
    let report = |progress| match progress {
        Progress::Text(text) => streamed.push_str(&text),
        Progress::Retrying(..) => streamed.clear(),
        Progress::Doing(_) => {}
    };
    let tools = vec![ToolDefinition {
        name: "Glob".into(),
        schema: json!({"type": "object"}).to_string(),
        ..Default::default()
    }];
    let reply = model
        .step(
            &Request {
                system: "Be brief.".into(),
                tools,
                history,
                ..Request::default()
            },
            report,
        )
        .await
        .map_err(|failure| failure.message)?;
    Ok((reply, streamed))
}

fn user(text: &str) -> Entry {
    Entry::Text(text.into())
}

fn result(output: &str) -> Entry {
    Entry::Result(ToolResult {
        output: output.into(),
        ..Default::default()
    })
}

#[tokio::test]
#[ignore = "needs COUNTERSIGN_STREAMS: a folder of recorded streams with an expected.json"]
async fn recorded_streams_give_their_expected_text_and_calls() {
    let folder = std::env::var("COUNTERSIGN_STREAMS").unwrap();
    let read = |name: &str| std::fs::read_to_string(Path::new(&folder).join(name)).unwrap();
    let mut actual = json!({});
    for (name, api) in [
        ("chat", Api::Chat),
        ("responses", Api::Responses),
        ("messages", Api::Messages),
    ] {
        for file in std::fs::read_dir(Path::new(&folder).join(name)).unwrap() {
            let file = format!("{name}/{}", file.unwrap().file_name().display());
            let events: Vec<Value> = read(&file)
                .lines()
                .map(|line| serde_json::from_str(line).unwrap())
                .collect();
            let (reply, streamed) = ask(
                &serve(api, vec![stream(api, events)]).await.model,
                vec![user("hi")],
            )
            .await
            .unwrap();
            assert_eq!(streamed, reply.text(), "{file}");
            let calls = reply.calls().map(
                |call| json!({"name": call.name, "arguments": serde_json::from_str::<Value>(&call.arguments).unwrap()}),
            );
            actual[file] = json!({"text": reply.text(), "calls": calls.collect::<Vec<_>>()});
        }
    }
    assert_eq!(
        actual,
        serde_json::from_str::<Value>(&read("expected.json")).unwrap()
    );
}

#[tokio::test]
async fn a_steer_follows_the_results_and_user_turns_are_merged() {
    let call = json!({"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "Read", "arguments": "{}"}}]});
    let server = serve(
        Api::Chat,
        vec![
            chat(call, "tool_calls"),
            chat(json!({"content": "ok"}), "stop"),
        ],
    )
    .await;
    let (reply, _) = ask(&server.model, vec![user("one")]).await.unwrap();
    ask(
        &server.model,
        vec![
            user("one"),
            Entry::Reply(reply),
            result("text"),
            user("two"),
            user("three"),
        ],
    )
    .await
    .unwrap();

    let request = server.requests.lock().unwrap()[1].clone();
    let roles: Vec<&str> = request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|m| m["role"].as_str().unwrap())
        .collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "user"]);
    assert_eq!(request["messages"][3]["tool_call_id"], "c1");
    assert_eq!(request["messages"][4]["content"], "two\n\nthree");
}

#[tokio::test]
async fn thinking_goes_back_with_its_signature() {
    let start = |index: u32, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u32, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let reply = stream(
        Api::Messages,
        [
            json!({"type": "message_start", "message": {"id": "m", "role": "assistant", "model": "test", "content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}}),
            start(
                0,
                json!({"type": "thinking", "thinking": "", "signature": ""}),
            ),
            delta(0, json!({"type": "thinking_delta", "thinking": "Hmm."})),
            delta(0, json!({"type": "signature_delta", "signature": "sealed"})),
            json!({"type": "content_block_stop", "index": 0}),
            start(
                1,
                json!({"type": "tool_use", "id": "t1", "name": "Read", "input": {}}),
            ),
            json!({"type": "content_block_stop", "index": 1}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 1}}),
            json!({"type": "message_stop"}),
        ],
    );
    let server = serve(Api::Messages, vec![reply.clone(), reply]).await;
    let (reply, _) = ask(&server.model, vec![user("one")]).await.unwrap();
    ask(
        &server.model,
        vec![user("one"), Entry::Reply(reply), result("text")],
    )
    .await
    .unwrap();

    let request = server.requests.lock().unwrap()[1].clone();
    assert_eq!(
        request["messages"][1]["content"][0],
        json!({"type": "thinking", "thinking": "Hmm.", "signature": "sealed"})
    );
}

#[tokio::test]
async fn cut_off_arguments_are_flagged_and_not_repaired() {
    let arguments = "{\"command\": \"rm -rf /tmp/bui";
    let call = json!({"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "Bash", "arguments": arguments}}]});
    let (reply, _) = ask(
        &serve(Api::Chat, vec![chat(call, "length")]).await.model,
        vec![user("hi")],
    )
    .await
    .unwrap();

    let call = reply.calls().next().unwrap();
    assert_eq!(
        (call.malformed, call.arguments.as_str(), reply.truncated),
        (true, arguments, true)
    );
}

#[tokio::test]
async fn passing_failures_are_retried_and_their_text_is_void() {
    let broken = (
        200,
        format!(
            "data: {}\n\n",
            json!({"choices": [{"index": 0, "delta": {"content": "Hal"}}]})
        ),
    );
    let replies = vec![
        (429, "slow down".into()),
        (529, "busy".into()),
        broken,
        chat(json!({"content": "Whole"}), "stop"),
    ];
    let (reply, streamed) = ask(&serve(Api::Chat, replies).await.model, vec![user("hi")])
        .await
        .unwrap();

    assert_eq!(
        (reply.text().as_str(), streamed.as_str()),
        ("Whole", "Whole")
    );
}

#[tokio::test]
async fn lasting_failures_name_their_cause_at_once_and_hide_the_key() {
    let wrong_key = (
        401,
        json!({"error": {"message": format!("Bad key {KEY}")}}).to_string(),
    );
    let no_quota = (
        429,
        json!({"error": {"code": "insufficient_quota", "message": "Add credit."}}).to_string(),
    );
    for (reply, ending) in [
        (wrong_key, "Check the key. Bad key [key]"),
        (no_quota, "HTTP 429. Add credit."),
    ] {
        let server = serve(Api::Chat, vec![reply]).await;
        let error = ask(&server.model, vec![user("hi")]).await.unwrap_err();
        assert!(error.ends_with(ending), "{error}");
        assert_eq!(server.requests.lock().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn an_unreachable_model_and_a_bad_url_name_their_cause() {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/v1", socket.local_addr().unwrap());
    let error = model(Api::Chat, &url).unwrap().check().await.unwrap_err();

    assert!(
        error.starts_with(&format!(
            "The model at {url} could not be reached: Connection refused"
        )),
        "{error}"
    );
    assert!(
        model(Api::Chat, "localhost:8080")
            .err()
            .unwrap()
            .contains("must start with http://")
    );
}

/// Has the model answer with `reply`, and gives the request that sends that answer back with a result and a steer.
async fn sent_back(api: Api, name: &str, reply: (u16, String)) -> Value {
    let server = serve(api, vec![reply.clone(), reply]).await;
    let model = named(api, &server.url, name).unwrap();
    let (reply, _) = ask(&model, vec![user("one")]).await.unwrap();
    ask(
        &model,
        vec![
            user("one"),
            Entry::Reply(reply),
            result("text"),
            user("two"),
        ],
    )
    .await
    .unwrap();
    server.requests.lock().unwrap()[1].clone()
}

fn glob_call() -> Value {
    json!({"index": 0, "id": "c1", "type": "function", "function": {"name": "Glob", "arguments": "{}"}})
}

#[tokio::test]
async fn deepseeks_reasoning_and_geminis_signature_go_back() {
    let mut call = glob_call();
    call["extra_content"] = json!({"google": {"thought_signature": "sealed"}});
    let request = sent_back(
        Api::Chat,
        "test",
        chat(
            json!({"reasoning_content": "Hmm.", "tool_calls": [call]}),
            "tool_calls",
        ),
    )
    .await;
    assert_eq!(request["messages"][2]["reasoning_content"], "Hmm.");
    assert_eq!(
        request["messages"][2]["tool_calls"][0]["extra_content"],
        call["extra_content"]
    );
}

#[tokio::test]
async fn encrypted_reasoning_is_asked_for_and_goes_back() {
    let thought =
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"});
    let call = json!({"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "Glob", "arguments": "{}", "status": "completed"});
    let done = |(index, item): (usize, &Value)| json!({"type": "response.output_item.done", "output_index": index, "item": item});
    let end = json!({"type": "response.completed", "response": {"id": "r", "status": "completed", "output": [thought, call]}});
    let request = sent_back(
        Api::Responses,
        "gpt-5.6",
        stream(
            Api::Responses,
            [&thought, &call]
                .into_iter()
                .enumerate()
                .map(done)
                .chain([end]),
        ),
    )
    .await;
    assert!(
        request["input"].as_array().unwrap().contains(&thought),
        "{request}"
    );
    assert_eq!(
        [&request["store"], &request["include"]],
        [&json!(false), &json!(["reasoning.encrypted_content"])]
    );
}

#[tokio::test]
async fn mistral_gets_a_fixed_line_between_a_result_and_a_steer() {
    let request = sent_back(
        Api::Chat,
        "devstral-small",
        chat(json!({"tool_calls": [glob_call()]}), "tool_calls"),
    )
    .await;
    let roles: Vec<&Value> = request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| &message["role"])
        .collect();
    assert_eq!(
        roles,
        ["system", "user", "assistant", "tool", "assistant", "user"]
    );
}

#[tokio::test]
async fn a_claude_that_binds_its_thinking_is_told_to_drop_what_no_longer_fits() {
    let server = serve(Api::Messages, vec![(400, String::new())]).await;
    let _ = ask(
        &named(Api::Messages, &server.url, "claude-sonnet-5-5").unwrap(),
        vec![user("one")],
    )
    .await;
    assert_eq!(
        server.requests.lock().unwrap()[0]["thinking"]["block_binding"]["prefix_mismatch_behavior"],
        "drop_block"
    );
}

#[tokio::test]
async fn each_providers_overflow_is_known_and_neither_it_nor_an_empty_account_is_retried() {
    let request = Request {
        history: vec![HistoryEntry {
            entry: Some(user("one")),
        }],
        ..Request::default()
    };
    for (status, error, is_overflow) in [
        (
            400,
            json!({"message": "prompt is too long: 210000 tokens > 200000 maximum"}),
            true,
        ),
        (
            400,
            json!({"message": "This model's maximum context length is 8192 tokens."}),
            true,
        ),
        (
            400,
            json!({"message": "Too long.", "code": "context_length_exceeded"}),
            true,
        ),
        (
            500,
            json!({"message": "request (9000 tokens) exceeds the available context size (8192 tokens)"}),
            true,
        ),
        (
            429,
            json!({"message": "Pay up.", "code": "insufficient_quota"}),
            false,
        ),
    ] {
        let server = serve(
            Api::Chat,
            vec![(status, json!({"error": error}).to_string())],
        )
        .await;
        assert_eq!(
            server
                .model
                .step(&request, drop)
                .await
                .unwrap_err()
                .is_overflow,
            is_overflow,
            "{error}"
        );
        assert_eq!(server.requests.lock().unwrap().len(), 1);
    }
}

#[test]
fn a_known_model_has_its_own_window() {
    let window = |base_url: &str| {
        named(Api::Messages, base_url, "claude-sonnet-5-5")
            .unwrap()
            .window()
    };
    assert!(
        window("https://api.anthropic.com") >= 200_000 && window("http://127.0.0.1:1") == 128_000
    );
}

#[test]
fn only_a_model_that_is_listed_as_text_only_is_kept_from_images() {
    let reads_images = |base_url: &str, model: &str| {
        let settings = ModelSettings {
            base_url: base_url.into(),
            model: model.into(),
            ..Default::default()
        };
        Model::new(settings).unwrap().reads_images()
    };
    let listed = countersign_models::PRESETS
        .iter()
        .find(|preset| preset.name == "DeepSeek")
        .unwrap()
        .base_url;
    assert!(!reads_images(listed, "deepseek-v4-pro"));
    assert!(
        reads_images(listed, "deepseek-v4-flash")
            && reads_images("http://127.0.0.1:1/v1", "deepseek-v4-pro")
    );
}

#[tokio::test]
async fn a_reply_in_one_huge_event_is_refused_at_the_first_try() {
    for megabytes in [9, 20] {
        let server = serve(
            Api::Chat,
            vec![chat(
                json!({"content": "a".repeat(megabytes << 20)}),
                "stop",
            )],
        )
        .await;
        let error = ask(&server.model, vec![Entry::Text("Go".into())])
            .await
            .unwrap_err();
        assert_eq!(error, "The model's reply went past the limit of 8 MB.");
    }
}
