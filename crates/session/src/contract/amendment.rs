//! Changes outside the fence: asked about before a file tool makes them, and after a command has.

use std::collections::BTreeMap;

use protocol::event::Kind;
use protocol::limits::FILES;
use protocol::{
    Amendment, Amendments, Approval, Ask, Contract, Fence, Restore, RewindCause, Rewound, Span,
    ToolCall, Verdict,
};

use super::FileSet;
use crate::change::Change;
use crate::checkpoint::WorkspaceScan;
use crate::state::State;

/// A folder with more strays than this stands for them.
const CROWD: usize = 20;

impl State {
    /// What a file tool may change unasked. `None` is everything.
    pub fn fence(&self) -> Option<FileSet> {
        let is_asking = self.contract_in_force()?.amendments() == Amendments::Ask;
        self.planned_files().filter(|_| is_asking).map(FileSet::new)
    }

    /// What denying this card would do. `now` is a checkpoint of how the files are.
    pub fn reversal(&self, ask: &Ask, now: &str) -> Option<Restore> {
        let within = ask.past_span()?.clone();
        let (spared, rules) = match ask.is_breach() {
            true => (None, within.before.clone()),
            false => {
                let Contract {
                    fence,
                    baseline,
                    litter,
                    ..
                } = self.shared.contract.clone()?;
                let mut spared = fence.unwrap_or_default();
                spared.paths.extend(litter);
                (Some(spared), baseline)
            }
        };
        Some(Restore {
            span: Some(Span::new(now, &within.before)),
            within: Some(within),
            spared,
            rules,
        })
    }

    /// The run waits for these, though no call does.
    pub(crate) fn past_amendments(&self) -> impl Iterator<Item = &Ask> {
        self.shared
            .asks
            .iter()
            .filter(|ask| ask.past_span().is_some() && !ask.is_breach())
    }

    fn planned_files(&self) -> Option<&Fence> {
        self.contract_in_force()?
            .fence
            .as_ref()
            .filter(|fence| !fence.patterns.is_empty())
    }
}

impl WorkspaceScan {
    /// Its changes to any but these files.
    pub(crate) fn outside(&self, known: &Fence) -> Option<Amendment> {
        let set = FileSet::new(known);
        let strays = self
            .changed
            .iter()
            .map(String::as_str)
            .filter(|path| !set.contains(path))
            .collect();
        let mut paths =
            Some(gather(strays, 0, &known.patterns)).filter(|paths| !paths.is_empty())?;
        let omitted = paths.drain(paths.len().min(FILES)..).count() as u32;
        let overlaps = self.overlaps.clone();
        Some(Amendment {
            paths,
            omitted,
            span: Some(self.watched.clone()),
            while_planning: false,
            overlaps,
        })
    }
}

impl Change {
    /// True if the user has been asked.
    pub(crate) fn raise_strays(&mut self, call: ToolCall, sighting: &WorkspaceScan) -> bool {
        if self.shared().abilities().runs_tools && self.in_plan_mode() && self.shared().step != 0 {
            self.raise_breach(call, sighting);
            return false;
        }
        let Some(mut known) = self
            .session()
            .planned_files()
            .filter(|_| !sighting.changed.is_empty())
            .cloned()
        else {
            return false;
        };
        // Subagents that run side by side see each other's changes.
        known.paths.extend(
            self.session()
                .past_amendments()
                .filter_map(Ask::amendment)
                .flat_map(|asked| asked.paths.clone()),
        );
        let Some(amendment) = sighting.outside(&known) else {
            return false;
        };
        if self.session().fence().is_none() {
            self.widen_fence(&amendment);
            self.acting_for(None, |change| change.emit(Kind::Strayed(amendment)));
            return false;
        }
        self.seek_approval(call, Approval::of(amendment));
        true
    }

    pub(crate) fn settle_amendment(&mut self, ask: &Ask, verdict: Verdict) {
        let Some(amendment) = ask.amendment() else {
            return;
        };
        if verdict != Verdict::Deny {
            if !amendment.while_planning {
                self.widen_fence(amendment);
            }
        } else if let Some(restore) = self.session().reversal(ask, &self.facts.checkpoint) {
            let (since, cause) = (self.next_sequence(), RewindCause::Revert.into());
            self.emit(Kind::Rewound(Rewound {
                since,
                restore: Some(restore),
                cause,
                ..Rewound::default()
            }));
            // A check that has just run keeps its result, unless the report finds that it tested other files.
            if !self.state().progress.is_concluding {
                self.forget_checks();
            }
        }
    }

    fn widen_fence(&mut self, amendment: &Amendment) {
        self.amend(|contract| {
            add_paths(
                &mut contract.fence.get_or_insert_default().paths,
                amendment.paths.clone(),
            )
        });
    }
}

/// The list travels in every snapshot, so it stops growing. A path that is not on it is only raised again.
pub(super) fn add_paths(list: &mut Vec<String>, paths: impl IntoIterator<Item = String>) {
    for path in paths {
        if list.len() < 2 * FILES && !list.contains(&path) {
            list.push(path);
        }
    }
}

/// Sums up crowded folders, but for those that hold planned files. All of `paths` share their first `shared` bytes.
fn gather(paths: Vec<&str>, shared: usize, planned: &[String]) -> Vec<String> {
    let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for path in paths {
        groups
            .entry(
                path[shared..]
                    .find('/')
                    .map_or(path, |end| &path[..=shared + end]),
            )
            .or_default()
            .push(path);
    }
    let entries = |(folder, paths): (&str, Vec<&str>)| match paths.len() > CROWD {
        // Names that are not UTF-8 can all read the same.
        true if folder.ends_with('/')
            && planned.iter().any(|pattern| pattern.starts_with(folder)) =>
        {
            gather(paths, folder.len(), planned)
        }
        true => vec![folder.to_owned()],
        false => paths.into_iter().map(str::to_owned).collect(),
    };
    groups.into_iter().flat_map(entries).collect()
}
