//! The user's slash commands, which are Markdown files and `SKILL.md` skills. A command is only
//! ever text for the model, and runs nothing.

mod error;
mod template;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use protocol::{SlashCommand, sanitize, shorten};
use sandbox::Sandbox;

pub use self::error::{CommandError, CommandFileError};
use self::template::Template;
use crate::files::Workspace;

/// The folders of the workspace that hold commands. Of two commands with one name, the first wins.
const WORKSPACE_FOLDERS: [&str; 8] = [
    ".countersign/commands",
    ".countersign/skills",
    ".agents/skills",
    ".claude/commands",
    ".claude/skills",
    ".opencode/commands",
    ".opencode/command",
    ".opencode/skills",
];
/// The folders of the user's home that hold commands. They come after the workspace's.
const HOME_FOLDERS: [&str; 10] = [
    ".config/countersign/commands",
    ".config/countersign/skills",
    ".agents/skills",
    ".claude/commands",
    ".claude/skills",
    ".config/opencode/commands",
    ".config/opencode/command",
    ".config/opencode/skills",
    ".codex/prompts",
    ".codex/skills",
];
const MAX_ENTRIES_PER_FOLDER: usize = 5000;
const MAX_DEPTH: usize = 3;
const MAX_COMMANDS: usize = 500;
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_DESCRIPTION_CHARS: usize = 200;

/// The slash commands that can be used in one workspace.
pub struct Commands<'a> {
    sandbox: &'a Sandbox,
    /// The commands' files, by the commands' names in lower case.
    files: BTreeMap<String, CommandFile>,
}

struct CommandFile {
    /// The folder that the file's path may not lead out of.
    root: PathBuf,
    path: PathBuf,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A Markdown file, which names the command.
    Markdown,
    /// A `SKILL.md`, whose folder names the command and may hold more files.
    Skill,
}

impl<'a> Commands<'a> {
    /// Finds the commands of a workspace and of the user's home. It reads none of them yet.
    pub fn find(workspace: &Path, sandbox: &'a Sandbox) -> Self {
        let mut commands = Self {
            sandbox,
            files: BTreeMap::new(),
        };
        for folder in WORKSPACE_FOLDERS {
            commands.add_folder(&workspace.join(folder), workspace);
        }
        if let Some(home) = sandbox.home() {
            for folder in HOME_FOLDERS {
                commands.add_folder(&home.join(folder), Path::new("/"));
            }
        }
        commands
    }

    fn add_folder(&mut self, folder: &Path, root: &Path) {
        let kind = if folder.ends_with("skills") {
            Kind::Skill
        } else {
            Kind::Markdown
        };
        let walk = WalkBuilder::new(folder)
            .standard_filters(false)
            .follow_links(true)
            .max_depth(Some(MAX_DEPTH))
            .sort_by_file_name(Ord::cmp)
            .build();

        for entry in walk.take(MAX_ENTRIES_PER_FOLDER).flatten() {
            if self.files.len() < MAX_COMMANDS
                && let Ok(relative) = entry.path().strip_prefix(folder)
                && let Some(name) = command_name(relative, kind)
            {
                self.files.entry(name).or_insert(CommandFile {
                    root: root.to_owned(),
                    path: entry.into_path(),
                    kind,
                });
            }
        }
    }

    /// Lists the commands by name. One that cannot be used has the cause as its description.
    pub fn list(&self) -> Vec<SlashCommand> {
        let mut commands = Vec::new();
        for (name, file) in &self.files {
            let description = match self.read(file) {
                Ok(text) => Template::parse(&text).description(),
                Err(error) => error.to_string(),
            };
            commands.push(SlashCommand {
                name: name.clone(),
                description: sanitize(&shorten(&description, MAX_DESCRIPTION_CHARS)),
            });
        }
        commands
    }

    /// Returns the text for which a message such as `/review main` stands, or `None` if the message
    /// names none of the commands.
    pub fn expand(&self, message: &str) -> Option<Result<String, CommandError>> {
        let call = message.trim().strip_prefix('/')?;
        let (name, arguments) = call.split_once(char::is_whitespace).unwrap_or((call, ""));
        let file = self.files.get(&name.to_lowercase())?;
        Some(self.expand_file(file, name, arguments.trim()))
    }

    fn expand_file(
        &self,
        file: &CommandFile,
        name: &str,
        arguments: &str,
    ) -> Result<String, CommandError> {
        let Some(text) = Template::parse(&self.read(file)?).fill(arguments) else {
            return Err(CommandError::TooLong {
                name: name.to_owned(),
            });
        };
        if file.kind == Kind::Skill
            && let Some(folder) = file.path.parent()
        {
            return Ok(format!(
                "Follow this skill. Its other files are in {}.\n\n{text}",
                folder.display()
            ));
        }
        Ok(text)
    }

    fn read(&self, file: &CommandFile) -> Result<String, CommandError> {
        file.text(self.sandbox).map_err(|cause| CommandError::File {
            path: file.path.clone(),
            cause,
        })
    }
}

impl CommandFile {
    /// Returns the file's text, with plain line ends and no byte-order mark.
    fn text(&self, sandbox: &Sandbox) -> Result<String, CommandFileError> {
        let real_path = self.path.canonicalize()?;
        let Ok(relative) = real_path.strip_prefix(&self.root) else {
            return Err(CommandFileError::LeadsOutside);
        };
        let bytes =
            Workspace::open(&self.root, sandbox)?.read_start(relative, MAX_FILE_BYTES + 1)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(CommandFileError::TooLarge);
        }

        let text = String::from_utf8(bytes).map_err(|_| CommandFileError::NotText)?;
        if text.contains('\0') {
            return Err(CommandFileError::NotText);
        }
        let text = text
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        if Template::parse(&text).is_empty() {
            return Err(CommandFileError::Empty);
        }
        Ok(text)
    }
}

/// Names the command at a path: `git/push.md` is `git:push`, and `pdf/SKILL.md` is `pdf`.
fn command_name(path: &Path, kind: Kind) -> Option<String> {
    let path = path.to_str()?.to_lowercase();
    let stem = match kind {
        Kind::Markdown => path.strip_suffix(".md")?,
        Kind::Skill => path.strip_suffix("/skill.md")?.rsplit('/').next()?,
    };
    let name = sanitize(stem)
        .replace('/', ":")
        .replace(char::is_whitespace, "-");
    if name.is_empty() || name.starts_with('.') {
        return None;
    }
    Some(name)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    fn write(path: PathBuf, bytes: &[u8]) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Returns a command's name and description, without the path that an error starts with.
    fn summary(command: &SlashCommand) -> String {
        let description = command.description.rsplit(".md ").next().unwrap();
        format!("{} {description}", command.name)
    }

    #[test]
    fn files_work_as_people_save_them_and_never_lead_outside() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("shop");
        write(
            root.join(".claude/commands/Git/Push.MD"),
            b"\xef\xbb\xbf\r\n---\r\nargument-hint: [a] [b]\r\n\
              Description: >\r\n  Push: it\r\n  now\r\n---\r\nPush $1\r\n",
        );
        write(
            root.join(".agents/skills/pdf/SKILL.md"),
            b"# Read PDFs\nSo.",
        );
        write(root.join(".agents/skills/pdf/notes.md"), b"No command");
        write(root.join(".claude/commands/wide.md"), b"\xff\xfea\0");
        write(root.join("../secret"), b"secret");
        symlink(
            root.join("../secret"),
            root.join(".claude/commands/leak.md"),
        )
        .unwrap();

        let sandbox = Sandbox::default();
        let commands = Commands::find(&root, &sandbox);

        let listed: Vec<String> = commands.list().iter().map(summary).collect();
        assert_eq!(
            listed,
            [
                "git:push Push: it now",
                "leak cannot be used: it leads outside the workspace.",
                "pdf Read PDFs",
                "wide cannot be used: it is not UTF-8 text."
            ]
        );
        let expanded = commands.expand("/GIT:push main").unwrap();
        assert_eq!(expanded.unwrap(), "Push main");
        assert!(commands.expand("/leak").unwrap().is_err());
        assert!(commands.expand("/usr/bin is full").is_none());
    }
}
