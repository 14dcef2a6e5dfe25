//! The browser app's files: embedded by the build script, or read from `COUNTERSIGN_WEB_DIST`.

use std::fs;

use anyhow::{Context, Result};
use gateway::{Asset, Assets};

use crate::environment::variable;

/// Each file's name, and its plain, brotli and gzip bytes.
const EMBEDDED: &[(&str, [&[u8]; 3])] = include!(concat!(env!("OUT_DIR"), "/app.rs"));

pub fn assets() -> Result<Assets> {
    let Some(folder) = variable("COUNTERSIGN_WEB_DIST") else {
        let assets = EMBEDDED.iter().map(|&(name, [plain, brotli, gzip])| Asset {
            name: name.to_owned(),
            plain: plain.into(),
            encoded: vec![("br", brotli.into()), ("gzip", gzip.into())],
        });
        return Assets::new(assets).context("The embedded app has no index.html.");
    };
    let unusable = || format!("COUNTERSIGN_WEB_DIST names {folder}, which is not a built app");
    let mut assets = Vec::new();
    for entry in fs::read_dir(&folder)
        .with_context(unusable)?
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        let name = entry.file_name().to_string_lossy().into_owned();
        assets.push(Asset {
            name,
            plain: fs::read(entry.path()).with_context(unusable)?.into(),
            encoded: Vec::new(),
        });
    }
    Assets::new(assets).with_context(unusable)
}
