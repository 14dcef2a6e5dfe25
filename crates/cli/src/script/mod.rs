//! `countersign run` and `countersign approve`, on top of the JSON API.

mod line;
mod print;

use std::io::{IsTerminal, Read, stdin};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use protocol::limits::{MESSAGE_BYTES, check_message};
use protocol::{Permissions, tame};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use self::line::Line;
use self::print::{Printer, card, items, text};
use crate::data_dir::DataDir;
use crate::flags::{ApproveFlags, Flags, RunFlags};

const FAILED: u8 = 1;
const WAITS: u8 = 3;
const UNFINISHED: u8 = 4;
const INTERRUPTED: u8 = 130;
const POLL_SECONDS: u64 = 10;

pub async fn run(flags: Flags, data_dir: DataDir, run: RunFlags) -> Result<ExitCode> {
    let message = message(run.text)?;
    let dir = run.dir.canonicalize().with_context(|| format!("{} cannot be opened", run.dir.display()))?;
    let model = run.script.model;
    let mut line = Line::new(Flags { dir: dir.clone(), model: model.clone(), ..flags }, data_dir);
    let models = models(&mut line).await?;
    let id = match run.session {
        Some(start) => {
            ensure!(
                model.model.is_none() || line.is_host(),
                "A session keeps its model. Leave --model out, or change it in the app."
            );
            find(&mut line, Some(&start)).await?
        }
        None => {
            // A running host has its own models, so the flags can only choose among them.
            let is_named =
                |id: &&str, name: &str| *id == name || id.split_once('/').is_some_and(|(_, rest)| rest == name);
            let chosen = model.model.filter(|_| !line.is_host()).map(|name| {
                let known = items(&models).map(|model| text(&model["id"])).find(|id| is_named(id, &name));
                known.with_context(|| {
                    format!("The running host has no model {name}. Connect it in the app, or use another --data-dir.")
                })
            });
            let (model, permissions) = (chosen.transpose()?, run.permissions.map(Permissions::name));
            let create =
                json!({"workspace": dir, "worktree": run.worktree, "permissions": permissions, "model": model});
            text(&line.call("session.create", create).await?["sessionId"]).to_owned()
        }
    };
    let session = line.call("session.get", json!({"sessionId": id})).await?;
    // A message could pass for a decision.
    ensure!(
        session["status"] != "waiting",
        "Something waits in that session. Decide it with `countersign approve {id:.8}`."
    );
    let prompt = json!({"sessionId": id, "text": message, "planModeEnabled": run.plan});
    follow(line, session, ("session.prompt", prompt), Printer::new(run.script.json), run.plan).await
}

/// The decision names the card that was shown, so it can never settle a newer one.
pub async fn approve(flags: Flags, data_dir: DataDir, approve: ApproveFlags) -> Result<ExitCode> {
    let ApproveFlags { session, notes, revise, deny, answer, yes, script } = approve;
    let mut line = Line::new(Flags { model: script.model, ..flags }, data_dir);
    let id = find(&mut line, session.as_deref()).await?;
    let session = line.call("session.get", json!({"sessionId": id})).await?;
    let shown = card(&session).with_context(|| format!("Nothing waits in session {id:.8}."))?;
    let (approval, question) = (&session["approvals"][0]["id"], &session["question"]["id"]);
    let (name, mut body) = if approval.is_string() {
        ensure!(
            notes.is_none() && revise.is_none() && answer.is_none(),
            "An approval waits. Allow it with no flag, or use --deny.\n{shown}"
        );
        ("approval.decide", json!({"approvalId": approval, "allow": !deny}))
    } else if question.is_string() {
        let answer = answer.with_context(|| format!("A question waits. Use --answer.\n{shown}"))?;
        ("question.answer", json!({"questionId": question, "text": answer}))
    } else {
        ensure!(answer.is_none(), "A plan waits. Approve it with no flag, or use --notes, --revise or --deny.");
        let kind = if deny { "abandon" } else { revise.as_ref().map_or("execute", |_| "revise") };
        ("plan.decide", json!({"planId": session["plan"]["id"], "kind": kind, "input": revise.or(notes)}))
    };
    if body["kind"] != "abandon" {
        models(&mut line).await?;
    }
    if (body["allow"] == true || body["kind"] == "execute") && !yes && stdin().is_terminal() {
        eprint!("{shown}\n\nApprove this? [y/N] ");
        let typed = stdin().lines().next().transpose()?.unwrap_or_default();
        if !["y", "yes"].contains(&&*typed.trim().to_lowercase()) {
            return Ok(WAITS.into());
        }
    }
    body["sessionId"] = id.into();
    let wants_plan = body["kind"] == "revise";
    follow(line, session, (name, body), Printer::new(script.json), wants_plan).await
}

/// A host of this process's own that had none would spend a decision on a run that cannot start.
async fn models(line: &mut Line) -> Result<Value> {
    let models = line.call("model.list", json!({})).await?["models"].take();
    let remedy = "No model is connected, so nothing was done. Set a provider's key, such as ANTHROPIC_API_KEY, or give --base-url and --model.";
    ensure!(models[0].is_object() || !line.is_host(), remedy);
    Ok(models)
}

fn message(text: Option<String>) -> Result<String> {
    let text = match text.filter(|text| text != "-") {
        Some(text) => text,
        None if stdin().is_terminal() => bail!("Give a message, as in: countersign run \"Fix the failing test\""),
        None => {
            let mut bytes = Vec::new();
            stdin().take(MESSAGE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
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
        start.map_or(session["status"] == "waiting", |start| text(&session["sessionId"]).starts_with(start))
    });
    let list = sessions
        .iter()
        .take(20)
        .map(|session| format!("\n{:.8}  {}", text(&session["sessionId"]), tame(text(&session["title"]))));
    match (&sessions[..], start) {
        ([session], _) => Ok(text(&session["sessionId"]).to_owned()),
        ([], None) => bail!("No session waits for you."),
        ([], Some(start)) => bail!("No session's id starts with {start}."),
        _ => bail!("Name one of these sessions:{}", list.collect::<String>()),
    }
}

/// Makes the call, and prints what follows until the session rests. `session` is how it was before.
async fn follow(
    mut line: Line,
    mut session: Value,
    (name, body): (&str, Value),
    mut printer: Printer,
    wants_plan: bool,
) -> Result<ExitCode> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut signalled = async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
    let (id, mut report) = (session["sessionId"].clone(), Value::Null);
    line.call(name, body).await?;
    let mut wait = 0;
    let code = loop {
        let since = json!({"sessionId": id, "after": session["sequence"], "waitSeconds": wait});
        session = tokio::select! {
            session = line.call("session.get", since) => session?,
            () = signalled() => {
                line.call("session.stop", json!({"sessionId": id})).await?;
                session["status"] = "idle".into();
                break INTERRUPTED;
            }
        };
        items(&session["transcript"]).for_each(|entry| printer.entry(entry));
        report = Some(session["report"].clone()).filter(Value::is_object).unwrap_or(report);
        match exit_code(&session, &report, wants_plan) {
            Some(code) => break code,
            None => wait = POLL_SECONDS,
        }
    };
    printer.result(&session, &report, code);
    if code != INTERRUPTED {
        tokio::select! { closed = line.close() => closed?, () = signalled() => {} }
    }
    printer.failure.map_or(Ok(code.into()), |failure| Err(failure).context("The output could not be written"))
}

/// `None` while it works.
fn exit_code(session: &Value, report: &Value, wants_plan: bool) -> Option<u8> {
    let has_only_plan = session["approvals"][0].is_null() && session["question"].is_null();
    let is_unfinished = items(&report["checks"]).any(|check| check["outcome"] != "passed")
        || items(&report["steps"]).any(|step| step["status"] != "completed" && step["status"] != "skipped");
    Some(match text(&session["status"]) {
        "running" => return None,
        "waiting" if wants_plan && has_only_plan => 0,
        "waiting" => WAITS,
        _ if session["outcome"].as_str().is_some_and(|outcome| outcome != "finished") => FAILED,
        _ if is_unfinished || wants_plan => UNFINISHED,
        _ => 0,
    })
}
