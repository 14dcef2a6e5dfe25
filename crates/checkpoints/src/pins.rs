//! The ignored files that file tools have changed. Every later checkpoint holds them, wherever they are.
//!
//! An earlier checkpoint that did not look at such a file takes it from the first one that did, which was taken just before
//! the tool ran. So a turn can be rewound although nobody knew at its start which files it would touch.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Past this, the oldest go.
const KEPT: usize = 2000;

#[derive(Clone)]
pub(crate) struct Pin {
    pub path: PathBuf,
    /// The first checkpoint that looked at it.
    pub checkpoint: String,
}

/// The file has each pin's path and its checkpoint, each ended by a zero byte.
pub(crate) struct Pins {
    file: PathBuf,
}

impl Pins {
    pub fn new(git_dir: &Path) -> Self {
        Self {
            file: git_dir.join("pins"),
        }
    }

    pub fn all(&self) -> Vec<Pin> {
        let bytes = fs::read(&self.file).unwrap_or_default();
        let fields: Vec<&[u8]> = bytes.split(|byte| *byte == 0).collect();
        let pin = |[path, checkpoint]: &[&[u8]; 2]| Pin {
            path: OsStr::from_bytes(path).into(),
            checkpoint: String::from_utf8_lossy(checkpoint).into_owned(),
        };
        fields.as_chunks().0.iter().map(pin).collect()
    }

    pub fn add(&self, new: Pin) -> io::Result<()> {
        let mut pins = self.all();
        if pins.iter().any(|pin| pin.path == new.path) {
            return Ok(());
        }
        pins.push(new);
        let kept = pins.iter().skip(pins.len().saturating_sub(KEPT));
        let fields = kept.flat_map(|pin| {
            [
                pin.path.as_os_str().as_bytes(),
                b"\0",
                pin.checkpoint.as_bytes(),
                b"\0",
            ]
        });
        let temporary = self.file.with_extension("new");
        fs::write(&temporary, fields.collect::<Vec<&[u8]>>().concat())?;
        fs::rename(temporary, &self.file)
    }
}
