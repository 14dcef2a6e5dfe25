//! `cargo xtask`: development tasks, each of which installs what it lacks. `CONTRIBUTING.md`
//! describes them.

mod bench;
mod cargo;
mod dist;
mod licences;
mod lint;
mod package;
mod testing;

use std::{env, path};

use anyhow::{Context, Result, bail};
use toolchain::WebTools;

use crate::cargo::{repository_root, target_dir};

const USAGE: &str = "Usage: cargo xtask TASK

  test [FILTER]      Run every test, or those whose name contains FILTER
  test-without-browser
                     Run the tests that need no browser
  refresh [FILTER]   Run tests, and rewrite the goldens and docs/openapi.json
  record FILTER      Have a real model write those scenarios' fixtures and goldens
  lint               Run every linter, also for wasm and macOS, and check licences and that the protocol has only grown
  freeze             Record what was added to the protocol, so that it can never be taken away
  dist               Make this machine's archive, the npm package and the install script
  package FOLDER     Make those last two from the archives in a folder
  simulate [SEEDS]   Run the simulation (200000 seeds)
  soak [KILLS]       Kill the real binary at random moments while clients work (200 kills)
  bench [NAME]       Run the benchmarks, or the one named
  fuzz [SECONDS]     Fuzz frame decoding and reassembly with libFuzzer (600 seconds)
  screenshots        Redraw the docs' pictures
  web FOLDER         Build the browser app alone, for COUNTERSIGN_WEB_DIST";

fn main() -> Result<()> {
    let command_line: Vec<String> = env::args().skip(1).collect();
    let (task, arguments) = command_line.split_first().context(USAGE)?;
    let first_argument = arguments.first().map(String::as_str);

    match (task.as_str(), arguments) {
        ("test", _) => testing::test(arguments),
        ("test-without-browser", []) => testing::test_without_browser(),
        ("refresh", _) => testing::refresh(arguments),
        ("record", [_, ..]) => testing::record(arguments),
        ("lint", []) => lint::lint(),
        ("freeze", []) => toolchain::freeze_protocol(&repository_root()),
        ("dist", []) => dist::make_distribution(),
        ("package", [folder]) => package::make_packages(&path::absolute(folder)?),
        ("simulate", _) => testing::simulate(first_argument.unwrap_or("200000")),
        ("soak", _) => testing::soak(first_argument.unwrap_or("200")),
        ("fuzz", _) => testing::fuzz(first_argument.unwrap_or("600")),
        ("bench", _) => bench::run_benchmarks(first_argument),
        ("screenshots", []) => testing::redraw_screenshots(),
        ("web", [folder]) => web_tools()?.build_app(&path::absolute(folder)?),
        _ => bail!(USAGE),
    }
}

fn web_tools() -> Result<WebTools> {
    WebTools::prepare(&repository_root(), &target_dir()?)
}
