//! The host as a launchd agent. It has not been run on a Mac.

use directories::BaseDirs;

use super::{Job, Manager};

const LABEL: &str = "countersign.host";

pub(super) fn manager(folders: &BaseDirs) -> Manager {
    let file = folders
        .home_dir()
        .join(format!("Library/LaunchAgents/{LABEL}.plist"));
    let domain = format!("gui/{}", rustix::process::getuid().as_raw());
    let launchctl = |verb: &str| {
        vec![
            "launchctl".into(),
            verb.into(),
            domain.clone(),
            file.display().to_string(),
        ]
    };
    let advice = |_: &Job| {
        "launchd is untested. It does not have this shell's keys: connect a model in the app."
            .into()
    };
    Manager {
        stop: launchctl("bootout"),
        start: vec![launchctl("bootstrap")],
        file,
        describe,
        advice,
    }
}

fn describe(job: &Job) -> String {
    let string = |text: &String| {
        format!(
            "<string>{}</string>",
            text.replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;")
        )
    };
    format!(
        include_str!("countersign.plist"),
        label = LABEL,
        words = job.words.iter().map(string).collect::<String>(),
        folder = string(&job.folder),
        search_path = string(&job.search_path),
    )
}
