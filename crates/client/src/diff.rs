//! A diff's line, as the stretches that are drawn alike.

use protocol::{DiffLine, Syntax};

#[derive(Debug, PartialEq)]
pub struct Stretch<'a> {
    pub text: &'a str,
    pub is_changed: bool,
    pub syntax: Syntax,
}

pub fn class_of(syntax: Syntax) -> &'static str {
    ["", "remark", "string", "constant", "keyword", "name"][syntax as usize]
}

pub fn stretches(line: &DiffLine) -> Vec<Stretch<'_>> {
    let (mut runs, mut left, mut syntax, mut stretches) =
        (line.syntax.iter(), 0, Syntax::Plain, Vec::new());
    for (index, piece) in line.pieces.iter().enumerate() {
        let mut rest = piece.as_str();
        while !rest.is_empty() {
            if left == 0 {
                let run = runs.next().copied().unwrap_or(u32::MAX << 3);
                (left, syntax) = (
                    run as usize / 8,
                    Syntax::try_from(run as i32 & 7).unwrap_or_default(),
                );
            }
            let (text, after) = rest.split_at(rest.ceil_char_boundary(left));
            stretches.push(Stretch {
                text,
                is_changed: index % 2 == 1,
                syntax,
            });
            (left, rest) = (left.saturating_sub(text.len()), after);
        }
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_words_and_syntax_cut_across_each_other() {
        let line = DiffLine {
            pieces: vec!["let \"".into(), "好\" x".into()],
            syntax: vec![3 * 8 + 4, 8, 5 * 8 + 2],
            ..Default::default()
        };
        let drawn: Vec<_> = stretches(&line)
            .into_iter()
            .map(|it| (it.text, it.is_changed, it.syntax as u8))
            .collect();
        assert_eq!(
            drawn,
            [
                ("let", false, 4),
                (" ", false, 0),
                ("\"", false, 2),
                ("好\"", true, 2),
                (" x", true, 0)
            ]
        );
    }
}
