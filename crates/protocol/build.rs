//! Compiles `proto/` with no need for protoc.

use std::error::Error;

const FILES: [&str; 10] = [
    "browser.proto",
    "channel.proto",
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
    prost_build::Config::new().compile_fds(protox::compile(FILES, ["../../proto"])?)?;
    Ok(())
}
