//! Measures what a command that changes one file costs under a plan, in repositories of growing size.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use bench::Table;
use countersign_e2e::Reply;
use serde_json::{Value, json};

use crate::{Run, check_growth, list};

const FILE_COUNTS: [usize; 3] = [3000, 30_000, 300_000];
const COMMANDS: usize = 100;
/// Each blob goes straight into a pack, as it is in a clone.
const COMMIT: &str = "git init -q && git -c core.bigFileThreshold=1 add . && \
    git -c user.name=- -c user.email=- -c gc.auto=0 commit -qm -";

struct Costs {
    first_checkpoint: Duration,
    turn_start: Duration,
    command: Duration,
    after_restart: Duration,
}

pub async fn measure(table: &mut Table) {
    let mut costs = Vec::new();
    for files in FILE_COUNTS {
        costs.push(costs_at(files).await);
    }
    let each = |part: fn(&Costs) -> Duration| Vec::from_iter(costs.iter().map(part));

    check_growth(
        table,
        "The host's CPU for a command that changes one of 3,000, 30,000 and 300,000 files",
        &each(|costs| costs.command),
    );
    table.note(
        "Until a turn's first command has ended: the first turn",
        list(&each(|costs| costs.first_checkpoint)),
    );
    table.note(
        "The same after an approval, with its two full scans",
        list(&each(|costs| costs.turn_start)),
    );
    table.note(
        "The same after a restart",
        list(&each(|costs| costs.after_restart)),
    );
}

async fn costs_at(files: usize) -> Costs {
    let requests = AtomicUsize::new(0);
    let mut run =
        Run::start(move |_: &Value| reply(requests.fetch_add(1, Ordering::Relaxed))).await;
    write_files(&run.host.workspace, files);
    run.host.shell(COMMIT);
    // A file is read again for as long as its times are too new to trust.
    tokio::time::sleep(Duration::from_secs(4)).await;

    let start = Instant::now();
    let id = run.host.start_planning("Number the files").await;
    run.until_requests(2).await;
    let first_checkpoint = start.elapsed();
    run.host.until(&id, "/status", "waiting").await;

    let start = Instant::now();
    run.host.prompt(&id, "ok").await;
    run.until_requests(2).await;
    let turn_start = start.elapsed();

    let before = run.host.processor_time();
    run.until_requests(COMMANDS).await;
    let command = (run.host.processor_time() - before) / COMMANDS as u32;
    let last = COMMANDS + 2;
    assert_eq!(run.host.file(&source_file(last)), format!("{last}\n"));

    run.host.restart().await;
    let start = Instant::now();
    run.host.prompt(&id, "Go on").await;
    run.until_requests(2).await;
    Costs {
        first_checkpoint,
        turn_start,
        command,
        after_restart: start.elapsed(),
    }
}

/// Returns the reply to the request with this number. Those before a restart never end.
fn reply(number: usize) -> Reply {
    let plan = json!({"plan": "# Number them\n\n1. Do it", "files": ["part0/**"]});
    let command = format!("echo {number} > {}", source_file(number));
    match number {
        0 => Reply::default().calls("Bash", json!({"command": "true"})),
        1 => Reply::default().calls("ExitPlanMode", plan),
        _ if number == COMMANDS + 3 || number > COMMANDS + 4 => Reply::default().says("…").held(),
        _ => Reply::default().calls("Bash", json!({"command": command})),
    }
}

/// Each part is a package of a thousand files, with ignore rules of its own.
fn write_files(workspace: &Path, count: usize) {
    for number in 0..count {
        let file = workspace.join(source_file(number));
        let folder = file.parent().unwrap();
        fs::create_dir_all(folder).unwrap();
        if number % 1000 == 0 {
            fs::write(folder.with_file_name(".gitignore"), "/target\n*.log\n").unwrap();
        }
        fs::write(file, format!("fn f{number}() {{}}\n").repeat(20)).unwrap();
    }
}

fn source_file(number: usize) -> String {
    format!(
        "part{}/module{}/file{number}.rs",
        number / 1000,
        number / 20
    )
}
