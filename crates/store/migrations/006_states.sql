-- A cache: what the start of a long session's log comes to. Only the rules that saved a row read it (session/src/saved.rs).
CREATE TABLE states (
    session_id TEXT PRIMARY KEY,
    body BLOB NOT NULL
) STRICT;
