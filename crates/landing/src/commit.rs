//! Commits some files, and leaves all the others and their entries in the index as they are.
//!
//! The commit is put together in an index of its own, and signed. Only then does anything change that
//! the user would see: the branch moves, and the real index learns of these files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::checkout::{Checkout, Refs, Script, SharedFile, index_info};
use crate::error::{LandingError, Result};
use crate::journal::Journal;
use crate::names::{BRANCHES, branch_ref, fields, object_id, path_list, path_of, printed_id};
use crate::repository::Repository;
use crate::unconfined::{SignedCommit, Signer};

const STAGE: &str = r#"
copy_index "$index"
if [ "$parent" ]; then git read-tree --reset "$parent"; else git read-tree --empty; fi
git update-index -z --index-info <"$entries"
git update-index --add --replace -z --stdin <"$files"
git write-tree
"#;

const READ_BACK: &str = r#"
export GIT_INDEX_FILE="$index"
git write-tree
git stripspace <"$message"
"#;

const MERGE_HEADS: &str = r#"cat "$git_dir/MERGE_HEAD""#;

const FIND_MARKERS: &str = r#"
git grep --no-color --no-recurse-submodules -I -l -z -E -e '^(<{7}|>{7}) ' "$tree" -- || [ $? = 1 ]
"#;

const STORE: &str = r#"git hash-object -t commit -w --stdin <"$object""#;

/// Run again after a crash, this carries on where it stopped.
const APPLY: &str = r#"
lock_index
head_is "$head_before" "$parent" || head_is "$ref" "$commit" || exit "$exit_moved"
if [ "$is_merge" ]; then
    git read-tree --reset "$commit"
else
    git update-index -z --index-info <"$entries"
fi
refresh_index

if [ "$(git rev-parse -q --verify "$ref")" != "$commit" ]; then
    git update-ref --no-deref -m "$reason" "$ref" "$commit" "$ref_before"
fi
if [ "$(git symbolic-ref -q HEAD)" != "$ref" ] && ! git symbolic-ref -m "$switch" HEAD "$ref"; then
    if [ "$ref_before" ]; then
        git update-ref --no-deref "$ref" "$ref_before" "$commit"
    else
        git update-ref --no-deref -d "$ref" "$commit"
    fi
    exit 1
fi

save_index
[ -z "$is_merge" ] || (cd "$git_dir" && rm -f MERGE_HEAD MERGE_MODE MERGE_MSG MERGE_RR AUTO_MERGE)
"#;

/// What to commit.
#[derive(Clone, Debug)]
pub struct CommitRequest {
    /// These paths of the workspace are taken as they are on disk. One that does not differ from the
    /// last commit, or that git ignores, is left out.
    pub paths: Vec<PathBuf>,
    pub message: String,
    /// The branch to commit to, which is made if it is new. `None` means the current one.
    pub branch: Option<String>,
}

/// A commit that the hooks have accepted. Dropping it leaves the repository as it was.
pub struct PreparedCommit {
    /// Whether a hook has changed what is to be committed.
    pub is_changed_by_hooks: bool,
    signer: Signer,
    tree: String,
    message: Vec<u8>,
    target: Target,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Committed {
    pub commit: String,
    pub branch: String,
    /// The branch that was current before, if that was another.
    pub started_from: Option<String>,
    pub is_signed: bool,
}

/// Where a commit goes, and how things stood before it.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Target {
    branch: String,
    /// Whether the branch was there, at the first parent.
    exists: bool,
    /// The full name that `HEAD` stood for, or nothing.
    head: String,
    parents: Vec<String>,
}

/// A commit that is about to go on its branch, or has.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct CommitRecord {
    committed: Committed,
    target: Target,
    subject: String,
    is_done: bool,
}

impl Repository {
    /// Returns the commit that this landing made before a crash, if it made one. It first finishes or
    /// undoes whatever the landing left half done, so call it before anything else.
    pub async fn recover_commit(&self) -> Result<Option<Committed>> {
        let mut journal = self.journal().await?;
        self.recover_merge(&mut journal).await?;
        let Some(record) = journal.commit.clone() else {
            return Ok(None);
        };
        if record.is_done {
            return Ok(Some(record.committed));
        }

        let Committed { commit, branch, .. } = &record.committed;
        let refs = self.checkout.refs().await?;
        let is_on_branch = match refs.commit_of(branch) {
            Some(tip) => self.checkout.follows(tip, commit).await?,
            None => false,
        };
        if !is_on_branch {
            journal.commit = None;
            journal.save()?;
            return Ok(None);
        }

        match self.apply(&mut journal, record.clone()).await {
            // If the user has carried on from the commit, the index is theirs now.
            Ok(()) | Err(LandingError::Moved) => Ok(Some(record.committed)),
            Err(error) => Err(error),
        }
    }

    /// Stages the files in an index of their own, and runs the hooks that may refuse the commit.
    pub async fn prepare_commit(&self, request: CommitRequest) -> Result<PreparedCommit> {
        let checkout = &*self.checkout;
        if request.message.trim().is_empty() || request.message.contains('\0') {
            return Err(LandingError::EmptyMessage);
        }
        let merged = self.merge_heads().await?;
        let mut target = Target::choose(&checkout.refs().await?, request.branch)?;
        let parent = target.parents.first().cloned();
        let is_merge = !merged.is_empty();
        target.parents.extend(merged);

        let index = checkout.shared_file(&[])?;
        let staged = self.stage(&index, &target, &request.paths).await?;
        let is_empty = async |tree: &str| -> Result<bool> {
            Ok(!is_merge && checkout.changes(parent.as_deref(), tree).await?.is_empty())
        };
        if is_empty(&staged).await? {
            return Err(LandingError::NothingToCommit);
        }
        let signer = Signer::new(checkout, &self.scratch).await?;

        let name = branch_ref(&target.branch)?;
        let message = checkout.shared_file(format!("{}\n", request.message.trim()).as_bytes())?;
        checkout
            .hooks_before_commit(&name, parent.as_deref(), &index, &message)
            .await?;

        let script = checkout.script(READ_BACK).sharing("index", &index);
        let printed = script.sharing("message", &message).writing().run().await?;
        let mut parts = printed.splitn(2, |byte| *byte == b'\n');
        let tree = printed_id(parts.next().unwrap_or_default())?;
        let message = parts.next().unwrap_or_default().to_vec();
        if message.is_empty() {
            return Err(LandingError::EmptyMessage);
        }
        if tree != staged && is_empty(&tree).await? {
            return Err(LandingError::NothingToCommit);
        }

        Ok(PreparedCommit {
            is_changed_by_hooks: tree != staged,
            signer,
            tree,
            message,
            target,
        })
    }

    /// Signs the commit, and puts it on its branch unless that has moved meanwhile.
    pub async fn finish_commit(&self, prepared: PreparedCommit) -> Result<Committed> {
        let PreparedCommit {
            signer,
            tree,
            message,
            target,
            ..
        } = prepared;
        let signed = signer.commit(&tree, &target.parents, &message).await?;

        let before = target.head.strip_prefix(BRANCHES);
        let committed = Committed {
            commit: store(&self.checkout, signed).await?,
            branch: target.branch.clone(),
            started_from: before
                .filter(|name| *name != target.branch)
                .map(str::to_owned),
            is_signed: signer.signs,
        };
        let message = String::from_utf8_lossy(&message);
        let record = CommitRecord {
            committed: committed.clone(),
            target,
            subject: protocol::shorten(message.lines().next().unwrap_or_default(), 200),
            is_done: false,
        };

        self.apply(&mut self.journal().await?, record).await?;
        Ok(committed)
    }

    /// Returns the commits that the agent has begun to merge into its worktree. Any other unfinished
    /// command is an error, and so is a merge of the user's.
    async fn merge_heads(&self) -> Result<Vec<String>> {
        match self.checkout.unfinished_command() {
            None => Ok(Vec::new()),
            Some("merge") if self.is_own_worktree => {
                let printed = self.checkout.script(MERGE_HEADS).run().await?;
                let lines = printed.split(|byte| *byte == b'\n');
                Ok(lines.filter_map(object_id).collect())
            }
            Some(command) => Err(LandingError::InProgress(command)),
        }
    }

    /// Fills `index` with the first parent's files and with `paths`, and returns its tree.
    async fn stage(
        &self,
        index: &SharedFile,
        target: &Target,
        paths: &[PathBuf],
    ) -> Result<String> {
        let checkout = &*self.checkout;
        let is_merge = target.parents.len() > 1;
        let wanted: BTreeSet<PathBuf> = paths
            .iter()
            .map(|path| checkout.prefix().join(path))
            .collect();
        let mut changed = checkout.status().await?;
        changed.retain(|path, _| wanted.contains(path));

        let mut entries = Vec::new();
        let mut files = Vec::new();
        for (path, status) in &changed {
            if status.is_deleted {
                entries.push((path.as_path(), None));
            } else if status.is_submodule() || (is_merge && !status.is_unstaged) {
                // In a sparse checkout, a file that has been merged need not be on disk.
                entries.push((path.as_path(), status.staged.as_ref()));
            } else {
                files.push(path);
            }
        }

        let script = checkout
            .script(STAGE)
            .sharing("index", index)
            .with("parent", target.parent())
            .file("entries", index_info(checkout, entries))
            .file("files", path_list(files));
        let tree = printed_id(&script.writing().run().await?)?;

        if is_merge || changed.values().any(|status| status.is_conflicted) {
            check_no_new_markers(checkout, &tree, &target.parents).await?;
        }
        Ok(tree)
    }

    /// Moves the branch, `HEAD` and the index to the commit.
    async fn apply(&self, journal: &mut Journal, mut record: CommitRecord) -> Result<()> {
        let checkout = &*self.checkout;
        let target = &record.target;
        let commit = &record.committed.commit;
        let name = branch_ref(&target.branch)?;

        let parent = target.parents.first().map(String::as_str);
        let changes = checkout.changes(parent, commit).await?;
        let entries = changes
            .iter()
            .map(|it| (it.path.as_path(), it.after.as_ref()));

        let script = target
            .describe_to(checkout.script(APPLY), &name)
            .with("commit", commit)
            .with("parent", target.parent())
            .with(
                "is_merge",
                if target.parents.len() > 1 { "yes" } else { "" },
            )
            .with(
                "reason",
                format!("commit (countersign): {}", record.subject),
            )
            .file("entries", index_info(checkout, entries))
            .writing();
        journal.commit = Some(record.clone());
        journal
            .run(checkout, checkout.head_locks(&name), script)
            .await?;

        record.is_done = true;
        journal.commit = Some(record);
        journal.save()?;
        checkout.hook_after_commit().await;
        Ok(())
    }
}

impl Target {
    pub fn choose(refs: &Refs, wanted: Option<String>) -> Result<Self> {
        let current = refs.branch().map(str::to_owned);
        let branch = wanted.or(current).ok_or(LandingError::Detached)?;
        branch_ref(&branch)?;

        // Taking any other branch would change files on disk, or under another checkout.
        let existing = refs.branches.get(&branch);
        let is_taken = existing.is_some_and(|found| {
            found.is_checked_out || refs.commit.as_ref() != Some(&found.commit)
        });
        if is_taken && refs.branch() != Some(&branch) {
            return Err(LandingError::BranchTaken(branch));
        }

        Ok(Self {
            exists: existing.is_some(),
            branch,
            head: refs.head.clone(),
            parents: refs.commit.iter().cloned().collect(),
        })
    }

    /// Gives a script what it needs to move `HEAD` to the branch, whose full name is `name`.
    pub fn describe_to<'a>(&self, script: Script<'a>, name: &str) -> Script<'a> {
        // `git switch -` finds the branch before by these words.
        let before = self.head.strip_prefix(BRANCHES).unwrap_or(self.parent());
        let switch = format!("checkout: moving from {before} to {}", self.branch);
        script
            .with("ref", name)
            .with("head_before", &self.head)
            .with("ref_before", if self.exists { self.parent() } else { "" })
            .with("switch", switch)
    }

    /// Returns the first parent, or nothing for a repository's first commit.
    pub fn parent(&self) -> &str {
        self.parents.first().map_or("", String::as_str)
    }
}

/// Adds a commit to the repository's objects, and returns its id.
pub(crate) async fn store(checkout: &Checkout, signed: SignedCommit) -> Result<String> {
    let script = checkout.script(STORE).file("object", signed.object);
    script.writing().run().await?;
    Ok(signed.id)
}

/// Fails if a file has a conflict's markers in `tree`, and has none in any of the parents.
async fn check_no_new_markers(checkout: &Checkout, tree: &str, parents: &[String]) -> Result<()> {
    let mut files = files_with_markers(checkout, tree).await?;
    for parent in parents {
        if !files.is_empty() {
            files = &files - &files_with_markers(checkout, parent).await?;
        }
    }

    if files.is_empty() {
        return Ok(());
    }
    Err(LandingError::ConflictMarkers(files.into_iter().collect()))
}

async fn files_with_markers(checkout: &Checkout, tree: &str) -> Result<BTreeSet<PathBuf>> {
    let printed = checkout
        .script(FIND_MARKERS)
        .with("tree", tree)
        .run()
        .await?;
    // Each path follows the tree's id and a colon.
    let names = fields(&printed).filter_map(|field| field.get(tree.len() + 1..));
    Ok(names.map(path_of).collect())
}
