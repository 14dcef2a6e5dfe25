### Texts that several crates use.

# Two sentences, one after the other.
common-pair = { $first } { $second }

common-no-such-turn = The conversation has no such turn.

## Errors of the operating system

common-no-such-file = No such file or directory (os error 2)
common-permission-denied = Permission denied (os error 13)
common-connection-refused = Connection refused (os error 111)
