# Why a sandbox is not in use.

sandbox-not-used = { $name } is not used: { $cause }.
sandbox-not-chosen = the config file chooses otherwise
sandbox-not-installed = it is not installed
sandbox-probe-failed = a command could not do its work
sandbox-landlock-unavailable = it needs Linux 6.12 or later, with Landlock turned on
