//! The user's slash commands: Markdown files and `SKILL.md` skills. One is only ever text for the model, and runs nothing.

mod template;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use protocol::{SlashCommand, sanitize, shorten};
use sandbox::Sandbox;
use wording::{phrase, say};

use self::template::{body, description, fill};
use crate::workspace::Workspace;

/// The first of a name wins.
const IN_WORKSPACE: [&str; 8] = [
    ".countersign/commands",
    ".countersign/skills",
    ".agents/skills",
    ".claude/commands",
    ".claude/skills",
    ".opencode/commands",
    ".opencode/command",
    ".opencode/skills",
];
const IN_HOME: [&str; 10] = [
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
/// In each of those folders.
const ENTRIES: usize = 5000;
const DEPTH: usize = 3;
const COMMANDS: usize = 500;
const FILE_BYTES: u64 = 256 << 10;
const DESCRIPTION_CHARS: usize = 200;

pub struct Commands<'a> {
    sandbox: &'a Sandbox,
    /// By name, in lower case.
    files: BTreeMap<String, File>,
}

struct File {
    /// What it may not lead out of.
    root: PathBuf,
    path: PathBuf,
    is_skill: bool,
}

impl<'a> Commands<'a> {
    pub fn find(workspace: &Path, sandbox: &'a Sandbox) -> Self {
        let own = IN_WORKSPACE.map(|folder| (workspace, workspace.join(folder)));
        let users = sandbox
            .home()
            .into_iter()
            .flat_map(|home| IN_HOME.map(|folder| (Path::new("/"), home.join(folder))));
        let mut files = BTreeMap::new();
        for (root, folder) in own.into_iter().chain(users) {
            let mut walker = WalkBuilder::new(&folder);
            walker
                .standard_filters(false)
                .follow_links(true)
                .max_depth(Some(DEPTH))
                .sort_by_file_name(Ord::cmp);
            let is_skill = folder.ends_with("skills");
            for path in walker
                .build()
                .take(ENTRIES)
                .flatten()
                .map(ignore::DirEntry::into_path)
            {
                if let Some(name) = path
                    .strip_prefix(&folder)
                    .ok()
                    .and_then(|path| name(path, is_skill))
                    .filter(|_| files.len() < COMMANDS)
                {
                    files.entry(name).or_insert(File {
                        root: root.to_owned(),
                        path,
                        is_skill,
                    });
                }
            }
        }
        Self { sandbox, files }
    }

    /// One that cannot be used is described by the cause.
    pub fn list(&self) -> Vec<SlashCommand> {
        let describe = |(name, file): (&String, &File)| {
            let description = self
                .read(file)
                .map_or_else(|cause| cause, |text| description(&text));
            SlashCommand {
                name: name.clone(),
                description: sanitize(&shorten(&description, DESCRIPTION_CHARS)),
            }
        };
        self.files.iter().map(describe).collect()
    }

    /// `None` if the message names none of them.
    pub fn expand(&self, message: &str) -> Option<Result<String, String>> {
        let call = message.trim().strip_prefix('/')?;
        let (name, arguments) = call.split_once(char::is_whitespace).unwrap_or((call, ""));
        let file = self.files.get(&name.to_lowercase())?;
        Some(self.read(file).and_then(|text| {
            let text = fill(body(&text), arguments.trim())
                .ok_or_else(|| say!("With its arguments, /{name} is over 1 MB."))?;
            let folder = file.path.parent().filter(|_| file.is_skill);
            Ok(folder.map_or(String::new(), |folder| {
                format!(
                    "Follow this skill. Its other files are in {}.\n\n",
                    folder.display()
                )
            }) + &text)
        }))
    }

    fn read(&self, File { root, path, .. }: &File) -> Result<String, String> {
        let read = || {
            let real = path.canonicalize().map_err(|error| error.to_string())?;
            let inside = real
                .strip_prefix(root)
                .map_err(|_| phrase!("it leads outside the workspace"))?;
            let bytes = Workspace::open(root, self.sandbox)?
                .read_start(inside, FILE_BYTES + 1)
                .map_err(|error| error.to_string())?;
            if bytes.len() as u64 > FILE_BYTES {
                return Err(say!("it is over 256 KB"));
            }
            let text = String::from_utf8(bytes)
                .ok()
                .filter(|text| !text.contains('\0'))
                .ok_or(phrase!("it is not UTF-8 text"))?;
            let text = text
                .trim_start_matches('\u{feff}')
                .replace("\r\n", "\n")
                .replace('\r', "\n");
            if body(&text).is_empty() {
                Err(say!("it has no text"))
            } else {
                Ok(text)
            }
        };
        read().map_err(|cause: String| say!("{} cannot be used: {cause}.", path.display()))
    }
}

/// `git/push.md` is `git:push`, and `pdf/SKILL.md` is `pdf`.
fn name(path: &Path, is_skill: bool) -> Option<String> {
    let path = path.to_str()?.to_lowercase();
    let name = if is_skill {
        path.strip_suffix("/skill.md")?.rsplit('/').next()?
    } else {
        path.strip_suffix(".md")?
    };
    Some(
        sanitize(name)
            .replace('/', ":")
            .replace(char::is_whitespace, "-"),
    )
    .filter(|name| !name.is_empty() && !name.starts_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_work_as_people_save_them_and_never_lead_outside() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("shop");
        for (path, bytes) in [
            (".claude/commands/Git/Push.MD", &b"\xef\xbb\xbf\r\n---\r\nargument-hint: [a] [b]\r\nDescription: >\r\n  Push: it\r\n  now\r\n---\r\nPush $1\r\n"[..]),
            (".agents/skills/pdf/SKILL.md", b"# Read PDFs\nSo."),
            (".agents/skills/pdf/notes.md", b"No command"),
            (".claude/commands/wide.md", b"\xff\xfea\0"),
            ("../secret", b"secret"),
        ] {
            std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            std::fs::write(root.join(path), bytes).unwrap();
        }
        std::os::unix::fs::symlink(
            root.join("../secret"),
            root.join(".claude/commands/leak.md"),
        )
        .unwrap();
        let sandbox = Sandbox::default();
        let commands = Commands::find(&root, &sandbox);

        let listed: Vec<String> = commands
            .list()
            .iter()
            .map(|it| {
                format!(
                    "{} {}",
                    it.name,
                    it.description.rsplit(".md ").next().unwrap()
                )
            })
            .collect();
        assert_eq!(
            listed,
            [
                "git:push Push: it now",
                "leak cannot be used: it leads outside the workspace.",
                "pdf Read PDFs",
                "wide cannot be used: it is not UTF-8 text."
            ]
        );
        assert_eq!(
            commands.expand("/GIT:push main"),
            Some(Ok("Push main".to_owned()))
        );
        assert!(
            commands.expand("/leak").unwrap().is_err()
                && commands.expand("/usr/bin is full").is_none()
        );
    }
}
