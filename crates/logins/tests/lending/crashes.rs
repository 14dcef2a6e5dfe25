//! A host that dies at any step loses no refresh, and never brings a used token back.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs, hint};

use countersign_logins::LoginFormat;

use crate::machine::{FORMATS, Machine, read, write};

/// These tell the process that is to be killed where it works, and on which format.
const ROOT: &str = "LENDING_TEST_ROOT";
const FORMAT: &str = "LENDING_TEST_FORMAT";

/// The three files of a loan, at one moment.
#[derive(Clone)]
struct Disk {
    real: Vec<u8>,
    record: (PathBuf, Vec<u8>),
    copy: Vec<u8>,
}

impl Disk {
    fn of(machine: &Machine) -> Self {
        let record = machine.root.join("records");
        let record = record.join(&machine.names_in("records")[0]);
        Self {
            real: fs::read(machine.real()).unwrap(),
            record: (record.clone(), fs::read(record).unwrap()),
            copy: fs::read(machine.copy(1)).unwrap(),
        }
    }

    /// Returns what a crash leaves before and after each step of the round from this to `after`.
    fn steps_to(&self, after: &Self) -> Vec<Self> {
        let mut steps = vec![self.clone(); 4];
        for step in &mut steps[1..] {
            step.real.clone_from(&after.real);
        }
        for step in &mut steps[2..] {
            step.record.clone_from(&after.record);
        }
        steps[3].copy.clone_from(&after.copy);
        steps
    }

    fn restore(&self, machine: &Machine) {
        fs::write(machine.real(), &self.real).unwrap();
        fs::write(&self.record.0, &self.record.1).unwrap();
        fs::write(machine.copy(1), &self.copy).unwrap();
    }
}

/// Returns the crashes of a round that finds these two files, each given by account and generation.
fn crashes(machine: &Machine, real: (&str, u64), copy: (&str, u64)) -> Vec<Disk> {
    write(&machine.real(), &machine.users_file("ada", 0));
    let host = machine.host();
    let loan = machine.lend(&host, 1);
    let mut before = Disk::of(machine);
    before.real = machine.users_file(real.0, real.1).to_string().into();
    before.copy = machine.agents_file(copy.0, copy.1).to_string().into();

    // While the real file is damaged nothing is done, so both changes meet in one round.
    fs::write(machine.real(), "").unwrap();
    loan.sync().unwrap();
    write(&machine.copy(1), &machine.agents_file(copy.0, copy.1));
    write(&machine.real(), &machine.users_file(real.0, real.1));
    loan.sync().unwrap();
    before.steps_to(&Disk::of(machine))
}

#[test]
fn after_a_crash_at_any_step_the_right_login_is_in_the_real_file() {
    for machine in FORMATS.map(Machine::new) {
        for (real, copy, expected) in [
            (("ada", 0), ("ada", 1), ("ada", 1)),
            (("ada", 1), ("ada", 0), ("ada", 1)),
            (("ada", 7), ("ada", 1), ("ada", 7)),
            (("bob", 0), ("ada", 1), ("bob", 0)),
        ] {
            let expected = machine.users_file(expected.0, expected.1);
            for (step, disk) in crashes(&machine, real, copy).iter().enumerate() {
                disk.restore(&machine);
                machine.host().recover();
                assert_eq!(read(&machine.real()), expected, "{real:?} {copy:?} {step}");
                assert!(machine.is_tidy());

                // A host that lends at once, and does not recover first, ends up the same.
                disk.restore(&machine);
                drop(machine.lend(&machine.host(), 1));
                assert_eq!(read(&machine.real()), expected, "{real:?} {copy:?} {step}");
            }
        }
    }
}

#[test]
fn recovery_gives_up_the_dead_hosts_lock_and_nobody_elses() {
    for is_taken_over in [false, true] {
        let machine = Machine::new(LoginFormat::ClaudeCode);
        let lock = machine.real().with_file_name(".oauth_refresh.lock");
        let host = machine.host();
        let loan = machine.lend(&host, 1);
        loan.gate().admit().unwrap();
        let disk = Disk::of(&machine);
        let touched_at = lock.metadata().unwrap().modified().unwrap();
        drop(host);

        disk.restore(&machine);
        fs::create_dir(&lock).unwrap();
        if !is_taken_over {
            File::open(&lock).unwrap().set_modified(touched_at).unwrap();
        }
        machine.host().recover();
        assert_eq!(lock.exists(), is_taken_over);
    }
}

#[test]
fn a_logout_after_the_crash_stands() {
    for machine in FORMATS.map(Machine::new) {
        crashes(&machine, ("ada", 0), ("ada", 1))[0].restore(&machine);
        fs::remove_file(machine.real()).unwrap();

        machine.host().recover();
        assert!(!machine.real().exists() && !machine.copy(1).exists());
    }
}

#[test]
fn a_copy_without_a_sound_record_is_not_believed() {
    for machine in FORMATS.map(Machine::new) {
        let mut disk = crashes(&machine, ("ada", 0), ("ada", 1)).remove(0);
        disk.record.1.truncate(20);
        disk.restore(&machine);

        let host = machine.host();
        host.recover();
        let _loan = machine.lend(&host, 1);
        assert_eq!(machine.generation(&machine.real()), Some(0));
        assert_eq!(machine.generation(&machine.copy(1)), Some(0));
    }
}

/// Refreshes in two sessions by turns until it is killed, and prints each generation.
fn refresh_for_ever(machine: &Machine) {
    let host = machine.host();
    let loans = [0, 1].map(|session| machine.lend(&host, session));
    let first = machine.generation(&machine.real()).unwrap() + 1;
    for generation in first.. {
        let session = (generation % 2) as usize;
        loans[session].sync().unwrap();
        write(
            &machine.copy(session),
            &machine.agents_file("ada", generation),
        );
        println!("wrote {generation}");
        loans[session].sync().unwrap();
    }
}

#[test]
fn a_host_that_is_killed_at_random_loses_no_refresh() {
    if let (Some(root), Ok(format)) = (env::var_os(ROOT), env::var(FORMAT)) {
        let format = FORMATS[format.parse::<usize>().unwrap()];
        return refresh_for_ever(&Machine::at(format, root.into()));
    }

    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..60 {
        let machine = Machine::new(FORMATS[round % 3]);
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["killed_at_random", "--nocapture"])
            .env(ROOT, &machine.root)
            .env(FORMAT, (round % 3).to_string())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("wrote 2")));
        for _ in 0..random.u32(..400_000) {
            hint::spin_loop();
        }
        child.kill().unwrap();
        child.wait().unwrap();

        let copies = [0, 1].map(|session| machine.generation(&machine.copy(session)));
        let latest = copies.into_iter().max().flatten().unwrap();
        assert!(machine.generation(&machine.real()).is_some());
        // Claude Code's lock outlives its holder, and a save would wait 2 s for it.
        let _ = fs::remove_dir(machine.real().with_file_name(".storage-write.lock"));

        machine.host().recover();
        assert_eq!(read(&machine.real()), machine.users_file("ada", latest));
        assert!(machine.is_tidy(), "{:?}", machine.names_in(""));
    }
}
