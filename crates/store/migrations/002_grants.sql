-- What is always allowed in a workspace. `body` is a Grant. Derived from the logs of all its sessions.
CREATE TABLE grants (
    workspace TEXT NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (workspace, body)
) STRICT;
