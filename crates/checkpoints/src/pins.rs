//! The ignored files that file tools have changed. Every later checkpoint holds them, wherever they
//! are.
//!
//! An earlier checkpoint that did not look at such a file takes it from the first one that did,
//! which was taken just before the tool ran. So a turn can be rewound although nobody knew at its
//! start which files it would touch.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::records;

/// Past this number, the oldest pins are dropped.
const MAX_PINS: usize = 2000;

/// One pinned file.
pub(crate) struct Pin {
    pub path: PathBuf,
    /// The first checkpoint that looked at the file.
    pub checkpoint: String,
}

/// The file of pins, which has a record of each pin's path and checkpoint.
pub(crate) struct Pins {
    file: PathBuf,
}

impl Pins {
    pub fn new(git_dir: &Path) -> Self {
        Self {
            file: git_dir.join("pins"),
        }
    }

    /// Reads the pins, oldest first.
    pub fn all(&self) -> Vec<Pin> {
        let bytes = fs::read(&self.file).unwrap_or_default();
        records::split(&bytes)
            .into_iter()
            .map(|[path, checkpoint]| Pin {
                path: OsStr::from_bytes(path).into(),
                checkpoint: String::from_utf8_lossy(checkpoint).into_owned(),
            })
            .collect()
    }

    /// Adds a pin, unless its file is pinned already.
    pub fn add(&self, new: Pin) -> io::Result<()> {
        let mut pins = self.all();
        if pins.iter().any(|pin| pin.path == new.path) {
            return Ok(());
        }
        pins.push(new);

        let excess = pins.len().saturating_sub(MAX_PINS);
        let mut bytes = Vec::new();
        for pin in &pins[excess..] {
            let path = pin.path.as_os_str().as_bytes();
            records::append(&mut bytes, [path, pin.checkpoint.as_bytes()]);
        }

        records::save(&self.file, &bytes)
    }
}
