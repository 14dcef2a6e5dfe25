//! Which model reads a query, and keeping a model in memory only while it is used.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::encoder::weights_in;
use crate::memory::return_free_memory;
use crate::published::{ENGLISH, MULTILINGUAL, Published};
use crate::{Encoder, Hub, ModelError};

/// A model that has not been used for this long leaves memory.
const IDLE_TIME: Duration = Duration::from_secs(60);

const IDLE_CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// How many tokens of a text a user's own model reads.
const OWN_MODEL_TOKENS: usize = 128;

/// The Latin alphabets, with their accented letters, end here.
const LAST_LATIN_LETTER: char = '\u{24f}';

/// A Chinese character says about as much as a word, and the names in a query are long.
const FOREIGN_LETTER_WEIGHT: usize = 6;

/// The models of a host. Making them reads nothing.
#[derive(Clone)]
pub struct Models {
    pub usual: Arc<Model>,
    /// This one reads the queries that are not in the Latin alphabet. With a model of the user's
    /// there is none, and that one reads them all.
    pub multilingual: Option<Arc<Model>>,
}

impl Models {
    /// Chooses the models that are downloaded when they are first needed.
    pub fn published(hub: &Hub) -> Self {
        let model = |published| Model::new(Origin::Hub(hub.clone(), published));
        Self {
            usual: model(&ENGLISH),
            multilingual: Some(model(&MULTILINGUAL)),
        }
    }

    /// Chooses the one model that is in a folder of the user's.
    pub fn in_folder(folder: PathBuf) -> Self {
        Self {
            usual: Model::new(Origin::Folder(folder)),
            multilingual: None,
        }
    }

    /// Returns the model that can read this query. An English one that only quotes a foreign word
    /// is not worth a download.
    pub fn for_query(&self, query: &str) -> &Arc<Model> {
        let letters = query.chars().filter(|letter| letter.is_alphabetic());
        let foreign = letters
            .clone()
            .filter(|letter| *letter > LAST_LATIN_LETTER)
            .count();
        let latin = letters.count() - foreign;
        match &self.multilingual {
            Some(model) if foreign * FOREIGN_LETTER_WEIGHT > latin => model,
            _ => &self.usual,
        }
    }

    /// Returns every model, with the usual one first.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Model>> {
        [&self.usual].into_iter().chain(&self.multilingual)
    }
}

/// A model, which may not be in memory or even on the machine.
pub struct Model {
    origin: Origin,
    loaded: Mutex<Option<Loaded>>,
    /// This is held during a download, so that two workspaces do not both fetch the files.
    downloading: tokio::sync::Mutex<()>,
    downloaded_bytes: AtomicU64,
}

enum Origin {
    Hub(Hub, &'static Published),
    Folder(PathBuf),
}

struct Loaded {
    encoder: Arc<Encoder>,
    used_at: Instant,
}

impl Model {
    fn new(origin: Origin) -> Arc<Self> {
        Arc::new(Self {
            origin,
            loaded: Mutex::default(),
            downloading: tokio::sync::Mutex::default(),
            downloaded_bytes: AtomicU64::new(0),
        })
    }

    /// Returns its name on Hugging Face, or its folder.
    pub fn name(&self) -> String {
        match &self.origin {
            Origin::Hub(_, published) => published.repository.to_owned(),
            Origin::Folder(folder) => folder.display().to_string(),
        }
    }

    /// Returns a text that changes whenever the model's vectors would. Vectors can be compared
    /// only if they were made under the same version.
    pub fn version(&self) -> String {
        let revision = match &self.origin {
            Origin::Hub(_, published) => published.revision.to_owned(),
            Origin::Folder(folder) => {
                let metadata = weights_in(folder).and_then(|file| file.metadata().ok());
                let stamp = metadata.map(|metadata| (metadata.len(), metadata.modified().ok()));
                format!("{stamp:?}")
            }
        };
        format!("{}@{revision}", self.name())
    }

    /// Returns the size of the download that it needs, which is zero if it is on the machine.
    pub fn download_size(&self) -> u64 {
        match &self.origin {
            Origin::Hub(hub, published) if !hub.missing(published).is_empty() => published.size(),
            _ => 0,
        }
    }

    /// Says whether it can be loaded without a download.
    pub fn is_on_machine(&self) -> bool {
        self.download_size() == 0
    }

    /// Returns how far the download has come.
    pub fn downloaded_bytes(&self) -> u64 {
        self.downloaded_bytes.load(Ordering::Relaxed)
    }

    /// Fetches the model, unless it is on the machine. Dropping the future cancels that.
    pub async fn download(&self) -> Result<(), ModelError> {
        let Origin::Hub(hub, published) = &self.origin else {
            return Ok(());
        };
        let _only_download = self.downloading.lock().await;
        hub.download(published, &self.downloaded_bytes).await
    }

    /// Returns the model, ready to run. It blocks, and never downloads.
    pub fn load(self: &Arc<Self>) -> Result<Arc<Encoder>, ModelError> {
        let mut loaded = self.loaded();
        if let Some(loaded) = &mut *loaded {
            loaded.used_at = Instant::now();
            return Ok(loaded.encoder.clone());
        }

        let encoder = Arc::new(match &self.origin {
            Origin::Hub(hub, published) => {
                Encoder::load(&hub.snapshot(published), published.max_tokens)?
            }
            Origin::Folder(folder) => Encoder::load(folder, OWN_MODEL_TOKENS)?,
        });
        // Reading a large tokenizer takes more memory than keeping it.
        return_free_memory();
        *loaded = Some(Loaded {
            encoder: encoder.clone(),
            used_at: Instant::now(),
        });
        let model = self.clone();
        thread::spawn(move || {
            while !model.unload_if_idle(Instant::now()) {
                thread::sleep(IDLE_CHECK_INTERVAL);
            }
        });
        Ok(encoder)
    }

    /// Takes the model out of memory if nobody holds it, and nobody has asked for it in the minute
    /// before `now`. Returns whether it is out.
    pub fn unload_if_idle(&self, now: Instant) -> bool {
        let mut loaded = self.loaded();
        let idle = loaded.take_if(|loaded| {
            Arc::strong_count(&loaded.encoder) == 1 && now >= loaded.used_at + IDLE_TIME
        });
        if let Some(idle) = idle {
            drop(idle);
            return_free_memory();
        }
        loaded.is_none()
    }

    fn loaded(&self) -> MutexGuard<'_, Option<Loaded>> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
