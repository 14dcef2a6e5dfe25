-- The bytes of messages' attachments. `body` is an Attachment.
CREATE TABLE attachments (
    session_id TEXT NOT NULL,
    id TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (session_id, id)
) STRICT;
