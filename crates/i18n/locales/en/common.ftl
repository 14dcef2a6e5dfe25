### Texts that several crates use.

# Two sentences, one after the other.
common-pair = { $first } { $second }
