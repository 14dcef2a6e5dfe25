//! A text whose lines can be found by their indexes. It takes a few bytes a line besides the text.

use std::ops::{Index, Range};

use similar::DiffableStr;

/// Each line includes its end.
pub(crate) struct Lines {
    text: String,
    /// The offset of each line, and last that of the text's end.
    starts: Vec<usize>,
}

impl Lines {
    pub fn new(text: String) -> Self {
        let mut starts = vec![0];
        let mut offset = 0;
        for line in text.tokenize_lines() {
            offset += line.len();
            starts.push(offset);
        }
        Self { text, starts }
    }

    /// Returns the indexes of all the lines.
    pub fn range(&self) -> Range<usize> {
        0..self.starts.len() - 1
    }

    pub fn within(&self, range: Range<usize>) -> impl Iterator<Item = &str> {
        range.map(|index| &self[index])
    }
}

impl Index<usize> for Lines {
    type Output = str;

    fn index(&self, index: usize) -> &str {
        &self.text[self.starts[index]..self.starts[index + 1]]
    }
}
