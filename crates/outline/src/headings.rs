//! Finds a plan's headings, and the sections that they open.

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

struct Heading {
    start: usize,
    level: HeadingLevel,
}

/// The headings that are not inside a list or a quote, in the order of the text.
pub(crate) struct Headings(Vec<Heading>);

impl Headings {
    pub fn of(markdown: &str) -> Self {
        let mut headings = Vec::new();
        for (event, range) in Parser::new(markdown).into_offset_iter() {
            let Event::Start(Tag::Heading { level, .. }) = event else {
                continue;
            };
            let start = range.start;
            if start == 0 || markdown[..start].ends_with('\n') {
                headings.push(Heading { start, level });
            }
        }
        Self(headings)
    }

    /// Returns the level of the heading that starts at this offset, if one does.
    pub fn level_at(&self, start: usize) -> Option<HeadingLevel> {
        let index = self
            .0
            .binary_search_by_key(&start, |heading| heading.start)
            .ok()?;
        Some(self.0[index].level)
    }

    /// Returns the offset of the heading that ends the text which begins at `start`. Any heading
    /// ends plain text, but a heading's section goes on through the headings of lower rank.
    pub fn end_of_section(&self, start: usize) -> Option<usize> {
        let own_level = self.level_at(start);
        let first_later = self.0.partition_point(|heading| heading.start <= start);
        let ending = self.0[first_later..]
            .iter()
            .find(|heading| own_level.is_none_or(|own_level| heading.level <= own_level))?;
        Some(ending.start)
    }
}
