-- The event log. `body` is an Event without its detail. Rows are never changed.
CREATE TABLE events (
    session_id TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (session_id, sequence)
) STRICT;

-- An event's Detail: tool output, diffs, and replies as they go back to the model.
CREATE TABLE details (
    session_id TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (session_id, sequence)
) STRICT;

-- Each command's first outcome. `digest` is the SHA-256 of the Command, `body` its Receipt.
CREATE TABLE receipts (
    command_id TEXT PRIMARY KEY,
    digest BLOB NOT NULL,
    body BLOB NOT NULL
) STRICT;

-- Derived from the log, so that start-up and the session list need not read it. `summary` is a SessionSummary.
CREATE TABLE sessions (
    session_id TEXT PRIMARY KEY,
    is_active INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    summary BLOB NOT NULL
) STRICT;

CREATE TABLE devices (
    public_key BLOB PRIMARY KEY,
    paired_at INTEGER NOT NULL
) STRICT;

-- The newest row is the folder that was opened last.
CREATE TABLE workspaces (
    path TEXT NOT NULL UNIQUE
) STRICT;

-- host_key (32 bytes), epoch and api_token (text), and model (ModelSettings).
CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;
