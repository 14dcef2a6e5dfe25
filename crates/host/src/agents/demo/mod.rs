//! The demo: a scripted model whose tools really run, on a temporary sample project. Our own agent
//! asks it in place of a real model.

mod script;

use std::time::Duration;
use std::{fs, io};

use models::Progress;
use protocol::{HistoryEntry, Reason, Refusal, Reply};
use tokio::time::sleep;

/// The pauses before a reply and after each character. They are slow enough to watch.
const THINKING_TIME: Duration = Duration::from_millis(400);
const TYPING_TIME: Duration = Duration::from_millis(8);

/// The sample project's files, by name.
const SAMPLE_FILES: [(&str, &str); 3] = [
    ("README.md", include_str!("../../../demo/sample/README.md")),
    ("greet.sh", include_str!("../../../demo/sample/greet.sh")),
    ("test.sh", include_str!("../../../demo/sample/test.sh")),
];

/// Makes a fresh copy of the sample project, left for the system to clean up. Returns its path.
pub(crate) fn create_sample_project() -> Result<String, Refusal> {
    write_sample_project().map_err(|error| {
        let message = format!("The sample project cannot be created: {error}.");
        Refusal::new(Reason::Storage, message)
    })
}

fn write_sample_project() -> io::Result<String> {
    let parent = tempfile::Builder::new()
        .prefix("countersign-demo-")
        .tempdir()?;
    let root = parent.keep().canonicalize()?.join("greet");
    fs::create_dir(&root)?;
    for (name, text) in SAMPLE_FILES {
        fs::write(root.join(name), text)?;
    }
    Ok(root.to_string_lossy().into_owned())
}

/// Streams the script's next reply, as a model would.
pub(super) async fn reply(
    history: &[HistoryEntry],
    is_planning: bool,
    mut report: impl FnMut(Progress),
) -> Reply {
    let reply = script::next_reply(history, is_planning);
    sleep(THINKING_TIME).await;
    for character in reply.text().chars() {
        report(Progress::Text(character.to_string()));
        sleep(TYPING_TIME).await;
    }
    reply
}
