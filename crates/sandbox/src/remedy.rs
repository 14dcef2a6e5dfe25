//! The commands that would give this machine a bubblewrap that works. They follow each system's
//! documentation, and have not been tested.

use std::fs;
use std::path::Path;

/// Ubuntu's AppArmor profile lets only this bubblewrap make a user namespace.
const PROGRAM: &str = "/usr/bin/bwrap";
const PROFILE: &str = "/etc/apparmor.d/bwrap-userns-restrict";
/// Ubuntu 24.04's `apparmor-profiles` puts the profile here, where it is not loaded.
const PACKAGED_PROFILE: &str = "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict";
const RESTRICTION: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// How bubblewrap is installed, by the names that systems have in `os-release`. Debian and Ubuntu
/// need more than one command.
const INSTALLERS: [(&str, &str); 6] = [
    ("alpine", "sudo apk add bubblewrap"),
    ("arch", "sudo pacman -S bubblewrap"),
    ("fedora", "sudo dnf install bubblewrap"),
    ("gentoo", "sudo emerge sys-apps/bubblewrap"),
    ("rhel", "sudo dnf install bubblewrap"),
    ("suse", "sudo zypper install bubblewrap"),
];

/// What decides the remedy.
struct Machine {
    os_release: String,
    has_bubblewrap: bool,
    /// Whether AppArmor refuses user namespaces to a program that has no profile.
    is_restricted: bool,
    has_profile: bool,
}

/// Returns the commands for this machine, on which bubblewrap is missing or does not work. There
/// are none if the cause is unknown, as it is in a container that may not make namespaces.
pub(crate) fn remedy() -> Vec<String> {
    let os_release = fs::read_to_string("/etc/os-release")
        .or_else(|_| fs::read_to_string("/usr/lib/os-release"));
    let machine = Machine {
        os_release: os_release.unwrap_or_default(),
        has_bubblewrap: Path::new(PROGRAM).exists(),
        is_restricted: fs::read_to_string(RESTRICTION).is_ok_and(|value| value.trim() == "1"),
        has_profile: Path::new(PROFILE).exists(),
    };
    machine.remedy()
}

impl Machine {
    fn remedy(&self) -> Vec<String> {
        if self.is_like("debian") || self.is_like("ubuntu") {
            return self.remedy_with_apt();
        }
        let installer = INSTALLERS.iter().find(|(name, _)| self.is_like(name));
        match installer {
            Some((_, command)) if !self.has_bubblewrap => vec![(*command).to_owned()],
            _ => Vec::new(),
        }
    }

    fn remedy_with_apt(&self) -> Vec<String> {
        let needs_profile = self.is_restricted && !self.has_profile;
        let mut packages = Vec::new();
        if !self.has_bubblewrap {
            packages.push("bubblewrap");
        }
        if needs_profile {
            packages.push("apparmor-profiles");
        }

        let mut commands = Vec::new();
        if !packages.is_empty() {
            commands.push("sudo apt update".to_owned());
            commands.push(format!("sudo apt install {}", packages.join(" ")));
        }
        if needs_profile {
            commands.push(format!("sudo install -m 0644 {PACKAGED_PROFILE} {PROFILE}"));
        }
        if self.is_restricted {
            commands.push(format!("sudo apparmor_parser -r {PROFILE}"));
        }
        commands
    }

    /// Says whether this is the named system, or is derived from it.
    fn is_like(&self, system: &str) -> bool {
        self.os_release
            .lines()
            .filter_map(|line| line.strip_prefix("ID=").or(line.strip_prefix("ID_LIKE=")))
            .flat_map(|names| names.split([' ', '"', '\'']))
            .any(|name| name == system)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stock(os_release: &str) -> Machine {
        Machine {
            os_release: os_release.to_owned(),
            has_bubblewrap: false,
            is_restricted: false,
            has_profile: false,
        }
    }

    #[test]
    fn ubuntu_is_told_only_the_steps_that_it_still_lacks() {
        let mut ubuntu = stock("VERSION_ID=\"24.04\"\nID=ubuntu\nID_LIKE=debian\n");
        ubuntu.is_restricted = true;
        let load = "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict";
        assert_eq!(
            ubuntu.remedy(),
            [
                "sudo apt update",
                "sudo apt install bubblewrap apparmor-profiles",
                "sudo install -m 0644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict \
                 /etc/apparmor.d/bwrap-userns-restrict",
                load,
            ]
        );

        ubuntu.has_bubblewrap = true;
        ubuntu.has_profile = true;
        assert_eq!(ubuntu.remedy(), [load]);
    }

    #[test]
    fn other_systems_are_told_their_package_unless_they_have_it() {
        let mut rocky = stock("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n");
        assert_eq!(rocky.remedy(), ["sudo dnf install bubblewrap"]);
        rocky.has_bubblewrap = true;
        assert!(rocky.remedy().is_empty());
        assert!(stock("ID=unknown\n").remedy().is_empty());
    }
}
