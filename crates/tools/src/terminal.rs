//! A command's output as a terminal would show it. Only colours and boldness are kept, and no escape is passed on.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use protocol::Styled;

const BOLD: u32 = 16;

#[derive(Default)]
struct Screen {
    style: u32,
    line: Vec<(char, u32)>,
    /// The next character starts the line again, as a progress bar does.
    has_returned: bool,
}

pub fn styled(output: &str) -> Styled {
    let (mut screen, mut styled) = (Screen::default(), Styled::default());
    for line in output.split_inclusive('\n') {
        // With a parser for each line, an escape that never ends hides only the rest of its own.
        let mut parser = Parser::<DefaultCharAccumulator>::new();
        line.trim_end_matches('\n')
            .bytes()
            .for_each(|byte| parser.advance(&mut screen, byte));
        screen.has_returned = false;
        for (c, style) in screen
            .line
            .drain(..)
            .chain(line.ends_with('\n').then_some(('\n', screen.style)))
        {
            styled.text.push(c);
            match styled.runs.last_mut() {
                Some(run) if *run % 32 == style => *run += c.len_utf8() as u32 * 32,
                _ => styled.runs.push(c.len_utf8() as u32 * 32 + style),
            }
        }
    }
    styled
}

impl Perform for Screen {
    fn print(&mut self, c: char) {
        if std::mem::take(&mut self.has_returned) {
            self.line.clear();
        }
        self.line
            .extend((c == '\t' || !c.is_control()).then_some((c, self.style)));
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => self.print('\t'),
            b'\r' => self.has_returned = true,
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, intermediates: &[u8], _: bool, action: u8) {
        let mut codes = parameters
            .iter()
            .flatten()
            .map(|code| u32::from(*code))
            .filter(|_| action == b'm' && intermediates.is_empty());
        while let Some(code) = codes.next() {
            let bold = self.style & BOLD;
            self.style = match code {
                0 => 0,
                1 => self.style | BOLD,
                22 => self.style & !BOLD,
                30..=37 | 90..=97 => bold + code % 10 + 1,
                38 => bold + nearest(&mut codes),
                39 => bold,
                48 | 58 => {
                    nearest(&mut codes);
                    self.style
                }
                _ => self.style,
            };
        }
    }
}

/// Of the eight colours, to one of 256 or to one given as red, green and blue.
fn nearest(codes: &mut impl Iterator<Item = u32>) -> u32 {
    let mut next = || codes.next().unwrap_or(0);
    let parts = match (next(), next()) {
        (2, red) => [red, next(), next()],
        (_, index @ ..16) => return index % 8 + 1,
        (_, index @ ..232) => [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6],
        _ => return 1,
    };
    let half = parts.into_iter().max().unwrap_or(0) / 2;
    1 + parts
        .into_iter()
        .enumerate()
        .map(|(bit, part)| u32::from(part > half) << bit)
        .sum::<u32>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_are_kept_and_every_other_escape_is_dropped() {
        let Styled { text, runs } =
            styled("\x1b[1;31m错\x1b[m\x1b[2J\x1b]0;title\x07 \x1b[48;5;1;38;2;0;200;0mok\x1b[39m");
        assert_eq!(
            (&*text, runs),
            ("错 ok", vec![3 * 32 + BOLD + 2, 32, 2 * 32 + 3])
        );
        assert_eq!(
            styled("10%\r100%\r\n\x1b]8;;never ends\nnext\x07").text,
            "100%\n\nnext"
        );
    }
}
