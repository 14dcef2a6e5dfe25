//! An outside agent's request for permission ends with its process, so a script that is its host cannot leave it waiting.

use std::io::{IsTerminal, stdin};

use anyhow::{Result, bail};
use serde_json::json;
use tokio::sync::oneshot;

use super::answers::Session;
use super::line::Line;
use super::print::card;

/// Has the user decide such a request, if one waits.
pub async fn attend(line: &mut Line, session: &Session) -> Result<()> {
    let is_fleeting =
        line.is_host() && session.is_agent_working() && !session.has_only_past_changes();
    let Some((approval, shown)) = session
        .approvals
        .first()
        .zip(card(session))
        .filter(|_| is_fleeting)
    else {
        return Ok(());
    };
    if !stdin().is_terminal() {
        line.call("session.stop", json!({"sessionId": session.session_id}))
            .await?;
        bail!(
            "The agent asked for this, and was stopped, since nobody could answer:\n{shown}\nRun it on a terminal, start \
             `countersign` first so that the request can wait, or use --permissions full."
        );
    }
    let allow = is_confirmed(&shown).await;
    let decision =
        json!({"sessionId": session.session_id, "approvalId": approval.id, "allow": allow});
    line.call("approval.decide", decision).await.map(drop)
}

/// On a thread that nothing waits for, so that Ctrl+C still ends the program.
pub async fn is_confirmed(shown: &str) -> bool {
    eprint!("{shown}\n\nApprove this? [y/N] ");
    let (sender, typed) = oneshot::channel();
    std::thread::spawn(move || {
        sender.send(
            stdin()
                .lines()
                .next()
                .and_then(Result::ok)
                .unwrap_or_default(),
        )
    });
    ["y", "yes"].contains(&&*typed.await.unwrap_or_default().trim().to_lowercase())
}
