//! The browser app's files, which the build script embeds or `COUNTERSIGN_WEB_DIST` names.

use std::{fs, io};

use anyhow::{Context, Result};
use gateway::{Asset, Assets};

use crate::environment::variable;

/// A file of the app, as `build.rs` writes it into the table.
struct EmbeddedFile {
    name: &'static str,
    plain: &'static [u8],
    brotli: &'static [u8],
    gzip: &'static [u8],
}

const EMBEDDED: &[EmbeddedFile] = include!(concat!(env!("OUT_DIR"), "/app.rs"));

/// Returns the files that a gateway serves.
pub fn assets() -> Result<Assets> {
    let Some(folder) = variable("COUNTERSIGN_WEB_DIST") else {
        let assets = EMBEDDED.iter().map(embedded_asset);
        return Assets::new(assets).context("The embedded app has no index.html.");
    };

    let unusable = || format!("COUNTERSIGN_WEB_DIST names {folder}, which is not a built app");
    let assets = read_assets(&folder).with_context(unusable)?;
    Assets::new(assets).with_context(unusable)
}

fn embedded_asset(file: &EmbeddedFile) -> Asset {
    Asset {
        name: file.name.to_owned(),
        plain: file.plain.into(),
        encoded: vec![("br", file.brotli.into()), ("gzip", file.gzip.into())],
    }
}

fn read_assets(folder: &str) -> io::Result<Vec<Asset>> {
    let mut assets = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        let path = entry.path();
        if path.is_file() {
            assets.push(Asset {
                name: entry.file_name().to_string_lossy().into_owned(),
                plain: fs::read(path)?.into(),
                encoded: Vec::new(),
            });
        }
    }
    Ok(assets)
}
