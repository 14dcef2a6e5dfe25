//! Overwrites the leftovers of deleted rows in the database's file, while other sessions go on.
//!
//! With `secure_delete`, SQLite zeroes a row when it deletes it. But when it moves rows between
//! pages, it leaves their old copies in the unused middle of a page, and those outlive the rows.
//! Only `VACUUM` removes them, and it stops every commit for as long as it rewrites the file. So
//! this zeroes the unused middles itself. SQLite never reads them, so a crash half way does no harm.
//!
//! The layout is that of <https://www.sqlite.org/fileformat2.html>, sections 1.6 and 4.1.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The first byte of a page of a table or an index, and the length of that kind's header.
const PAGE_KINDS: [(u8, usize); 4] = [(2, 12), (5, 12), (10, 8), (13, 8)];
/// Any other page starts with a page's number. Below this many pages, its first byte is 0 or 1.
const MAX_PAGES: u64 = 2 << 24;
/// The first page has only the schema.
const FIRST_PAGE_WITH_ROWS: u64 = 2;

const LOG_HEADER_BYTES: u64 = 32;
const FRAME_HEADER_BYTES: u64 = 24;

/// The database's own file. Nothing else may write to it while one of these methods runs.
pub(crate) struct PageFile<'a> {
    pub file: &'a File,
    pub page_bytes: u64,
}

impl PageFile<'_> {
    /// Wipes every page.
    pub fn wipe_all(&self) -> io::Result<()> {
        self.wipe(FIRST_PAGE_WITH_ROWS..=self.page_count()?)
    }

    /// Wipes the pages with these numbers, and returns once that is on disk.
    pub fn wipe(&self, numbers: impl IntoIterator<Item = u64>) -> io::Result<()> {
        let count = self.page_count()?;
        if count >= MAX_PAGES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }

        let mut page = vec![0; self.page_bytes as usize];
        let has_rows = |number: &u64| (FIRST_PAGE_WITH_ROWS..=count).contains(number);
        for number in numbers.into_iter().filter(has_rows) {
            let offset = (number - 1) * self.page_bytes;
            self.file.read_exact_at(&mut page, offset)?;
            if let Some(range) = unused_middle(&page)
                && let Some(middle) = page.get_mut(range.clone())
                && middle.iter().any(|byte| *byte != 0)
            {
                middle.fill(0);
                self.file
                    .write_all_at(middle, offset + range.start as u64)?;
            }
        }
        self.file.sync_data()
    }

    /// Returns the numbers of the pages that the write-ahead log has newer versions of.
    pub fn pages_in_log(&self, log: &Path) -> io::Result<BTreeSet<u64>> {
        let log = File::open(log)?;
        let frame_bytes = FRAME_HEADER_BYTES + self.page_bytes;
        let frames = log.metadata()?.len().saturating_sub(LOG_HEADER_BYTES) / frame_bytes;

        let mut numbers = BTreeSet::new();
        for frame in 0..frames {
            let mut number = [0; 4];
            log.read_exact_at(&mut number, LOG_HEADER_BYTES + frame * frame_bytes)?;
            numbers.insert(u32::from_be_bytes(number).into());
        }
        Ok(numbers)
    }

    fn page_count(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len() / self.page_bytes)
    }
}

/// Returns the bytes between a page's pointers to its rows and the rows themselves.
fn unused_middle(page: &[u8]) -> Option<Range<usize>> {
    let [kind, _, _, rows_high, rows_low, start_high, start_low] = *page.first_chunk()?;
    let (_, header_bytes) = PAGE_KINDS.iter().find(|(known, _)| *known == kind)?;
    let rows = usize::from(u16::from_be_bytes([rows_high, rows_low]));
    let first_row = usize::from(u16::from_be_bytes([start_high, start_low]));
    Some(header_bytes + 2 * rows..first_row)
}
