//! What the sandbox has to report about a process: what it undid, and why it ended it.

use std::fmt;
use std::path::PathBuf;

/// One thing that a guard did. It is displayed as whole sentences, which suit the user.
#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "most guards are only for mounts")
)]
pub(crate) enum Note {
    /// A protected name was changed. `kept` is the new path of what had been put there.
    Undone {
        path: PathBuf,
        kept: Option<PathBuf>,
    },
    /// A protected name was changed, and could not be put back.
    NotUndone(PathBuf),
    /// A git config lost some lines. `kept` is the whole file.
    LinesUndone { path: PathBuf, kept: PathBuf },
    /// The process was ended, because protected names were changed again and again.
    KeptChanging,
    /// The process was ended, because this path had lost its protection.
    Uncovered(PathBuf),
    /// The process was ended, because it could have connected to this socket.
    SocketUncovered(PathBuf),
    /// The process was ended, because its space was emptied.
    SpaceEmptied,
    /// The process was ended, because this state folder is too big.
    StateTooBig(PathBuf),
}

impl Note {
    /// Returns the note as a line that follows a command's output.
    pub fn for_model(&self) -> String {
        let (outcome, advice) = match self {
            Self::Undone { .. } | Self::NotUndone(_) | Self::LinesUndone { .. } => {
                ("Refused", " Tell the user.")
            }
            Self::Uncovered(_) | Self::SocketUncovered(_) => ("Ended", " Run the command again."),
            Self::KeptChanging | Self::SpaceEmptied | Self::StateTooBig(_) => ("Ended", ""),
        };
        format!("\n[{outcome}: {self}{advice}]")
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ENDED: &str = "The sandbox stopped the program, because";
        match self {
            Self::Undone { path, kept } => {
                write!(
                    f,
                    "{} is protected, since it can make git or an agent run programs. It has been \
                     put back as it was.",
                    path.display()
                )?;
                match kept {
                    Some(kept) => write!(
                        f,
                        " What was written is kept as {}, because the sandbox cannot tell who \
                         wrote it.",
                        kept.display()
                    ),
                    None => Ok(()),
                }
            }
            Self::NotUndone(path) => write!(
                f,
                "{} can make git or an agent run programs. It has changed and could not be put \
                 back, so it needs checking.",
                path.display()
            ),
            Self::LinesUndone { path, kept } => write!(
                f,
                "{} got settings that could run programs. They were moved to {}.",
                path.display(),
                kept.display()
            ),
            Self::KeptChanging => write!(f, "{ENDED} protected files kept being changed."),
            Self::Uncovered(path) => write!(
                f,
                "{ENDED} {} was replaced and could not be protected again.",
                path.display()
            ),
            Self::SocketUncovered(path) => write!(
                f,
                "{ENDED} the socket {} could not be hidden from it.",
                path.display()
            ),
            Self::SpaceEmptied => write!(
                f,
                "{ENDED} the session's temporary files grew past 10 GB, or left too little of the \
                 disk free. They have been deleted."
            ),
            Self::StateTooBig(path) => write!(
                f,
                "{ENDED} its files in {} grew past 10 GB, or left too little of the disk free.",
                path.display()
            ),
        }
    }
}
