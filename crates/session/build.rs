//! Names this version of the rules by a hash of their sources, so that no state that other rules saved is ever used.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{fs, io};

const SOURCES: [&str; 4] = ["src", "../outline/src", "../protocol/src", "../../proto"];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
        feed(&mut hasher, Path::new(source))?;
    }
    println!("cargo::rustc-env=RULES={:016x}", hasher.finish());
    Ok(())
}

fn feed(hasher: &mut DefaultHasher, path: &Path) -> io::Result<()> {
    if path.is_file() {
        return fs::read(path).map(|bytes| hasher.write(&bytes));
    }
    let mut paths: Vec<_> = fs::read_dir(path)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<_>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| feed(hasher, path))
}
