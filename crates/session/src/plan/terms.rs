//! A plan's text, files and checks, as a model or a user wrote them: tidied, or refused with the cause.

use std::path::{Component, Path};

use protocol::limits::{CHECKS, FILES, MESSAGE_BYTES};
use protocol::{Terms, shorten};
use wording::{phrase, say};

const PATH_BYTES: usize = 1000;
const CHECK_BYTES: usize = 10_000;

pub(super) fn tidy(
    Terms {
        markdown,
        files,
        checks,
    }: Terms,
    workspace: &str,
) -> Result<Terms, String> {
    if markdown.trim().is_empty() || markdown.len() > MESSAGE_BYTES {
        return Err(
            phrase!("The plan must be Markdown text, neither empty nor over 1 MB.").to_owned(),
        );
    }
    let files = distinct(&files, FILES, PATH_BYTES, "files")?
        .into_iter()
        .map(|file| in_workspace(&file, workspace));
    Ok(Terms {
        markdown,
        files: files.collect::<Result<_, _>>()?,
        checks: distinct(&checks, CHECKS, CHECK_BYTES, "checks")?,
    })
}

fn distinct(
    entries: &[String],
    most: usize,
    bytes: usize,
    what: &str,
) -> Result<Vec<String>, String> {
    let mut kept: Vec<String> = Vec::new();
    for entry in entries
        .iter()
        .map(|entry| entry.trim_start_matches('\u{feff}').trim())
        .filter(|entry| !entry.is_empty())
    {
        if kept.len() == most || entry.len() > bytes {
            return Err(say!(
                "A plan lists up to {most} {what}, each of up to {bytes} bytes."
            ));
        }
        kept.extend((!kept.iter().any(|known| known == entry)).then(|| entry.to_owned()));
    }
    Ok(kept)
}

fn in_workspace(file: &str, workspace: &str) -> Result<String, String> {
    let path = Path::new(file.trim_matches('`'));
    let name = |part: Component<'_>| match part {
        Component::Normal(name) if name != "~" => Ok(name.to_string_lossy().into_owned()),
        _ => Err(say!(
            "\"{}\" is outside the workspace. List only files that are in it.",
            shorten(file, 200)
        )),
    };
    let parts = path
        .strip_prefix(workspace)
        .unwrap_or(path)
        .components()
        .filter(|part| *part != Component::CurDir);
    let relative = parts
        .map(name)
        .collect::<Result<Vec<String>, String>>()?
        .join("/");
    Ok(match relative {
        whole if whole.is_empty() => "**".to_owned(),
        folder if file.ends_with('/') => folder + "/",
        path => path,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(typed: &[&str]) -> Result<Vec<String>, String> {
        let files = typed.iter().map(|file| file.to_string()).collect();
        tidy(
            Terms {
                markdown: "a".into(),
                files,
                checks: Vec::new(),
            },
            "/w",
        )
        .map(|terms| terms.files)
    }

    #[test]
    fn files_work_as_people_type_them() {
        let typed = [
            "\u{feff}./a b.rs\r",
            "",
            " /w/src//*.rs",
            "`说明.md`",
            "docs/",
            "docs/",
            ".",
        ];
        assert_eq!(
            files(&typed).unwrap(),
            ["a b.rs", "src/*.rs", "说明.md", "docs/", "**"]
        );
    }

    #[test]
    fn a_file_outside_the_workspace_is_named() {
        for file in ["../a", "/etc/hosts", "~/.bashrc", "/wx/a", "src/../../a"] {
            assert_eq!(
                files(&[file]).unwrap_err(),
                format!("\"{file}\" is outside the workspace. List only files that are in it.")
            );
        }
    }
}
