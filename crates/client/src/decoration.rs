//! Dresses the HTML of `markdown` with what the host knows: code gets its colours and a Copy button, and the names of files
//! become buttons. Text in that HTML never holds a bare `<`, so each piece between two is a tag and the text after it.

use protocol::{Decorate, Decorated, DiffLine, Syntax};

use crate::diff::{class_of, stretches};

/// Of a block that is highlighted.
const CODE_BYTES: usize = 100_000;
const PATH_BYTES: usize = 300;

enum Code<'a> {
    /// With its language.
    Block(&'a str),
    Path,
}

/// What to ask the host. `None` if there is nothing.
pub fn wishes(html: &str) -> Option<Decorate> {
    let mut wishes = Decorate::default();
    walk(html, |_, text, code| match code {
        Some(Code::Block(language)) => {
            wishes.languages.push(language.to_owned());
            wishes.codes.push(unescaped(text));
        }
        Some(Code::Path) => wishes.paths.push(file_of(&unescaped(text)).0.to_owned()),
        None => {}
    });
    (wishes != Decorate::default()).then_some(wishes)
}

/// `known` answers the wishes of this very HTML, or is empty. With no label there is no Copy button.
pub fn decorate(html: &str, known: &Decorated, copy_label: Option<&str>) -> String {
    let (mut dressed, mut codes, mut is_in_button) = (String::new(), known.codes.iter(), false);
    walk(html, |tag, text, code| {
        let (mut before, mut after, mut text) = (String::new(), "", text.to_owned());
        match (code, copy_label) {
            (Some(Code::Block(_)), _) => {
                text = codes
                    .next()
                    .map_or(text.clone(), |line| coloured(&text, line))
            }
            (Some(Code::Path), _)
                if known
                    .files
                    .iter()
                    .any(|file| file == file_of(&unescaped(&text)).0) =>
            {
                (before, is_in_button) =
                    (r#"<button type="button" class="path">"#.to_owned(), true);
            }
            (_, Some(label)) if tag.starts_with("pre") => {
                before = format!(
                    r#"<div class="code"><button type="button" class="copy">{label}</button>"#
                )
            }
            (_, Some(_)) if tag == "/pre" => after = "</div>",
            _ if tag == "/code" && std::mem::take(&mut is_in_button) => after = "</button>",
            _ => {}
        }
        dressed.extend([&before, "<", tag, ">", after, &text]);
    });
    dressed
}

/// The file and the line that words such as `src/main.rs:12` name. The line is 1 if there is none.
pub fn file_of(words: &str) -> (&str, u32) {
    let (path, place) = words.split_once(':').unwrap_or((words, ""));
    (
        path.trim_start_matches("./"),
        place
            .split([':', '-'])
            .next()
            .and_then(|line| line.parse().ok())
            .unwrap_or(1),
    )
}

fn walk<'a>(html: &'a str, mut visit: impl FnMut(&'a str, &'a str, Option<Code<'a>>)) {
    let (mut last, mut is_in_link) = ("", false);
    for (tag, text) in html.split('<').filter_map(|piece| piece.split_once('>')) {
        is_in_link = (is_in_link || tag.starts_with("a ")) && tag != "/a";
        let language = tag
            .strip_prefix("code class=\"language-")
            .and_then(|rest| rest.split(['"', ',']).next());
        let may_be_path =
            text.len() <= PATH_BYTES && text.contains(['.', '/']) && !text.contains(['(', '=']);
        let is_path = tag == "code" && !last.starts_with("pre") && !is_in_link && may_be_path;
        visit(
            tag,
            text,
            language
                .filter(|_| text.len() <= CODE_BYTES)
                .map(Code::Block)
                .or(is_path.then_some(Code::Path)),
        );
        last = tag;
    }
}

fn coloured(text: &str, known: &DiffLine) -> String {
    let line = DiffLine {
        pieces: vec![unescaped(text)],
        ..known.clone()
    };
    let spans = stretches(&line).into_iter().map(|stretch| {
        let text = stretch
            .text
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        if stretch.syntax == Syntax::Plain {
            text
        } else {
            format!(
                r#"<span class="{}">{text}</span>"#,
                class_of(stretch.syntax)
            )
        }
    });
    spans.collect()
}

fn unescaped(text: &str) -> String {
    text.replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::markdown::to_html;

    #[test]
    fn code_is_coloured_and_stays_text_and_only_real_files_become_buttons() {
        let html = to_html(
            "- `./a.rs:3`, `self.b` and [`a.rs`](https://a.test)\n\n  ```rust,\"><b>\n  if <b> &lt;\n  ```",
        );
        let asked = wishes(&html).unwrap();
        assert_eq!(
            [asked.paths, asked.languages, asked.codes],
            [&["a.rs", "self.b"][..], &["rust"], &["if <b> &lt;\n"]]
        );

        let known = Decorated {
            codes: vec![DiffLine {
                syntax: vec![4 * 8 + 4],
                ..Default::default()
            }],
            files: vec!["a.rs".into()],
        };
        let dressed = decorate(&html, &known, Some("Copy"));
        assert!(
            dressed
                .contains(r#"<button type="button" class="path"><code>./a.rs:3</code></button>, <code>self.b</code>"#),
            "{dressed}"
        );
        assert!(
            dressed.contains(
                "<span class=\"keyword\">if &lt;</span>b&gt; &amp;lt;\n</code></pre></div>"
            ),
            "{dressed}"
        );
        assert_eq!(
            (
                dressed.matches("<button").count(),
                decorate(&html, &Decorated::default(), None)
            ),
            (2, html)
        );
        assert_eq!(file_of("./a.rs:3:9"), ("a.rs", 3));
    }
}
