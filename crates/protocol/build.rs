//! Compiles `proto/` with no need for protoc.

use std::error::Error;

const FILES: [&str; 6] =
    ["browser.proto", "channel.proto", "model.proto", "relay.proto", "session.proto", "sync.proto"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../../proto");
    prost_build::Config::new().compile_fds(protox::compile(FILES, ["../../proto"])?)?;
    Ok(())
}
