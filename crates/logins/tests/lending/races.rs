//! Several sessions, hosts and the user's own program, all at the same login.

use std::fs;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Barrier, Mutex};
use std::thread;

use countersign_logins::{LoginFormat, Logins, RefreshRefused};

use crate::machine::{FORMATS, Machine, SERVER, eventually, read, write, write_bytes};

#[test]
fn of_sessions_that_start_together_only_one_sends_the_token() {
    for machine in FORMATS.map(Machine::new) {
        // Each has a host of its own, so nothing but the files holds them together.
        let hosts = [0, 1, 2, 3, 4, 5].map(|it| Logins::new(machine.root.join(format!("{it}"))));
        let all_have_read = Barrier::new(hosts.len());
        let sent = Mutex::new(Vec::new());

        thread::scope(|scope| {
            for (session, host) in hosts.iter().enumerate() {
                let (machine, all_have_read, sent) = (&machine, &all_have_read, &sent);
                scope.spawn(move || {
                    let loan = machine.lend(host, session);
                    let token = machine.generation(&machine.copy(session));
                    all_have_read.wait();

                    match loan.gate().admit() {
                        Ok(()) => {
                            sent.lock().unwrap().push(token);
                            write(&machine.copy(session), &machine.agents_file("ada", 1));
                        }
                        Err(RefreshRefused::Outdated) => {}
                        Err(other) => panic!("{other}"),
                    }
                    assert_eq!(machine.generation(&machine.copy(session)), Some(1));
                });
            }
        });
        assert_eq!(*sent.lock().unwrap(), [Some(0)]);
        assert_eq!(read(&machine.real()), machine.users_file("ada", 1));
    }
}

#[test]
fn a_session_that_read_its_token_before_the_users_refresh_is_refused() {
    for machine in FORMATS.map(Machine::new) {
        let host = machine.host();
        let gate = machine.lend(&host, 1).gate();
        let _loan = machine.lend(&host, 1);
        assert!(gate.guards(SERVER) && !gate.guards("model.example.test"));

        write(&machine.real(), &machine.users_file("ada", 1));
        assert!(matches!(gate.admit(), Err(RefreshRefused::Outdated)));
        assert_eq!(machine.generation(&machine.copy(1)), Some(1));
    }
}

#[test]
fn an_agent_can_try_again_in_its_turn_and_the_turn_ends_with_its_loan() {
    let machine = Machine::new(LoginFormat::Codex);
    let host = machine.host();
    let [first, second] = [1, 2].map(|session| machine.lend(&host, session));
    first.gate().admit().unwrap();
    first.gate().admit().unwrap();

    drop(first);
    second.gate().admit().unwrap();
    assert!(!machine.copy(1).exists());
}

#[test]
fn an_agent_that_is_being_ended_finishes_its_refresh_and_begins_no_other() {
    let machine = Machine::new(LoginFormat::ClaudeCode);
    let host = machine.host();
    let loan = machine.lend(&host, 1);
    loan.gate().admit().unwrap();
    assert!(loan.gate().close());

    write(&machine.copy(1), &machine.agents_file("ada", 1));
    eventually(|| !loan.gate().close());
    assert_eq!(machine.generation(&machine.real()), Some(1));
    assert!(matches!(loan.gate().admit(), Err(RefreshRefused::Closed)));

    // Its successor has a gate of its own.
    machine.lend(&host, 1).gate().admit().unwrap();
}

#[test]
fn a_session_and_the_users_claude_code_wait_for_each_other() {
    let machine = Machine::new(LoginFormat::ClaudeCode);
    let lock = machine.real().with_file_name(".oauth_refresh.lock");
    let host = machine.host();
    let loan = machine.lend(&host, 1);

    loan.gate().admit().unwrap();
    assert!(fs::create_dir(&lock).is_err());
    write(&machine.copy(1), &machine.agents_file("ada", 1));
    loan.sync().unwrap();
    fs::create_dir(&lock).unwrap();
    assert_eq!(machine.generation(&machine.real()), Some(1));

    thread::scope(|scope| {
        let waiting = scope.spawn(|| loan.gate().admit());
        write(&machine.real(), &machine.users_file("ada", 2));
        fs::remove_dir(&lock).unwrap();
        let answer = waiting.join().unwrap();
        assert!(matches!(answer, Err(RefreshRefused::Outdated)));
    });
    drop(host);
    assert!(machine.is_tidy());
}

#[test]
fn the_users_change_beats_a_refresh_that_crosses_it() {
    for machine in FORMATS.map(Machine::new) {
        for users in [machine.users_file("bob", 5), serde_json::json!({})] {
            write(&machine.real(), &machine.users_file("ada", 0));
            let host = machine.host();
            let loan = machine.lend(&host, 1);

            // While the real file is damaged nothing is saved, so both changes meet in one round.
            write_bytes(&machine.real(), b"");
            write(&machine.copy(1), &machine.agents_file("ada", 1));
            write(&machine.real(), &users);
            loan.sync().unwrap();

            assert_eq!(read(&machine.real()), users);
            assert_eq!(
                read(&machine.copy(1))[machine.entry()],
                users[machine.entry()]
            );
        }
    }
}

#[test]
fn saves_lose_nothing_that_claude_code_writes_under_its_lock() {
    let machine = Machine::new(LoginFormat::ClaudeCode);
    let lock = machine.real().with_file_name(".storage-write.lock");
    let host = machine.host();
    let loan = machine.lend(&host, 1);
    let written = AtomicU64::new(0);

    thread::scope(|scope| {
        let agent = scope.spawn(|| {
            for generation in 1..=30 {
                write(&machine.copy(1), &machine.agents_file("ada", generation));
                loan.sync().unwrap();
            }
        });
        while !agent.is_finished() {
            let seen = machine.generation(&machine.real());
            assert!(seen.is_some(), "the file was not whole");

            eventually(|| fs::create_dir(&lock).is_ok());
            let mut file = read(&machine.real());
            file["count"] = (file["count"].as_u64().unwrap_or(0) + 1).into();
            write(&machine.real(), &file);
            fs::remove_dir(&lock).unwrap();
            written.fetch_add(1, Ordering::Relaxed);
            eventually(|| agent.is_finished() || machine.generation(&machine.real()) != seen);
        }
    });
    assert_eq!(machine.generation(&machine.real()), Some(30));
    assert_eq!(
        read(&machine.real())["count"].as_u64().unwrap_or(0),
        written.into_inner()
    );
}
