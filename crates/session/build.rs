//! Names this version of the rules by a hash of their sources, so that a state which other rules
//! saved is never used.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{fs, io};

const SOURCES: [&str; 5] = [
    "src",
    "../outline/src",
    "../policy/src",
    "../protocol/src",
    "../../proto",
];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
        hash_files(&mut hasher, Path::new(source))?;
    }
    println!("cargo::rustc-env=RULES={:016x}", hasher.finish());
    Ok(())
}

/// Hashes a file, or all the files under a folder in the order of their names.
fn hash_files(hasher: &mut DefaultHasher, path: &Path) -> io::Result<()> {
    if path.is_file() {
        hasher.write(&fs::read(path)?);
        return Ok(());
    }

    let mut paths = Vec::new();
    for entry in fs::read_dir(path)? {
        paths.push(entry?.path());
    }
    paths.sort();
    for path in &paths {
        hash_files(hasher, path)?;
    }
    Ok(())
}
