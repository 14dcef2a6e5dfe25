-- The domains that the user has allowed on this machine. The newest row has the highest id. `session_id` is the session that
-- allowed the domain, and whose deletion forgets it. It is empty for a domain that is always allowed in a workspace.
CREATE TABLE known_domains (
    id INTEGER PRIMARY KEY,
    domain TEXT NOT NULL,
    session_id TEXT NOT NULL,
    UNIQUE (domain, session_id)
) STRICT;
