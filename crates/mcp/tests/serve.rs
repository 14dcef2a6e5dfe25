//! Our own server, as a client sees it over each transport.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::process::Stdio;
use std::sync::Arc;

use countersign_mcp::serve::{TOKEN_VARIABLE, ToolAnswer, Toolbox, bridge_command, serve};
use protocol::ToolDefinition;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::Command;

const TOKEN: &str = "the-right-token";

struct Echo(Vec<ToolDefinition>);

impl Toolbox for Echo {
    fn instructions(&self) -> &str {
        "Use Echo."
    }

    fn list(&self) -> &[ToolDefinition] {
        &self.0
    }

    async fn call(&self, name: &str, arguments: String) -> ToolAnswer {
        ToolAnswer {
            output: format!("{name} {arguments}"),
            is_error: false,
        }
    }
}

fn start() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let toolbox = Arc::new(Echo(Vec::new()));
    tokio::spawn(serve(listener, TOKEN.to_owned(), toolbox));
    port
}

fn call() -> Value {
    let params = json!({"name": "Echo", "arguments": {"word": "hello"}});
    json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params})
}

/// Returns the whole response to one request.
async fn post(port: u16, token: &str, body: &str) -> String {
    let request = format!(
        "POST /mcp HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer {token}\r\n\
         Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\
         Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut stream = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).await.unwrap();
    response
}

#[tokio::test]
async fn a_call_over_http_needs_the_token() {
    let port = start();
    let body = call().to_string();

    let refused = post(port, "the-wrong-token", &body).await;
    assert!(refused.starts_with("HTTP/1.1 401"), "{refused}");
    let answered = post(port, TOKEN, &body).await;
    assert!(answered.contains("Echo {"), "{answered}");
}

#[tokio::test]
async fn the_bridge_carries_a_call_over_stdio() {
    let command = bridge_command(start());
    let mut bridge = Command::new(&command[0])
        .args(&command[1..])
        .env(TOKEN_VARIABLE, TOKEN)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = bridge.stdin.take().unwrap();
    let mut lines = BufReader::new(bridge.stdout.take().unwrap()).lines();

    let params = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    });
    let initialize = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let requests = format!("{initialize}\n{initialized}\n{}\n", call());
    input.write_all(requests.as_bytes()).await.unwrap();

    let greeting = lines.next_line().await.unwrap().unwrap();
    assert!(greeting.contains("Use Echo."), "{greeting}");
    let answer = lines.next_line().await.unwrap().unwrap();
    assert!(answer.contains("hello"), "{answer}");

    drop(input);
    bridge.wait().await.unwrap();
}

#[tokio::test]
async fn a_bridge_with_another_token_is_hung_up_on() {
    let mut stream = TcpStream::connect(("127.0.0.1", start())).await.unwrap();
    stream.write_all(b"@the-wrong-token\n").await.unwrap();
    assert_eq!(stream.read(&mut [0]).await.unwrap(), 0);
}
