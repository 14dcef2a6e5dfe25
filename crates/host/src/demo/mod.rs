//! The demo: a scripted model whose tools really run, on a temporary sample project.

mod script;

use std::time::Duration;

use models::Progress;
use protocol::{HistoryEntry, Reason, Refusal, Reply};

/// Slow enough to watch.
const THINKING: Duration = Duration::from_millis(400);
const TYPING: Duration = Duration::from_millis(8);

const SAMPLE: [(&str, &str); 3] = [
    ("README.md", include_str!("../../demo/sample/README.md")),
    ("greet.sh", include_str!("../../demo/sample/greet.sh")),
    ("test.sh", include_str!("../../demo/sample/test.sh")),
];

/// A fresh copy of the sample project, left for the system to clean up.
pub(crate) fn create_sample() -> Result<String, Refusal> {
    let create = || {
        let root = tempfile::Builder::new()
            .prefix("countersign-demo-")
            .tempdir()?
            .keep()
            .canonicalize()?
            .join("greet");
        std::fs::create_dir(&root)?;
        SAMPLE
            .iter()
            .try_for_each(|(name, text)| std::fs::write(root.join(name), text))?;
        std::io::Result::Ok(root.to_string_lossy().into_owned())
    };
    create().map_err(|error| {
        Refusal::new(
            Reason::Storage,
            format!("The sample project cannot be created: {error}."),
        )
    })
}

pub(crate) async fn reply(
    history: &[HistoryEntry],
    planning: bool,
    mut report: impl FnMut(Progress),
) -> Reply {
    let reply = script::next(history, planning);
    tokio::time::sleep(THINKING).await;
    for character in reply.text().chars() {
        report(Progress::Text(character.to_string()));
        tokio::time::sleep(TYPING).await;
    }
    reply
}
