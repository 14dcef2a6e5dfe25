//! `countersign run` and `countersign approve`, on top of the JSON API.

mod answers;
mod attend;
mod choice;
mod line;
mod print;

use std::io::{IsTerminal, Read, stdin};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use protocol::limits::{MESSAGE_BYTES, check_message};
use protocol::{Permissions, sanitize};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use self::answers::{Report, Session, Status, Verbatim};
use self::attend::{attend, is_confirmed};
use self::choice::{choose, models};
use self::line::Line;
use self::print::{Printer, card};
use crate::data_dir::DataDir;
use crate::flags::{ApproveFlags, Flags, RunFlags};

const FAILED: u8 = 1;
const WAITS: u8 = 3;
const UNFINISHED: u8 = 4;
const INTERRUPTED: u8 = 130;
const POLL_SECONDS: u64 = 10;

pub async fn run(flags: Flags, data_dir: DataDir, run: RunFlags) -> Result<ExitCode> {
    let message = message(run.text)?;
    let dir = run
        .dir
        .canonicalize()
        .with_context(|| format!("{} cannot be opened", run.dir.display()))?;
    let model = run.script.model;
    let mut line = Line::new(
        Flags {
            dir: dir.clone(),
            model: model.clone(),
            ..flags
        },
        data_dir,
    );
    let id = match run.session {
        Some(start) => {
            let id = find(&mut line, Some(&start)).await?;
            ensure!(
                (model.model.is_none() && model.agent.is_none()) || line.is_host(),
                "A session keeps its model and its agent. Leave --model and --agent out, or change the model in the app."
            );
            id
        }
        None => {
            let (agent, model) = choose(&mut line, model).await?;
            let permissions = run.permissions.map(Permissions::name);
            let create = json!({"workspace": dir, "worktree": run.worktree, "permissions": permissions, "model": model, "agent": agent});
            line.create_session(create).await?
        }
    };
    let session = line.session(json!({"sessionId": id})).await?;
    if session.typed.agent.is_none() {
        models(&mut line).await?;
    }
    // A message could pass for a decision.
    ensure!(
        session.typed.status != Status::Waiting,
        "Something waits in that session. Decide it with `countersign approve {id:.8}`."
    );
    let prompt = json!({"sessionId": id, "text": message, "planModeEnabled": run.plan});
    follow(
        line,
        session,
        ("session.prompt", prompt),
        Printer::new(run.script.json),
        run.plan,
    )
    .await
}

/// The decision names the card that was shown, so it can never settle a newer one.
pub async fn approve(flags: Flags, data_dir: DataDir, approve: ApproveFlags) -> Result<ExitCode> {
    let ApproveFlags {
        session,
        notes,
        revise,
        deny,
        answer,
        yes,
        script,
    } = approve;
    let mut line = Line::new(
        Flags {
            model: script.model,
            ..flags
        },
        data_dir,
    );
    let id = find(&mut line, session.as_deref()).await?;
    let session = line.session(json!({"sessionId": id})).await?;
    let shown =
        card(&session.typed).with_context(|| format!("Nothing waits in session {id:.8}."))?;
    let Session {
        approvals,
        question,
        plan,
        ..
    } = &session.typed;
    let (name, mut body) = if let Some(approval) = approvals.first() {
        ensure!(
            notes.is_none() && revise.is_none() && answer.is_none(),
            "An approval waits. Allow it with no flag, or use --deny.\n{shown}"
        );
        (
            "approval.decide",
            json!({"approvalId": approval.id, "allow": !deny}),
        )
    } else if let Some(question) = question {
        let answer = answer.with_context(|| format!("A question waits. Use --answer.\n{shown}"))?;
        (
            "question.answer",
            json!({"questionId": question.id, "text": answer}),
        )
    } else {
        ensure!(
            answer.is_none(),
            "A plan waits. Approve it with no flag, or use --notes, --revise or --deny."
        );
        let kind = if deny {
            "abandon"
        } else {
            revise.as_ref().map_or("execute", |_| "revise")
        };
        let plan_id = plan.as_ref().map(|plan| &plan.id);
        (
            "plan.decide",
            json!({"planId": plan_id, "kind": kind, "input": revise.or(notes)}),
        )
    };
    if body["kind"] != "abandon" && session.typed.agent.is_none() {
        models(&mut line).await?;
    }
    if (body["allow"] == true || body["kind"] == "execute")
        && !yes
        && stdin().is_terminal()
        && !is_confirmed(&shown).await
    {
        return Ok(WAITS.into());
    }
    body["sessionId"] = id.into();
    let wants_plan = body["kind"] == "revise";
    follow(
        line,
        session,
        (name, body),
        Printer::new(script.json),
        wants_plan,
    )
    .await
}

fn message(text: Option<String>) -> Result<String> {
    let text = match text.filter(|text| text != "-") {
        Some(text) => text,
        None if stdin().is_terminal() => {
            bail!("Give a message, as in: countersign run \"Fix the failing test\"")
        }
        None => {
            let mut bytes = Vec::new();
            stdin()
                .take(MESSAGE_BYTES as u64 + 1)
                .read_to_end(&mut bytes)?;
            ensure!(
                bytes.len() <= MESSAGE_BYTES,
                "Standard input is over 1 MB. Save it as a file in the workspace and name that file."
            );
            String::from_utf8(bytes)
                .context("Standard input is not UTF-8 text")?
                .trim_start_matches('\u{feff}')
                .to_owned()
        }
    };
    Ok(check_message(&text).map(|()| text)?)
}

/// The session whose id starts so, or with no start the one that waits.
async fn find(line: &mut Line, start: Option<&str>) -> Result<String> {
    let mut sessions = line.sessions().await?;
    sessions.retain(|session| {
        start.map_or(session.status == Status::Waiting, |start| {
            session.session_id.starts_with(start)
        })
    });
    let list = sessions
        .iter()
        .take(20)
        .map(|session| format!("\n{:.8}  {}", session.session_id, sanitize(&session.title)));
    match (&sessions[..], start) {
        ([session], _) => Ok(session.session_id.clone()),
        ([], None) => bail!("No session waits for you."),
        ([], Some(start)) => bail!("No session's id starts with {start}."),
        _ => bail!("Name one of these sessions:{}", list.collect::<String>()),
    }
}

/// Makes the call, and prints what follows until the session rests. `session` is how it was before.
async fn follow(
    mut line: Line,
    mut session: Verbatim<Session>,
    (name, body): (&str, Value),
    mut printer: Printer,
    wants_plan: bool,
) -> Result<ExitCode> {
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    let mut signalled =
        async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
    let id = session.typed.session_id.clone();
    let mut report: Option<Verbatim<Report>> = None;
    line.call(name, body).await?;
    let mut wait = 0;
    let code = loop {
        let since = json!({"sessionId": id, "after": session.typed.sequence, "waitSeconds": wait});
        let next = async {
            attend(&mut line, &session.typed).await?;
            line.session(since).await
        };
        session = tokio::select! {
            session = next => session?,
            () = signalled() => {
                line.call("session.stop", json!({"sessionId": id})).await?;
                session.typed.status = Status::Idle;
                session.json["status"] = "idle".into();
                break INTERRUPTED;
            }
        };
        session
            .typed
            .transcript
            .iter()
            .for_each(|entry| printer.entry(entry));
        report = session.typed.report.take().or(report);
        let goes_on = session.typed.is_agent_working()
            && (line.is_host() || session.typed.has_only_past_changes());
        match exit_code(
            &session.typed,
            report.as_ref().map(|report| &report.typed),
            wants_plan,
        )
        .filter(|_| !goes_on)
        {
            Some(code) => break code,
            None => wait = POLL_SECONDS,
        }
    };
    printer.result(&session, report.as_ref(), code);
    if code != INTERRUPTED {
        tokio::select! { closed = line.close() => closed?, () = signalled() => {} }
    }
    printer.failure.map_or(Ok(code.into()), |failure| {
        Err(failure).context("The output could not be written")
    })
}

/// `None` while it works.
fn exit_code(session: &Session, report: Option<&Report>, wants_plan: bool) -> Option<u8> {
    let has_only_plan = session.approvals.is_empty() && session.question.is_none();
    Some(match session.status {
        Status::Running => return None,
        Status::Waiting if wants_plan && has_only_plan => 0,
        Status::Waiting => WAITS,
        _ if session
            .outcome
            .as_deref()
            .is_some_and(|outcome| outcome != "finished") =>
        {
            FAILED
        }
        _ if wants_plan || report.is_some_and(|report| !report.complete) => UNFINISHED,
        _ => 0,
    })
}
