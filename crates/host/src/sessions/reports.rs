//! Marks a plan's report as out of date once anybody has changed its files.

use std::sync::Arc;

use protocol::SessionId;
use session::Input;

use super::Sessions;

/// What may have happened to a workspace's files since a report was last compared with them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FilesChange {
    /// They may have changed, which can only put a report out of date.
    Edited,
    /// They have been restored, which may also have made a report true again.
    Restored,
}

impl Sessions {
    /// Compares a session's report with the files as they are now, if it has one.
    pub async fn refresh_report(self: &Arc<Self>, id: &SessionId) {
        self.compare_report(id, FilesChange::Edited).await;
    }

    /// Compares the reports of a workspace's sessions that are in memory, in the background.
    pub(super) fn refresh_reports_in(self: &Arc<Self>, workspace: &str, change: FilesChange) {
        let sessions = self.clone();
        let workspace = workspace.to_owned();
        tokio::spawn(async move {
            for id in sessions.mailboxes.in_workspace(&workspace) {
                sessions.compare_report(&id, change).await;
            }
        });
    }

    async fn compare_report(self: &Arc<Self>, id: &SessionId, change: FilesChange) {
        let Ok(state) = self.state(id).await else {
            return;
        };
        let Some(contract) = state.reported_contract() else {
            return;
        };
        if contract.is_out_of_date && change == FilesChange::Edited {
            return;
        }

        let checkpoints = self.services.checkpoints.of(&state.shared().workspace);
        // With its checkpoints or its folder gone, a report is history, and stays as it is.
        let Ok(is_out_of_date) = checkpoints.is_report_out_of_date(contract.clone()).await else {
            return;
        };
        if is_out_of_date != contract.is_out_of_date {
            let input = Input::ReportCompared {
                reported: contract.reported.clone(),
                is_out_of_date,
            };
            self.tell(id, input).await;
        }
    }
}
