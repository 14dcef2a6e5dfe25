//! A server's last lines, in bounded memory and with its secrets masked.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use protocol::shorten;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

const LINES: usize = 200;
const LINE_CHARS: usize = 500;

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

    pub fn mask(&self, text: &str) -> String {
        shorten(
            &self.secrets.iter().fold(text.to_owned(), |text, secret| {
                text.replace(secret, "[hidden]")
            }),
            LINE_CHARS,
        )
    }

    pub fn add(&self, line: &str) {
        let (line, mut lines) = (
            self.mask(line.trim_end()),
            self.lines.lock().unwrap_or_else(PoisonError::into_inner),
        );
        if lines.len() == LINES {
            lines.pop_front();
        }
        lines.push_back(line);
    }

    pub fn text(&self) -> String {
        self.lines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .make_contiguous()
            .join("\n")
    }

    /// A server whose errors are not read would block. Gives the last line.
    pub async fn drain(self, errors: impl AsyncRead + Unpin) -> String {
        let (mut errors, mut line, mut last) = (BufReader::new(errors), Vec::new(), String::new());
        while let Ok(1..) = (&mut errors)
            .take(64 << 10)
            .read_until(b'\n', &mut line)
            .await
        {
            let text = String::from_utf8_lossy(&line).trim_end().to_owned();
            if !text.is_empty() {
                self.add(&text);
                last = text;
            }
            line.clear();
        }
        last
    }
}
