//! Builds the browser app, or takes the one that `COUNTERSIGN_WEB_DIST` names, and compresses it
//! for embedding. It also fetches bubblewrap, if the system has none.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzEncoder;
use toolchain::WebTools;

const SOURCES: [&str; 10] = [
    "Cargo.lock",
    "Cargo.toml",
    "Trunk.toml",
    "app",
    "crates/channel/src",
    "crates/client/src",
    "crates/i18n",
    "crates/outline/src",
    "crates/protocol/src",
    "proto",
];

const GLIBC_WITH_PACKED_RELOCATIONS: (u32, u32) = (2, 36);

const BROTLI_BUFFER_BYTES: usize = 4096;
const BROTLI_QUALITY: u32 = 11;
const BROTLI_WINDOW_BITS: u32 = 22;

fn main() -> Result<()> {
    let package = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let root = package.join("../..").canonicalize()?;
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);

    // A portable build can count on nothing that this machine has.
    println!("cargo::rerun-if-env-changed=COUNTERSIGN_PORTABLE");
    if env::var_os("COUNTERSIGN_PORTABLE").is_none() {
        fetch_bubblewrap();
        pack_relocations();
    }

    let dist = find_or_build_app(&root, &out_dir)?;
    ensure!(
        dist.join("index.html").is_file(),
        "{} is not a built app: it has no index.html",
        dist.display()
    );
    embed(&dist, &out_dir)
}

/// Tells the binary where a fetched bubblewrap is.
///
/// A failure is ignored: the product runs without it, with a weaker sandbox, and says so.
fn fetch_bubblewrap() {
    if let Ok(Some(program)) = toolchain::fetch_bubblewrap() {
        println!("cargo::rustc-env=COUNTERSIGN_BWRAP={}", program.display());
    }
}

/// Has the linker pack the table of relocations, if this machine's glibc can load that. Unpacked,
/// it is 3 MB that every start reads and then keeps in memory.
fn pack_relocations() {
    let is_for_this_machine = env::var("HOST") == env::var("TARGET");
    if is_for_this_machine && glibc_version() >= Some(GLIBC_WITH_PACKED_RELOCATIONS) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

/// Returns the major and minor version of this machine's glibc, if it has one.
fn glibc_version() -> Option<(u32, u32)> {
    let printed = toolchain::printed(Command::new("getconf").arg("GNU_LIBC_VERSION")).ok()?;
    let mut numbers = printed.strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// Returns the folder with the built app.
fn find_or_build_app(root: &Path, out_dir: &Path) -> Result<PathBuf> {
    println!("cargo::rerun-if-env-changed=COUNTERSIGN_WEB_DIST");
    if let Some(named) = env::var_os("COUNTERSIGN_WEB_DIST")
        && !named.is_empty()
    {
        let dist = root.join(named);
        println!("cargo::rerun-if-changed={}", dist.display());
        return Ok(dist);
    }

    for source in SOURCES {
        println!("cargo::rerun-if-changed=../../{source}");
    }
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. All profiles share one build of the app.
    let target_dir = out_dir
        .ancestors()
        .nth(4)
        .context("OUT_DIR is not where Cargo puts it")?;
    let dist = out_dir.join("dist");
    WebTools::prepare(root, target_dir)?.build_app(&dist)?;
    Ok(dist)
}

/// Writes the table of `EmbeddedFile`s that `src/app.rs` includes.
fn embed(dist: &Path, out_dir: &Path) -> Result<()> {
    let mut table = fs::File::create(out_dir.join("app.rs"))?;
    writeln!(table, "&[")?;
    for entry in fs::read_dir(dist)?.flatten() {
        if !entry.path().is_file() {
            continue;
        }
        let name = entry.file_name();
        let plain = fs::read(entry.path())?;
        let brotli = compress_with_brotli(&plain)?;
        let gzip = compress_with_gzip(&plain)?;

        write!(table, "EmbeddedFile {{ name: {name:?},")?;
        for (field, bytes) in [("plain", plain), ("brotli", brotli), ("gzip", gzip)] {
            let path = out_dir.join(&name).with_added_extension(field);
            fs::write(&path, bytes)?;
            write!(table, " {field}: include_bytes!({path:?}),")?;
        }
        writeln!(table, " }},")?;
    }
    writeln!(table, "]")?;
    Ok(())
}

fn compress_with_brotli(plain: &[u8]) -> Result<Vec<u8>> {
    let mut compressor = brotli::CompressorReader::new(
        plain,
        BROTLI_BUFFER_BYTES,
        BROTLI_QUALITY,
        BROTLI_WINDOW_BITS,
    );
    let mut compressed = Vec::new();
    compressor.read_to_end(&mut compressed)?;
    Ok(compressed)
}

fn compress_with_gzip(plain: &[u8]) -> Result<Vec<u8>> {
    let mut compressed = Vec::new();
    GzEncoder::new(plain, Compression::best()).read_to_end(&mut compressed)?;
    Ok(compressed)
}
