//! A server's last lines, in bounded memory and with its secrets masked.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use protocol::shorten;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::lock;

const MAX_LINES: usize = 200;
const MAX_LINE_CHARS: usize = 500;

/// A line that is longer than this is read in pieces.
const MAX_READ_BYTES: u64 = 64 << 10;

/// One server's log. Its clones share their lines.
#[derive(Clone)]
pub(crate) struct Log {
    lines: Arc<Mutex<VecDeque<String>>>,
    secrets: Arc<[String]>,
}

impl Log {
    pub fn new(secrets: Vec<String>) -> Self {
        Self {
            lines: Arc::default(),
            secrets: secrets.into(),
        }
    }

    /// Hides the server's secrets in the text, and then shortens it to the length of a line.
    pub fn mask(&self, text: &str) -> String {
        let mut masked = text.to_owned();
        for secret in self.secrets.iter() {
            masked = masked.replace(secret, "[hidden]");
        }
        shorten(&masked, MAX_LINE_CHARS)
    }

    pub fn add(&self, line: &str) {
        let line = self.mask(line.trim_end());
        let mut lines = lock(&self.lines);
        if lines.len() == MAX_LINES {
            lines.pop_front();
        }
        lines.push_back(line);
    }

    pub fn text(&self) -> String {
        lock(&self.lines).make_contiguous().join("\n")
    }

    /// Logs a server's errors until they end, and returns the last line, which is not masked. A
    /// server whose errors are not read would block.
    pub async fn drain(self, errors: impl AsyncRead + Unpin) -> String {
        let mut reader = BufReader::new(errors);
        let mut bytes = Vec::new();
        let mut last_line = String::new();

        while let Ok(1..) = (&mut reader)
            .take(MAX_READ_BYTES)
            .read_until(b'\n', &mut bytes)
            .await
        {
            let line = String::from_utf8_lossy(&bytes).trim_end().to_owned();
            if !line.is_empty() {
                self.add(&line);
                last_line = line;
            }
            bytes.clear();
        }
        last_line
    }
}
