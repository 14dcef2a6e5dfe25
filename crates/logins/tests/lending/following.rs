//! Copies follow the real login, whoever changes it.

use std::fs;

use countersign_logins::LoginFormat;
use serde_json::json;

use crate::machine::{FORMATS, Machine, eventually, read, write, write_bytes};

#[test]
fn a_refresh_reaches_the_other_sessions() {
    for machine in FORMATS.map(Machine::new) {
        let host = machine.host();
        let _loans = [1, 2].map(|session| machine.lend(&host, session));

        for (generation, from, to) in [(1, 1, 2), (2, 2, 1)] {
            let file = machine.agents_file("ada", generation);
            write(&machine.copy(from), &file);
            eventually(|| read(&machine.copy(to)) == file);
        }
    }
}

#[test]
fn a_copy_follows_the_users_refresh_logout_and_new_login() {
    for machine in FORMATS.map(Machine::new) {
        let host = machine.host();
        let _loan = machine.lend(&host, 1);

        write(&machine.real(), &machine.users_file("ada", 1));
        eventually(|| read(&machine.copy(1)) == machine.agents_file("ada", 1));
        fs::remove_file(machine.real()).unwrap();
        eventually(|| !machine.copy(1).exists());
        write(&machine.real(), &machine.users_file("bob", 0));
        eventually(|| read(&machine.copy(1)) == machine.agents_file("bob", 0));

        write(&machine.copy(1), &machine.agents_file("bob", 1));
        eventually(|| read(&machine.real()) == machine.users_file("bob", 1));
    }
}

#[test]
fn a_login_that_is_made_in_the_sandbox_is_not_kept() {
    for machine in FORMATS.map(Machine::new) {
        fs::remove_dir_all(machine.root.join("home")).unwrap();
        let host = machine.host();
        let loan = machine.lend(&host, 1);
        assert!(!machine.copy(1).exists());

        write(&machine.copy(1), &machine.agents_file("eve", 1));
        loan.sync().unwrap();
        assert!(!machine.copy(1).exists() && !machine.root.join("home").exists());
    }
}

#[test]
fn a_damaged_copy_is_left_to_be_finished_and_is_else_restored() {
    let machine = Machine::new(LoginFormat::Opencode);
    let host = machine.host();
    let _loan = machine.lend(&host, 1);

    write_bytes(&machine.copy(1), b"{\"open");
    eventually(|| read(&machine.copy(1)) == machine.agents_file("ada", 0));
}

#[test]
fn what_else_an_agent_notes_in_its_copy_stays_there() {
    let machine = Machine::new(LoginFormat::ClaudeCode);
    let host = machine.host();
    let loan = machine.lend(&host, 1);
    let mut file = machine.agents_file("ada", 1);
    file["claudeAiOauth"]["rateLimitTier"] = "higher".into();

    write(&machine.copy(1), &file);
    loan.sync().unwrap();
    assert_eq!(read(&machine.copy(1)), file);
}

#[test]
fn each_of_opencodes_providers_is_kept_in_step_by_itself() {
    let machine = Machine::new(LoginFormat::Opencode);
    let with_second = |mut file: serde_json::Value, token: &str| {
        file["xai"] = json!({"type": "oauth", "refresh": token, "access": token, "expires": 1});
        file
    };
    write(
        &machine.real(),
        &with_second(machine.users_file("ada", 0), "old"),
    );
    let host = machine.host();
    let loan = machine.lend(&host, 1);

    // While the real file is damaged nothing is passed on, so both changes meet in one round.
    write_bytes(&machine.real(), b"");
    write(
        &machine.copy(1),
        &with_second(machine.agents_file("ada", 1), "old"),
    );
    write(
        &machine.real(),
        &with_second(machine.users_file("ada", 0), "new"),
    );
    loan.sync().unwrap();

    assert_eq!(
        read(&machine.real()),
        with_second(machine.users_file("ada", 1), "new")
    );
    assert_eq!(
        read(&machine.copy(1)),
        with_second(machine.agents_file("ada", 1), "new")
    );
}
