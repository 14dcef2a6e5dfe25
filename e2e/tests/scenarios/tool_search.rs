//! More MCP tools than fit a request.

use countersign_e2e::{Fixture, Host, Model, Reply, Scenario};
use serde_json::{Value, json};

use crate::stub_server::{Stub, tool};
use crate::{ASK, tool_names};

fn mcp_tools(request: &Value) -> Vec<&str> {
    tool_names(request)
        .into_iter()
        .filter(|name| name.starts_with("mcp__"))
        .collect()
}

#[tokio::test]
async fn a_hit_can_be_called_in_the_same_turn_after_a_compaction_and_after_a_restart() {
    let replies = [
        Reply::to(ASK).calls("ToolSearch", json!({"query": "查一下天气"})),
        Reply::to("mcp__stub__forecast").calls("mcp__stub__forecast", json!({"query": "Oslo"})),
        Reply::to("forecast was called").says("It will rain."),
        Reply::to("Summarise").says("Rain."),
        Reply::to("again").says("Still rain."),
    ];
    Scenario::run(replies, async |scenario| {
        let stub = Stub::many().await;
        stub.tools
            .send_modify(|tools| tools.push(tool("forecast", "城市的天气预报")));
        scenario.host.flags.push("--permissions=full".into());
        scenario
            .host
            .serve(json!({"stub": {"url": stub.url}}))
            .await;
        scenario.follow_host();
        let (tab, id) = scenario.begin(false, ASK).await;
        tab.sees("It will rain.").await;
        tab.unfold("Searched tools").await;
        tab.sees("You can now call").await;
        tab.golden("tool-search").await;
        tab.click("Model and context").await;
        tab.sees("Tool search saves").await;
        tab.click("Compact now").await;
        tab.sees("Compacted from").await;

        scenario
            .host
            .serve(json!({"stub": {"url": stub.url}}))
            .await;
        scenario.host.prompt(&id, "again").await;
        scenario.host.until(&id, "/status", "idle").await;
        let requests = scenario.model.requests();
        assert!(
            tool_names(&requests[0]).ends_with(&["McpManager", "ToolSearch"])
                && mcp_tools(&requests[0]).is_empty()
        );
        assert_eq!(
            [mcp_tools(&requests[1]), mcp_tools(&requests[4])],
            [["mcp__stub__forecast"]; 2]
        );
    })
    .await;
}

/// The ToolE set of HowieHwong/MetaTool (MIT, Copyright 2023 Yue Huang): `tools.json` and `queries.jsonl`.
#[tokio::test]
#[ignore = "COUNTERSIGN_TOOL_DATA must name the folder of the data"]
async fn public_tools_are_hidden_and_mostly_found_in_the_top_five() {
    let read = |name: &str| {
        std::fs::read_to_string(format!(
            "{}/{name}",
            std::env::var("COUNTERSIGN_TOOL_DATA").unwrap()
        ))
        .unwrap()
    };
    let tools: std::collections::BTreeMap<String, String> =
        serde_json::from_str(&read("tools.json")).unwrap();
    let queries: Vec<Value> = read("queries.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let stub = Stub::start(
        tools
            .iter()
            .map(|(name, description)| tool(name, description))
            .collect(),
    )
    .await;
    let rule = |request: &Value| match serde_json::from_str::<Vec<Value>>(
        request["messages"].as_array().unwrap().last().unwrap()["content"]
            .as_str()
            .unwrap(),
    ) {
        Ok(queries) => queries.iter().fold(Reply::default(), |reply, entry| {
            reply.calls("ToolSearch", json!({"query": entry["query"]}))
        }),
        Err(_) => Reply::default().says("Done."),
    };
    let model = Model::start(Fixture::by_rule(rule)).await;
    let mut host =
        Host::start([model.flags(), vec!["--context-window=32000".into()]].concat()).await;
    assert_eq!(
        host.serve(json!({"public": {"url": stub.url}})).await[0]["tools"],
        tools.len()
    );

    let mut found = 0;
    for batch in queries.chunks(20) {
        let session = host
            .until(
                &host.session(false, &json!(batch).to_string()).await,
                "/status",
                "idle",
            )
            .await;
        for (query, result) in batch
            .iter()
            .zip(&session["transcript"].as_array().unwrap()[1..])
        {
            let name = query["tool"].as_str().unwrap();
            let legal = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
            found += usize::from(result["text"].as_str().unwrap().contains(&format!(
                "- mcp__public__{legal}{}",
                if legal == name { ":" } else { "_" }
            )));
        }
    }
    let first = model.request(1).await;
    assert!(
        tool_names(&first).ends_with(&["McpManager", "ToolSearch"]) && mcp_tools(&first).is_empty()
    );
    println!("{found} of {} in the top five", queries.len());
    assert!(found * 100 >= queries.len() * 60, "{found}");
}
