//! Builds the browser app, or takes the one that `COUNTERSIGN_WEB_DIST` names, and compresses it for embedding.
//! Fetches bubblewrap too, if the system has none.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzEncoder;
use toolchain::WebTools;

const SOURCES: [&str; 12] = [
    "Cargo.lock",
    "Cargo.toml",
    "Trunk.toml",
    "app",
    "crates/channel/src",
    "crates/client/src",
    "crates/i18n",
    "crates/markup/src",
    "crates/outline/src",
    "crates/protocol/src",
    "crates/wording",
    "proto",
];

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?)
        .join("../..")
        .canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-env-changed=COUNTERSIGN_PORTABLE");
    // The product runs without it, with a weaker sandbox, and says so. On another machine the path could be anyone's.
    if env::var_os("COUNTERSIGN_PORTABLE").is_none()
        && let Ok(Some(program)) = toolchain::fetch_bubblewrap()
    {
        println!("cargo::rustc-env=COUNTERSIGN_BWRAP={}", program.display());
    }
    println!("cargo::rerun-if-env-changed=COUNTERSIGN_WEB_DIST");
    let dist = match env::var_os("COUNTERSIGN_WEB_DIST").filter(|dist| !dist.is_empty()) {
        Some(dist) => {
            println!("cargo::rerun-if-changed={}", root.join(&dist).display());
            root.join(dist)
        }
        None => {
            SOURCES
                .iter()
                .for_each(|source| println!("cargo::rerun-if-changed=../../{source}"));
            // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. All profiles share one build of the app.
            let target_dir = out
                .ancestors()
                .nth(4)
                .context("OUT_DIR is not where Cargo puts it")?;
            WebTools::prepare(&root, target_dir)?.build_app(&out.join("dist"))?;
            out.join("dist")
        }
    };
    ensure!(
        dist.join("index.html").is_file(),
        "{} is not a built app: it has no index.html",
        dist.display()
    );
    embed(&dist, &out)
}

/// Writes a Rust array with each file's name and its plain, brotli and gzip bytes.
fn embed(dist: &Path, out: &Path) -> Result<()> {
    let mut table = fs::File::create(out.join("app.rs"))?;
    writeln!(table, "&[")?;
    for entry in fs::read_dir(dist)?
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        let (name, plain) = (entry.file_name(), fs::read(entry.path())?);
        let (mut brotli, mut gzip) = (Vec::new(), Vec::new());
        brotli::CompressorReader::new(&plain[..], 4096, 11, 22).read_to_end(&mut brotli)?;
        GzEncoder::new(&plain[..], Compression::best()).read_to_end(&mut gzip)?;
        write!(table, "({name:?}, [")?;
        for (extension, bytes) in [("plain", plain), ("br", brotli), ("gz", gzip)] {
            let path = out.join(&name).with_added_extension(extension);
            fs::write(&path, bytes)?;
            write!(table, "include_bytes!({path:?}),")?;
        }
        writeln!(table, "]),")?;
    }
    Ok(writeln!(table, "]")?)
}
