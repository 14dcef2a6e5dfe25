//! Brings one copy and its real login in step.
//!
//! A round first saves the copy's new tokens to the real file, then writes the record, and then
//! makes the copy like the real file. Each of the three is replaced whole. In that order, a crash
//! between any two neither loses new tokens nor lets old ones pass for new.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};

use crate::Login;
use crate::files::{self, Draft, Found};
use crate::format::{Circumstances, Document, secrets_in};
use crate::locks::{Holding, Locks};
use crate::record::Record;
use crate::secrets::Secrets;

/// How long a damaged copy is left alone, in case the agent is in the middle of writing it.
const WRITING_TIME: Duration = Duration::from_secs(2);

/// How often a round starts over because somebody wrote to a file while it ran.
const ATTEMPTS: usize = 5;

/// What a round did.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outcome {
    /// The copy had new tokens, which are now in the real file.
    pub is_saved: bool,
    /// The copy's tokens are no longer those that the agent may have read from it.
    pub is_replaced: bool,
}

/// A copy that an agent has, or had.
pub(crate) struct LentCopy {
    record: Record,
    record_path: PathBuf,
    secrets: Secrets,
    /// The part of the real file that the copy was last in step with.
    given: Option<Document>,
    /// The real file and the copy, as a round that had nothing to do found them.
    at_rest: Option<(Found, Found)>,
    damaged_since: Option<Instant>,
}

impl LentCopy {
    /// Ends the copy that a crash has left, if there is a record at this path.
    pub fn recover(record_path: &Path, secrets: &Secrets) -> io::Result<()> {
        let Some(record) = Record::load(record_path)? else {
            return files::remove(record_path);
        };
        let holdings = record.holdings.clone();
        Self::new(record, record_path.to_owned(), secrets.clone()).end()?;
        for holding in holdings {
            holding.give_up();
        }
        Ok(())
    }

    fn new(record: Record, record_path: PathBuf, secrets: Secrets) -> Self {
        Self {
            record,
            record_path,
            secrets,
            given: None,
            at_rest: None,
            damaged_since: None,
        }
    }

    /// Makes a copy. What an earlier one at that path still has to be saved is saved first.
    pub fn make(login: Login, folder: &Path, secrets: Secrets) -> io::Result<Self> {
        let record_path = Record::path(folder, &login.private);
        Self::recover(&record_path, &secrets)?;
        files::remove(&login.private)?;

        let record = Record::new(login);
        record.store(&record_path)?;
        let mut copy = Self::new(record, record_path, secrets);
        if let Err(error) = copy.sync() {
            let _ = copy.end();
            return Err(error);
        }
        Ok(copy)
    }

    pub fn login(&self) -> &Login {
        &self.record.login
    }

    /// Notes that the agent is being let through to its login server.
    pub fn note_visit(&mut self, holdings: Vec<Holding>) {
        let mut record = self.record.clone();
        record.has_reached_server = true;
        record.holdings = holdings;
        self.keep(record);
    }

    /// Runs a round.
    pub fn sync(&mut self) -> io::Result<Outcome> {
        let mut outcome = Outcome::default();
        for _ in 0..ATTEMPTS {
            let found_copy = files::read_untrusted(&self.login().private)?;
            let found_real = files::read_trusted(&self.login().real)?;
            let found = (found_real, found_copy);
            if self.at_rest.as_ref() == Some(&found) {
                return Ok(outcome);
            }
            self.at_rest = None;

            let (found_real, found_copy) = &found;
            let copy = found_copy.document();
            // The user's own program may be in the middle of writing it.
            let Some(real) = found_real.document() else {
                return Ok(outcome);
            };
            if let Some(copy) = &copy
                && !self.refreshed_entries(&real, copy).is_empty()
            {
                outcome.is_saved |= self.save(copy)?;
                continue;
            }

            if self.may_be_half_written(copy.is_none()) {
                return Ok(outcome);
            }
            match self.pass_on(&real, found_copy)? {
                Passed::NothingNew => self.at_rest = Some(found),
                Passed::Interrupted => continue,
                Passed::Given { has_other_tokens } => outcome.is_replaced = has_other_tokens,
            }
            return Ok(outcome);
        }
        Ok(outcome)
    }

    /// Saves what is new, and deletes the copy and its record. If the copy has tokens that could
    /// not be saved, both stay for another try.
    pub fn end(&mut self) -> io::Result<()> {
        let copy = files::read_untrusted(&self.login().private)?.document();
        let copy = copy.unwrap_or_default();
        let entries = self.login().format.entries(&copy);

        if entries
            .iter()
            .any(|it| self.record.has_new_tokens(&copy, it))
        {
            self.save(&copy)?;
        }
        if let Ok(real) = self.login().real.canonicalize()
            && let Ok(_locks) = Locks::try_for_drafts(self.login())
        {
            files::remove_draft(&real);
        }
        files::remove_draft(&self.login().private);
        files::remove(&self.login().private)?;
        files::remove_draft(&self.record_path);
        files::remove(&self.record_path)
    }

    /// Returns the entries whose tokens in the copy may take the place of the real ones.
    fn refreshed_entries(&self, real: &Document, copy: &Document) -> Vec<String> {
        let login = self.login();
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() * 1000;
        let circumstances = Circumstances {
            may_have_refreshed: self.record.has_reached_server || login.servers.is_empty(),
            now,
        };

        let mut entries = login.format.entries(real);
        entries.retain(|name| {
            self.record.is_unchanged(real, name)
                && self.record.has_new_tokens(copy, name)
                && login.format.is_refresh(real, copy, name, circumstances)
        });
        entries
    }

    /// Writes the copy's new tokens to the real file, and says whether there were any.
    fn save(&mut self, copy: &Document) -> io::Result<bool> {
        let login = self.login().clone();
        let _locks = Locks::for_writing(&login);

        for _ in 0..ATTEMPTS {
            let found = files::read_trusted(&login.real)?;
            let Some(mut real) = found.document() else {
                continue;
            };
            let entries = self.refreshed_entries(&real, copy);
            if entries.is_empty() {
                return Ok(false);
            }

            let is_up_to_date = self.given == Some(self.lent_part(&real));
            for name in &entries {
                login.format.copy_tokens(copy, &mut real, name);
            }
            let part = self.lent_part(&real);
            self.secrets.add(secrets_in(&part));
            if !files::replace_if_unchanged(&login.real, &found, &text_like(&found, &real)?)? {
                continue;
            }

            let mut record = self.record.clone();
            record.note(&part, copy);
            // One visit to the login server vouches for one refresh, and not for what a test writes
            // there later.
            record.has_reached_server = false;
            self.keep(record);
            if is_up_to_date {
                self.given = Some(part);
            }
            return Ok(true);
        }
        Err(io::Error::other("the file is damaged, or keeps changing"))
    }

    fn may_be_half_written(&mut self, is_damaged: bool) -> bool {
        if !is_damaged {
            self.damaged_since = None;
            return false;
        }
        let since = self.damaged_since.get_or_insert_with(Instant::now);
        since.elapsed() < WRITING_TIME
    }

    /// Makes the copy like the real file, if that has changed or the copy has other tokens. What
    /// else the agent has noted in its copy is no reason to write to it.
    fn pass_on(&mut self, real: &Document, found: &Found) -> io::Result<Passed> {
        let part = self.lent_part(real);
        let secrets = secrets_in(&part);
        let copy = found.document().map(|copy| self.lent_part(&copy));
        let has_other_tokens = copy.as_ref().map(secrets_in).as_ref() != Some(&secrets);
        if !has_other_tokens && self.given.as_ref() == Some(&part) {
            return Ok(Passed::NothingNew);
        }
        self.secrets.add(secrets);

        let copy = copy.unwrap_or_default();
        let mut entries = self.login().format.entries(&copy).into_iter();
        if entries.any(|name| self.record.has_new_tokens(&copy, &name)) && has_other_tokens {
            let login = self.login().real.display();
            tracing::warn!(%login, "dropped an agent's tokens, which were not for this login");
        }
        let earlier = self.record.clone();
        let mut record = earlier.clone();
        record.note(&part, &copy);
        // A refresh that is still under way began with the tokens that are being replaced.
        record.has_reached_server &= !has_other_tokens;
        self.keep(record);

        let private = &earlier.login.private;
        if part.is_empty() {
            files::remove(private)?;
        } else {
            let draft = Draft::write(private, &serde_json::to_vec_pretty(&part)?)?;
            if files::read_untrusted(private)? != *found {
                // What the agent has just written comes from the old login, and not from this one.
                self.keep(earlier);
                return Ok(Passed::Interrupted);
            }
            draft.commit()?;
        }
        self.given = Some(part);
        self.damaged_since = None;
        Ok(Passed::Given { has_other_tokens })
    }

    fn lent_part(&self, file: &Document) -> Document {
        let login = self.login();
        login.format.lent_part(file, &login.left_out)
    }

    /// An outdated record on disk makes recovery save nothing, so a failure need not stop a round.
    fn keep(&mut self, record: Record) {
        if record != self.record
            && let Err(error) = record.store(&self.record_path)
        {
            tracing::warn!(%error, "could not record the state of a lent login");
        }
        self.record = record;
    }
}

/// What became of passing the real login on.
enum Passed {
    NothingNew,
    /// The agent wrote to its copy meanwhile.
    Interrupted,
    Given {
        has_other_tokens: bool,
    },
}

/// Returns the text of a document, on one line if the file that it replaces had one.
fn text_like(original: &Found, document: &Document) -> serde_json::Result<Vec<u8>> {
    match original {
        Found::Text(text) if text.trim_ascii().contains(&b'\n') => {
            serde_json::to_vec_pretty(document)
        }
        _ => serde_json::to_vec(document),
    }
}
