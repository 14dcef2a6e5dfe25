//! What is kept on disk about a copy, so that its tokens can be saved after a crash. It holds no
//! token, only digests.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Login;
use crate::files::{self, Draft, Found};
use crate::format::Document;
use crate::locks::Holding;

/// How many of a copy's past tokens are remembered.
const PAST_TOKENS: usize = 256;

pub(crate) const EXTENSION: &str = "json";

/// The history of one copy.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub login: Login,
    /// Whether the agent has been let through to its login server since its tokens were last saved.
    pub has_reached_server: bool,
    /// The locks that were taken when it was last let through.
    pub holdings: Vec<Holding>,
    /// For each entry, the tokens that the real file had when the two were last in step.
    lent: BTreeMap<String, [String; 2]>,
    /// The tokens that either file has had, oldest first. They are never saved as new ones.
    past: Vec<String>,
}

impl Record {
    pub fn new(login: Login) -> Self {
        Self {
            login,
            has_reached_server: false,
            holdings: Vec::new(),
            lent: BTreeMap::new(),
            past: Vec::new(),
        }
    }

    /// Returns where in `folder` the record of a copy is kept.
    pub fn path(folder: &Path, private: &Path) -> PathBuf {
        // A digest in hexadecimal is a name of its own even where letter case does not count.
        let digest = Sha256::digest(private.as_os_str().as_bytes());
        let name: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        folder.join(name).with_extension(EXTENSION)
    }

    /// Reads a record. It is `None` if there is none, or it is damaged.
    pub fn load(path: &Path) -> io::Result<Option<Self>> {
        match files::read_trusted(path)? {
            Found::Text(text) => Ok(serde_json::from_slice(&text).ok()),
            Found::Nothing | Found::Unfit => Ok(None),
        }
    }

    pub fn store(&self, path: &Path) -> io::Result<()> {
        let mut folder = DirBuilder::new();
        folder.recursive(true).mode(0o700);
        folder.create(path.parent().unwrap_or(path))?;
        Draft::write(path, &serde_json::to_vec(self)?)?.commit()
    }

    /// Says whether an entry of the real file still has the tokens that were lent.
    pub fn is_unchanged(&self, real: &Document, name: &str) -> bool {
        let tokens = self.digests(real, name);
        tokens.is_some() && self.lent.get(name) == tokens.as_ref()
    }

    /// Says whether an entry of the copy has a new token, and none that was used up earlier.
    pub fn has_new_tokens(&self, copy: &Document, name: &str) -> bool {
        let (Some(tokens), Some(lent)) = (self.digests(copy, name), self.lent.get(name)) else {
            return false;
        };
        let is_old = |(token, lent): (&String, &String)| token != lent && self.past.contains(token);
        tokens != *lent && !tokens.iter().zip(lent).any(is_old)
    }

    /// Notes that the copy is about to be brought in step with the real file.
    pub fn note(&mut self, real: &Document, copy: &Document) {
        let lent: BTreeMap<String, [String; 2]> = self.all_digests(real).collect();
        let mut tokens: Vec<String> = self.all_digests(copy).flat_map(|(_, it)| it).collect();
        tokens.extend(lent.values().flatten().cloned());

        for token in tokens {
            if !self.past.contains(&token) {
                self.past.push(token);
            }
        }
        self.past
            .drain(..self.past.len().saturating_sub(PAST_TOKENS));
        self.lent = lent;
    }

    fn all_digests(&self, file: &Document) -> impl Iterator<Item = (String, [String; 2])> {
        let names = self.login.format.entries(file).into_iter();
        names.filter_map(move |name| self.digests(file, &name).map(|tokens| (name, tokens)))
    }

    fn digests(&self, file: &Document, name: &str) -> Option<[String; 2]> {
        let tokens = self.login.format.tokens(file, name)?;
        Some(tokens.map(|token| URL_SAFE_NO_PAD.encode(Sha256::digest(token))))
    }
}
