//! Moves the checkout to a new branch at its current commit. No file changes.

use crate::commit::Target;
use crate::error::Result;
use crate::names::branch_ref;
use crate::repository::Repository;

const START: &str = r#"
head_is "$head_before" "$commit" || exit "$exit_moved"
git update-ref --no-deref -m "$reason" "$ref" "$commit" "$ref_before"
git symbolic-ref -m "$switch" HEAD "$ref"
"#;

impl Repository {
    /// Does what `git switch -c` does. A branch that is already there at this commit is taken, so
    /// after a crash this can be run again.
    pub async fn start_branch(&self, branch: &str) -> Result<()> {
        let checkout = &*self.checkout;
        let target = Target::choose(&checkout.refs().await?, Some(branch.to_owned()))?;
        let name = branch_ref(branch)?;

        let script = target
            .describe_to(checkout.script(START), &name)
            .with("commit", target.parent())
            .with("reason", "branch: Created from HEAD")
            .writing();
        let mut journal = self.journal().await?;
        journal
            .run(checkout, checkout.head_locks(&name), script)
            .await
    }
}
