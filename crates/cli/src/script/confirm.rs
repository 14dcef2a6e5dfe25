//! Asks the user at the terminal whether to approve a card.

use std::io::{IsTerminal, stdin};
use std::thread;

use anyhow::{Result, bail};
use api::{DecideApproval, Session, Stop};
use tokio::sync::oneshot;

use super::card::approval_card;
use super::connection::Connection;

/// Has the user decide the oldest approval now, or stops the run if nobody can be asked.
///
/// An outside agent's request for permission ends with the agent's process, so a script that is
/// its host cannot leave the request waiting.
pub(super) async fn decide_live_approval(
    connection: &mut Connection,
    session: &Session,
) -> Result<()> {
    let Some(approval) = session.approvals.first() else {
        return Ok(());
    };
    let card = approval_card(approval);

    if !stdin().is_terminal() {
        connection
            .call_session(&session.session_id, Stop {})
            .await?;
        bail!(
            "The agent asked for this, and was stopped, since nobody could answer:\n{card}\n\
             Run it on a terminal, start `countersign` first so that the request can wait, \
             or use --permissions full."
        );
    }

    let decision = DecideApproval {
        approval_id: Some(approval.id.clone()),
        allow: ask_to_confirm(&card).await,
        ..DecideApproval::default()
    };
    connection
        .call_session(&session.session_id, decision)
        .await?;
    Ok(())
}

/// Shows the card, and says whether the user typed yes.
pub(super) async fn ask_to_confirm(card: &str) -> bool {
    eprint!("{card}\n\nApprove this? [y/N] ");

    // Nothing waits for this thread, so Ctrl+C still ends the program.
    let (sender, receiver) = oneshot::channel();
    thread::spawn(move || sender.send(stdin().lines().next()));

    match receiver.await {
        Ok(Some(Ok(line))) => matches!(line.trim().to_lowercase().as_str(), "y" | "yes"),
        _ => false,
    }
}
