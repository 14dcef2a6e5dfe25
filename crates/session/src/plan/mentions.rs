//! Finds the files and the checks that a plan's text mentions, for a plan that lists none.
//!
//! The user sees them marked as proposed, and can edit them. A file that is missed costs one card,
//! but a check is run, so only a plain command of a well-known test or build tool counts.

use protocol::limits::{CHECKS, FILES};

use super::terms::tidy_files;

const CHECK_BYTES: usize = 300;

/// A word with a dot in it is as often a field or a host, so only these endings make it a file.
const EXTENSIONS: &str = "astro bash bat c cc cfg cjs clj cmake conf cpp cs csproj css csv dart ex \
    exs ftl go gradle graphql h hpp hs html ini ipynb java jl js json jsonc jsx kt kts less lock \
    lua md mdx mjs ml mod mts nix php pl properties proto ps1 py pyi rb rs rst sass scala scss sh \
    snap sql svelte svg swift tex tf toml ts tsx txt vue xml yaml yml zig";
const FILE_NAMES: &str = "Dockerfile Gemfile LICENSE Makefile Rakefile justfile go.sum \
    .dockerignore .editorconfig .env.example .gitattributes .gitignore";

/// A check starts with the words of one of these.
#[rustfmt::skip]
const RUNNERS: [&str; 43] = [
    "cargo test", "cargo nextest run", "cargo build", "cargo check", "cargo clippy",
    "go test", "go build", "go vet",
    "npm test", "npm run test", "npm run build", "npm run lint", "npm run typecheck",
    "pnpm test", "pnpm run test", "pnpm build", "pnpm run build", "yarn test", "yarn build",
    "bun test", "deno test", "node --test", "npx jest", "npx vitest run", "npx tsc --noEmit",
    "pytest", "uv run pytest", "python -m pytest", "python3 -m pytest",
    "python -m unittest", "python3 -m unittest",
    "make test", "make check", "ctest", "mvn test", "./gradlew test", "gradle test",
    "dotnet test", "dotnet build", "swift test", "mix test", "bundle exec rspec", "zig build",
];
/// With an option that has one of these in it, a command never ends or changes files.
const UNFIT_OPTIONS: [&str; 4] = ["watch", "fix", "update", "write"];

/// What follows one of these in a line is something that the plan will not do.
const NEGATIONS: [&str; 6] = [
    "do not ",
    "don't ",
    "don’t ",
    "never ",
    "won't ",
    "no changes to ",
];

/// A piece of a plan's text.
enum Piece<'a> {
    Prose(&'a str),
    InlineCode(&'a str),
    /// A line of a fenced block of shell commands, or of one that names no language.
    ShellLine(&'a str),
}

/// Returns the paths that look like files of the workspace, relative to it.
pub(super) fn files(markdown: &str, workspace: &str) -> Vec<String> {
    let mut names = Vec::new();
    for piece in pieces(markdown) {
        match piece {
            Piece::Prose(text) => {
                let words = words_of_prose(text).map(without_line_number);
                names.extend(words.filter(|word| is_file(word) && !is_product(word)));
            }
            Piece::InlineCode(code) => {
                let name = without_line_number(code);
                if is_file(name) || is_folder_or_glob(name) {
                    names.push(name);
                }
            }
            Piece::ShellLine(_) => {}
        }
    }
    let mut files: Vec<String> = Vec::new();
    for name in names {
        // A path outside the workspace is left out, and so is one that names all of it.
        for file in tidy_files(&[name.to_owned()], workspace).unwrap_or_default() {
            if file != "**" && files.len() < FILES && !files.contains(&file) {
                files.push(file);
            }
        }
    }
    // A text often gives a file's path once, and calls it by its name from then on.
    let paths = files.clone();
    files.retain(|file| {
        let ending = format!("/{file}");
        !paths.iter().any(|path| path.ends_with(&ending))
    });
    files
}

/// Returns the test and build commands that are written as code.
pub(super) fn checks(markdown: &str) -> Vec<String> {
    let mut checks: Vec<String> = Vec::new();
    for piece in pieces(markdown) {
        let (Piece::InlineCode(code) | Piece::ShellLine(code)) = piece else {
            continue;
        };
        let command = code.trim_start_matches("$ ");
        let is_new = checks.iter().all(|known| known != command);
        if is_check(command) && is_new && checks.len() < CHECKS {
            checks.push(command.to_owned());
        }
    }
    checks
}

fn pieces(markdown: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut block_language = None;
    for line in markdown.lines().map(str::trim) {
        if let Some(language) = line.strip_prefix("```") {
            block_language = block_language.xor(Some(language.trim()));
            continue;
        }
        match block_language {
            Some("" | "sh" | "bash" | "shell" | "console") => pieces.push(Piece::ShellLine(line)),
            Some(_) => {}
            None => add_line(&mut pieces, line),
        }
    }
    pieces
}

/// Every second part of a line is between backticks.
fn add_line<'a>(pieces: &mut Vec<Piece<'a>>, line: &'a str) {
    for (index, part) in line.split('`').enumerate() {
        if index % 2 == 1 {
            pieces.push(Piece::InlineCode(part.trim()));
            continue;
        }
        let lower_case = part.to_ascii_lowercase();
        let negation = NEGATIONS
            .iter()
            .filter_map(|words| lower_case.find(words))
            .min();
        pieces.push(Piece::Prose(&part[..negation.unwrap_or(part.len())]));
        if negation.is_some() {
            return;
        }
    }
}

fn words_of_prose(text: &str) -> impl Iterator<Item = &str> {
    let is_separator =
        |sign: char| sign.is_whitespace() || "()[],;\"'“”，。：；、（）".contains(sign);
    text.split(is_separator).map(|word| {
        word.trim_end_matches(['.', ':', '!', '?', '*'])
            .trim_start_matches("**")
    })
}

fn without_line_number(name: &str) -> &str {
    let is_of_number = |sign: char| sign.is_ascii_digit() || sign == ':' || sign == '-';
    match name.split_once(':') {
        Some((path, lines)) if lines.chars().all(is_of_number) => path,
        _ => name,
    }
}

fn is_file(word: &str) -> bool {
    let name = word.rsplit('/').next().unwrap_or_default();
    let has_known_extension = name.rsplit_once('.').is_some_and(|(stem, extension)| {
        !stem.is_empty() && EXTENSIONS.split(' ').any(|known| known == extension)
    });
    is_path(word) && (has_known_extension || FILE_NAMES.split(' ').any(|known| known == name))
}

fn is_folder_or_glob(word: &str) -> bool {
    is_path(word) && (word.ends_with('/') || word.contains("/*"))
}

fn is_path(word: &str) -> bool {
    word.chars()
        .all(|sign| sign.is_alphanumeric() || "/._-*+@[]".contains(sign))
}

/// Says whether a word of prose is a name such as Node.js.
fn is_product(word: &str) -> bool {
    word.ends_with(".js") && !word.contains('/') && word.starts_with(char::is_uppercase)
}

fn is_check(command: &str) -> bool {
    let is_plain = command
        .chars()
        .all(|sign| sign.is_ascii_alphanumeric() || " /._-=:,".contains(sign));
    let has_runner = RUNNERS.iter().any(|runner| {
        let rest = command.strip_prefix(runner);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    });
    let has_unfit_word = command.split(' ').any(|word| {
        let is_unfit_option =
            word.starts_with('-') && UNFIT_OPTIONS.iter().any(|unfit| word.contains(unfit));
        is_unfit_option || word == "..."
    });
    command.len() <= CHECK_BYTES && is_plain && has_runner && !has_unfit_word
}
