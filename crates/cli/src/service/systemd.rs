//! The host as a systemd user unit. systemd.syntax(7) and systemd.service(5) have the rules for quoting.

use directories::BaseDirs;

use super::{Job, Manager};

const UNIT: &str = "countersign.service";

pub(super) fn manager(folders: &BaseDirs) -> Manager {
    let systemctl = |words: &[&str]| {
        ["systemctl", "--user"]
            .iter()
            .chain(words)
            .map(|word| word.to_string())
            .collect()
    };
    let file = folders.config_dir().join("systemd/user").join(UNIT);
    // By its path, since the manager may look in another config folder than this shell's.
    let start = vec![
        systemctl(&["daemon-reload"]),
        systemctl(&["enable", "--now", &file.to_string_lossy()]),
    ];
    Manager {
        file,
        describe,
        stop: systemctl(&["disable", "--now", UNIT]),
        start,
        advice,
    }
}

fn describe(
    Job {
        words,
        folder,
        search_path,
        config_home,
        variables_file,
    }: &Job,
) -> String {
    let plain = |text: &str| text.replace('%', "%%");
    let quoted = |text: &str| {
        format!(
            "\"{}\"",
            plain(text).replace('\\', r"\\").replace('"', "\\\"")
        )
    };
    // The colon turns the expansion of variables off, and the slash keeps a last space or backslash in the folder's name.
    format!(
        include_str!("countersign.service"),
        program = quoted(&format!(":{}", words[0])),
        arguments = words[1..]
            .iter()
            .map(|word| quoted(word))
            .collect::<Vec<String>>()
            .join(" "),
        folder = plain(folder) + "/",
        search_path = quoted(&format!("PATH={search_path}")),
        config_home = quoted(&format!("XDG_CONFIG_HOME={config_home}")),
        variables_file = plain(variables_file),
    )
}

fn advice(job: &Job) -> String {
    format!(
        "It does not have this shell's keys. Connect a model in the app, or put NAME=VALUE lines in {}.\n\
         `systemctl --user status countersign` shows how it is, and `loginctl enable-linger` keeps it running after you log out.",
        job.variables_file
    )
}
