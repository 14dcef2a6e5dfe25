-- What can be searched: the messages, replies and plans that no rewind has taken back. Derived from the log.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX messages_by_session ON messages (session_id);

-- Its rowid is that of `messages`. Each CJK character is a word.
CREATE VIRTUAL TABLE words USING fts5(text, content = '', tokenize = 'unicode61 remove_diacritics 2', prefix = '1 2');
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);
