//! What reaches the user's file, and what never does.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;

use countersign_logins::LoginFormat;
use serde_json::{Value, json};

use crate::machine::{
    FAR_AHEAD, FORMATS, Machine, eventually, read, web_token, write, write_bytes,
};

/// Lets an agent do something to its copy, and checks that the user's file is as it was.
#[track_caller]
fn assert_is_not_saved(machine: &Machine, act: impl Fn(&Path)) {
    let before = fs::read(machine.real()).unwrap();
    let host = machine.host();
    let loan = machine.lend(&host, 1);

    act(&machine.copy(1));
    loan.sync().unwrap();
    drop(loan);
    host.close();
    assert_eq!(
        read(&machine.real()),
        serde_json::from_slice::<Value>(&before).unwrap()
    );
    assert_eq!(fs::read(machine.real()).unwrap(), before);
    assert!(machine.is_tidy(), "{:?}", machine.names_in(""));
}

/// Refreshes the login in a session that then ends.
fn refresh(machine: &Machine, file: &Value) {
    let host = machine.host();
    let _loan = machine.lend(&host, 1);
    write(&machine.copy(1), file);
}

#[test]
fn a_copy_holds_only_the_login_and_only_the_user_can_read_it() {
    for machine in FORMATS.map(Machine::new) {
        let host = machine.host();
        let _loan = machine.lend(&host, 1);

        assert_eq!(read(&machine.copy(1)), machine.agents_file("ada", 0));
        let mode = machine.copy(1).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);

        let record = machine.root.join("records");
        let record = record.join(&machine.names_in("records")[0]);
        assert!(!fs::read_to_string(record).unwrap().contains("-token-"));
    }
}

#[test]
fn a_login_that_is_not_refreshed_is_not_written() {
    for machine in FORMATS.map(Machine::new) {
        assert_is_not_saved(&machine, |_| {});
    }
}

#[test]
fn a_refresh_is_saved_unasked_and_its_tokens_are_secrets() {
    for machine in FORMATS.map(Machine::new) {
        let host = machine.host();
        let _loan = machine.lend(&host, 1);
        write(&machine.copy(1), &machine.agents_file("ada", 1));

        eventually(|| read(&machine.real()) == machine.users_file("ada", 1));
        let secrets = host.secrets();
        for token in ["refresh-token-ada-0", "refresh-token-ada-1"] {
            assert!(secrets.contains(&token.to_owned()), "{secrets:?}");
        }
        assert!(!secrets.iter().any(|secret| secret.starts_with("2026")));
    }
}

#[test]
fn only_the_token_fields_are_saved() {
    for machine in FORMATS.map(Machine::new) {
        let mut file = machine.agents_file("ada", 1);
        file[machine.entry()]["subscriptionType"] = "planted".into();
        file[machine.entry()]["enterpriseUrl"] = "planted.example.test".into();
        file["OPENAI_API_KEY"] = "planted".into();
        file["groq"] = json!({"type": "api", "key": "planted"});
        file["mcpOAuth"] = json!({"accessToken": "planted"});
        file["https://planted.example.test"] = json!({"type": "wellknown", "key": "A"});

        refresh(&machine, &file);
        assert_eq!(read(&machine.real()), machine.users_file("ada", 1));
    }
}

#[test]
fn a_value_that_the_agent_could_not_read_again_is_passed_over() {
    let codex = Machine::new(LoginFormat::Codex);
    for (generation, date) in (1..).zip(["soon", "2026-02-30T12:00:00Z", "2026-01-31T25:00:00Z"]) {
        let mut file = codex.agents_file("ada", generation);
        file["last_refresh"] = date.into();
        refresh(&codex, &file);

        assert_eq!(codex.generation(&codex.real()), Some(generation));
        assert_eq!(
            read(&codex.real())["last_refresh"],
            "2026-01-31T12:00:00.0Z"
        );
    }

    let claude = Machine::new(LoginFormat::ClaudeCode);
    let mut file = claude.agents_file("ada", 1);
    file["claudeAiOauth"]["scopes"] = json!([]);
    refresh(&claude, &file);
    assert_eq!(read(&claude.real()), claude.users_file("ada", 1));
}

#[test]
fn garbage_half_a_file_and_a_logout_are_not_saved() {
    for machine in FORMATS.map(Machine::new) {
        let whole = machine.agents_file("ada", 1).to_string();
        let huge = format!("{whole}{}", " ".repeat(2 * 1024 * 1024));
        let deep = "[".repeat(100_000);
        let half = &whole[..whole.len() / 2];
        for text in ["", "\0\u{ff}", "null", "[]", "{}", half, &huge, &deep] {
            assert_is_not_saved(&machine, |copy| write_bytes(copy, text.as_bytes()));
        }
        assert_is_not_saved(&machine, |copy| fs::remove_file(copy).unwrap());
    }
}

#[test]
fn a_token_that_is_empty_or_no_token_is_not_saved() {
    for machine in FORMATS.map(Machine::new) {
        let long = json!("a".repeat(20_000));
        for token in [json!(""), json!(null), json!(7), json!("a b\n"), long] {
            let mut file = machine.agents_file("ada", 1);
            file[machine.entry()][machine.refresh_field()] = token;
            assert_is_not_saved(&machine, |copy| write(copy, &file));
        }
    }
}

#[test]
fn only_a_regular_file_is_read() {
    for machine in FORMATS.map(Machine::new) {
        let elsewhere = machine.root.join("elsewhere.json");
        write(&elsewhere, &machine.agents_file("ada", 1));
        let put_in_place = |copy: &Path, make: &dyn Fn(&Path)| {
            let draft = copy.with_file_name("made");
            make(&draft);
            fs::rename(draft, copy).unwrap();
        };

        let link = |path: &Path| symlink(&elsewhere, path).unwrap();
        let pipe =
            |path: &Path| assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
        let socket = |path: &Path| drop(UnixListener::bind(path).unwrap());
        for make in [&link as &dyn Fn(&Path), &pipe, &socket] {
            assert_is_not_saved(&machine, |copy| put_in_place(copy, make));
        }
        assert_is_not_saved(&machine, |copy| {
            // The host may put the file back between the two steps.
            eventually(|| fs::remove_file(copy).is_ok() && fs::create_dir(copy).is_ok());
        });
        assert_eq!(read(&elsewhere), machine.agents_file("ada", 1));
    }
}

#[test]
fn a_link_in_place_of_the_copy_or_its_draft_is_not_written_through() {
    let machine = Machine::new(LoginFormat::Codex);
    let victim = machine.root.join("victim");
    fs::write(&victim, "mine").unwrap();
    let login = machine.login(1);
    symlink(&victim, &login.private).unwrap();
    symlink(
        &victim,
        login.private.with_extension("json.countersign-draft"),
    )
    .unwrap();

    let host = machine.host();
    let _loan = host.lend(login).unwrap();
    assert_eq!(machine.generation(&machine.copy(1)), Some(0));
    assert_eq!(fs::read_to_string(victim).unwrap(), "mine");
}

#[test]
fn another_accounts_tokens_are_not_saved() {
    for machine in [LoginFormat::Codex, LoginFormat::Opencode].map(Machine::new) {
        assert_is_not_saved(&machine, |copy| write(copy, &machine.agents_file("eve", 1)));
    }

    let codex = Machine::new(LoginFormat::Codex);
    for field in ["id_token", "access_token"] {
        for token in [web_token("eve", "1"), "opaque".to_owned()] {
            let mut file = codex.agents_file("ada", 1);
            file["tokens"][field] = token.into();
            assert_is_not_saved(&codex, |copy| write(copy, &file));
        }
    }
}

#[test]
fn opaque_tokens_are_saved_only_if_the_agent_can_have_refreshed_them() {
    for (format, expiry) in [
        (LoginFormat::ClaudeCode, "expiresAt"),
        (LoginFormat::Opencode, "expires"),
    ] {
        let machine = Machine::new(format);
        let not_due = |mut file: Value| {
            file[machine.entry()][expiry] = FAR_AHEAD.into();
            file
        };
        write(&machine.real(), &not_due(machine.users_file("ada", 0)));
        assert_is_not_saved(&machine, |copy| write(copy, &machine.agents_file("ada", 7)));

        let host = machine.host();
        let loan = machine.lend(&host, 1);
        loan.gate().admit().unwrap();
        write(&machine.copy(1), &not_due(machine.agents_file("ada", 1)));
        loan.sync().unwrap();
        assert_eq!(machine.generation(&machine.real()), Some(1));

        // That visit to the server does not vouch for what a test writes later.
        write(&machine.copy(1), &machine.agents_file("ada", 8));
        loan.sync().unwrap();
        assert_eq!(machine.generation(&machine.real()), Some(1));
    }
}

#[test]
fn tokens_that_were_used_up_are_not_saved_again() {
    for machine in FORMATS.map(Machine::new) {
        let host = machine.host();
        let loan = machine.lend(&host, 1);
        let mut mixed = machine.agents_file("ada", 2);
        mixed[machine.entry()][machine.refresh_field()] = "refresh-token-ada-0".into();

        for file in [
            machine.agents_file("ada", 1),
            machine.agents_file("ada", 0),
            mixed,
        ] {
            write(&machine.copy(1), &file);
            loan.sync().unwrap();
            assert_eq!(read(&machine.real()), machine.users_file("ada", 1));
            assert_eq!(machine.generation(&machine.copy(1)), Some(1));
        }
    }
}

#[test]
fn a_server_that_does_not_rotate_still_has_its_access_token_saved() {
    for machine in FORMATS.map(Machine::new) {
        let keep_token = |mut file: Value| {
            file[machine.entry()][machine.refresh_field()] = "refresh-token-ada-0".into();
            file
        };
        refresh(&machine, &keep_token(machine.agents_file("ada", 1)));
        assert_eq!(
            read(&machine.real()),
            keep_token(machine.users_file("ada", 1))
        );
    }
}

#[test]
fn the_users_file_keeps_its_mode_its_layout_and_the_links_to_it() {
    let machine = Machine::new(LoginFormat::Codex);
    let pretty = |generation| format!("{:#}", machine.users_file("ada", generation));
    let target = machine.root.join("dotfiles.json");
    fs::write(&target, pretty(0)).unwrap();
    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    fs::remove_file(machine.real()).unwrap();
    symlink(&target, machine.real()).unwrap();

    refresh(&machine, &machine.agents_file("ada", 1));
    assert!(machine.real().is_symlink());
    assert_eq!(fs::read_to_string(&target).unwrap(), pretty(1));
    assert_eq!(
        target.metadata().unwrap().permissions().mode() & 0o777,
        0o640
    );

    let other_name = machine.root.join("other-name.json");
    fs::hard_link(&target, &other_name).unwrap();
    for longer_then_shorter in [1000, 2] {
        refresh(&machine, &machine.agents_file("ada", longer_then_shorter));
        let text = fs::read_to_string(&other_name).unwrap();
        assert_eq!(text, pretty(longer_then_shorter));
    }
}

#[test]
fn a_lock_that_is_never_given_up_does_not_lose_a_refresh() {
    let machine = Machine::new(LoginFormat::Codex);
    let lock = File::create(machine.real().with_file_name("auth.lock")).unwrap();
    lock.lock().unwrap();

    refresh(&machine, &machine.agents_file("ada", 1));
    assert_eq!(read(&machine.real()), machine.users_file("ada", 1));
}

#[test]
fn a_refresh_waits_out_a_real_file_that_is_damaged() {
    for machine in FORMATS.map(Machine::new) {
        let host = machine.host();
        let loan = machine.lend(&host, 1);
        write_bytes(&machine.real(), b"{\"half");
        write(&machine.copy(1), &machine.agents_file("ada", 1));
        drop(loan);
        drop(host);
        assert_eq!(fs::read(machine.real()).unwrap(), b"{\"half");

        write(&machine.real(), &machine.users_file("ada", 0));
        machine.host().recover();
        assert_eq!(read(&machine.real()), machine.users_file("ada", 1));
        assert!(machine.is_tidy());
    }
}

#[test]
fn a_process_that_is_slow_to_end_has_its_refresh_saved_and_then_its_copy_goes() {
    let machine = Machine::new(LoginFormat::Codex);
    let host = machine.host();
    drop(machine.lend(&host, 1));
    write(&machine.copy(1), &machine.agents_file("ada", 1));

    eventually(|| machine.is_tidy());
    assert_eq!(read(&machine.real()), machine.users_file("ada", 1));
}

#[test]
fn a_restarted_agent_keeps_its_copy_when_the_old_loan_runs_out() {
    let machine = Machine::new(LoginFormat::Codex);
    let host = machine.host();
    drop(machine.lend(&host, 1));
    let _again = machine.lend(&host, 1);
    host.recover();

    drop(machine.lend(&host, 2));
    eventually(|| !machine.copy(2).exists());
    write(&machine.copy(1), &machine.agents_file("ada", 1));
    eventually(|| machine.generation(&machine.real()) == Some(1));
}
