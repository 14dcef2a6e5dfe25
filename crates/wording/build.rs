//! Turns `zh.json` into a table that constants can read.

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=zh.json");
    let texts: BTreeMap<String, String> = serde_json::from_slice(&fs::read("zh.json")?)?;
    for (english, chinese) in &texts {
        if let Some(lost) = (0..english.matches('{').count())
            .find(|index| !chinese.contains(&format!("{{{index}}}")))
        {
            return Err(format!("The Chinese for {english:?} lacks {{{lost}}}").into());
        }
    }
    Ok(fs::write(
        format!("{}/zh.rs", env::var("OUT_DIR")?),
        format!("&{:?}", Vec::from_iter(texts)),
    )?)
}
