//! Packs `locales/` into one string for each language. The build fails if one lacks a text, or a `{}` in it.

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, fs};

type Texts = BTreeMap<String, String>;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=locales");
    let (english, chinese) = (read("en")?, read("zh")?);
    let places = |texts: &Texts, key: &str| texts.get(key).map(|text| text.matches("{}").count());
    if let Some(key) = english
        .keys()
        .chain(chinese.keys())
        .find(|key| places(&english, key) != places(&chinese, key))
    {
        return Err(format!(
            "{key} must be in both en.json and zh.json, with as many {{}} in each"
        )
        .into());
    }
    let keys = english
        .keys()
        .map(String::as_str)
        .collect::<Vec<&str>>()
        .join(", ");
    let packed = [&english, &chinese].map(|texts| {
        texts
            .values()
            .map(String::as_str)
            .collect::<Vec<&str>>()
            .join("\u{1f}")
    });
    let code = format!(
        "#[allow(non_camel_case_types)] #[derive(Clone, Copy)] pub enum Key {{ {keys} }}\nconst PACKED: [&str; 2] = {packed:?};"
    );
    Ok(fs::write(
        format!("{}/texts.rs", env::var("OUT_DIR")?),
        code,
    )?)
}

fn read(language: &str) -> Result<Texts, Box<dyn Error>> {
    Ok(serde_json::from_slice(&fs::read(format!(
        "locales/{language}.json"
    ))?)?)
}
