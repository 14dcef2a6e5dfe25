//! `cargo xtask`: development tasks, each of which installs what it lacks. `CONTRIBUTING.md` describes them.

mod dist;
mod licences;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use toolchain::{WebTools, browser_variables, run, system_variables};

const USAGE: &str = "Usage: cargo xtask TASK

  test [FILTER]      Run every test, or those whose name contains FILTER
  refresh [FILTER]   The same, and rewrite the goldens
  record FILTER      Have a real model write those scenarios' fixtures and goldens
  lint               Run rustfmt, clippy, ESLint and tsc, and check licences and that the protocol has only grown
  freeze             Record what was added to the protocol, so that it can never be taken away
  dist               Make an archive to install from
  simulate [SEEDS]   Run the simulation (200000 seeds)
  soak [KILLS]       Kill the real binary at random moments while clients work (200 kills)
  bench [NAME]       Run the benchmarks, or the one named
  fuzz [SECONDS]     Fuzz frame decoding and reassembly with libFuzzer (600 seconds)
  screenshots        Redraw the docs' pictures
  web FOLDER         Build the browser app alone, for COUNTERSIGN_WEB_DIST";

/// Every native task names the same packages, so that they all share one build.
const NATIVE: [&str; 4] = [
    "--locked",
    "--workspace",
    "--exclude=countersign-app",
    "--exclude=countersign-scanner",
];
const WASM: [&str; 2] = ["--package=countersign-app", "--package=countersign-scanner"];

/// The first is in `e2e`, and the others are in `dev/bench`.
const BENCHMARKS: [&str; 6] = [
    "browser",
    "sandbox",
    "gateway",
    "mcp",
    "checkpoints",
    "finder",
];

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (task, rest) = arguments.split_first().context(USAGE)?;
    let rest: Vec<&str> = rest.iter().map(String::as_str).collect();
    let count = |default: &'static str| rest.first().copied().unwrap_or(default);
    match (task.as_str(), &rest[..]) {
        ("test", _) => run(test(&[])?.args(rest)),
        ("refresh", _) => run(test(&["--test", "scenarios"])?
            .env("COUNTERSIGN_REPLAY", "refresh")
            .args(rest)),
        ("record", [_, ..]) => run(test(&["--test", "scenarios"])?
            .env("COUNTERSIGN_REPLAY", "record")
            .args(rest)),
        ("lint", []) => lint(),
        ("freeze", []) => toolchain::freeze_protocol(&root()),
        ("dist", []) => dist::make_archive(),
        ("simulate", _) => run(cargo("run").args([
            "--release",
            "--package=countersign-simulation",
            "--example=simulate",
            count("200000"),
        ])),
        ("soak", _) => run(test(&["--test", "scenarios"])?
            .env("COUNTERSIGN_SOAK_KILLS", count("200"))
            .args(["soak::", "--nocapture"])),
        ("fuzz", _) => fuzz(count("600")),
        ("bench", _) => bench(rest.first().copied()),
        ("screenshots", []) => {
            run(test(&["--test", "scenarios"])?.args(["--ignored", "pictures::"]))
        }
        ("web", [folder]) => web_tools()?.build_app(&std::path::absolute(folder)?),
        _ => bail!(USAGE),
    }
}

/// Further arguments go to the test binaries.
fn test(targets: &[&str]) -> Result<Command> {
    let variables = [browser_variables()?, system_variables()?].concat();
    // Builds the product too, whichever tests are chosen.
    run(cargo("test").args(NATIVE).args(["--no-run", "--quiet"]))?;
    let mut command = cargo("test");
    command
        .args(NATIVE)
        .arg("--no-fail-fast")
        .args(targets)
        .arg("--")
        .envs(variables);
    Ok(command)
}

fn bench(only: Option<&str>) -> Result<()> {
    let chosen: Vec<&str> = BENCHMARKS
        .into_iter()
        .filter(|name| only.is_none_or(|only| only == *name))
        .collect();
    ensure!(
        !chosen.is_empty(),
        "The benchmarks are: {}",
        BENCHMARKS.join(", ")
    );
    let variables = [browser_variables()?, system_variables()?].concat();
    let benchmark = |name: &str| {
        let mut command = if name == "browser" {
            cargo("test")
        } else {
            cargo("bench")
        };
        // The first shares the tests' build, and drives the release binary. The others share that binary's build.
        let packages = [
            "--locked",
            "--package=countersign",
            "--package=countersign-bench",
        ];
        command
            .args(if name == "browser" {
                &NATIVE[..]
            } else {
                &packages
            })
            .args(["--quiet", "--bench", name]);
        command.envs(variables.clone());
        command
    };
    run(cargo("build").args(["--locked", "--release"]))?;
    chosen
        .iter()
        .try_for_each(|name| run(benchmark(name).arg("--no-run")))?;
    let binary = target_dir()?.join("release/countersign");
    println!("| Measure | Result | Budget |\n|---|---|---|");
    let failed: Vec<&str> = chosen
        .into_iter()
        .filter(|name| run(benchmark(name).env("COUNTERSIGN_BIN", &binary)).is_err())
        .collect();
    ensure!(
        failed.is_empty(),
        "These failed, or are over a budget: {}",
        failed.join(", ")
    );
    Ok(())
}

/// With the instrumentation that cargo-fuzz would ask for, which needs no nightly compiler without a sanitizer.
fn fuzz(seconds: &str) -> Result<()> {
    let coverage = [
        "coverage-level=4",
        "coverage-inline-8bit-counters",
        "coverage-pc-table",
        "coverage-trace-compares",
    ];
    let coverage = coverage
        .map(|option| format!("-Cllvm-args=-sanitizer-{option}"))
        .join(" ");
    let mut fuzzer = cargo("run");
    fuzzer.env(
        "RUSTFLAGS",
        format!("-Cpasses=sancov-module -Cdebug-assertions -Ccodegen-units=1 {coverage}"),
    );
    // Naming the target keeps those flags from build scripts.
    fuzzer.args([
        "--release",
        "--target",
        "host-tuple",
        "--package",
        "countersign-fuzz",
        "--example=fuzz",
    ]);
    run(fuzzer.args([
        "--features=fuzzer",
        "--",
        "-max_len=70000",
        &format!("-max_total_time={seconds}"),
    ]))
}

fn lint() -> Result<()> {
    let deny = ["--all-targets", "--", "--deny", "warnings"];
    run(cargo("fmt").args(["--all", "--check"]))?;
    toolchain::lint_service_worker(&root())?;
    toolchain::check_protocol(&root())?;
    licences::check()?;
    run(cargo("clippy").args(NATIVE).args(deny))?;
    let wasm = ["clippy", "--locked", "--target", "wasm32-unknown-unknown"];
    run(web_tools()?
        .command("cargo")
        .args(wasm)
        .args(WASM)
        .args(deny))
}

fn web_tools() -> Result<WebTools> {
    WebTools::prepare(&root(), &target_dir()?)
}

/// This program is TARGET/debug/examples/xtask.
fn target_dir() -> Result<PathBuf> {
    Ok(env::current_exe()?
        .ancestors()
        .nth(3)
        .context("xtask must be run through Cargo")?
        .to_owned())
}

fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new("cargo");
    // `cargo run` describes xtask in these. Build scripts that watch them would run again for nothing.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    command.arg(subcommand).current_dir(root());
    command
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}
