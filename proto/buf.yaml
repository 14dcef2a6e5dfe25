version: v2
breaking:
  # Names count too: they are the public items of the `protocol` crate.
  use: [PACKAGE]
