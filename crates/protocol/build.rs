//! Compiles `proto/` with no need for protoc.

use std::error::Error;

const FILES: [&str; 13] = [
    "browser.proto",
    "channel.proto",
    "checkpoint.proto",
    "contract.proto",
    "inspect.proto",
    "device.proto",
    "tunnel.proto",
    "mcp.proto",
    "model.proto",
    "permission.proto",
    "relay.proto",
    "session.proto",
    "sync.proto",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../../proto");
    // prost derives these only for a message with no list of messages, which this one did not have when it was released.
    prost_build::Config::new()
        .type_attribute("ToolResult", "#[derive(Eq, Hash)]")
        .compile_fds(protox::compile(FILES, ["../../proto"])?)?;
    Ok(())
}
