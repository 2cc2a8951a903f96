-- One row for each searchable text: a message, or at seq 0 the title.
CREATE TABLE texts (
    n      INTEGER PRIMARY KEY,
    thread TEXT NOT NULL REFERENCES threads (key) ON DELETE CASCADE,
    seq    BIGINT NOT NULL,
    terms  TEXT NOT NULL
);
CREATE INDEX texts_thread ON texts (thread, seq);

CREATE VIRTUAL TABLE text_index USING fts5 (
    terms, content = texts, content_rowid = n, tokenize = ascii, detail = none, columnsize = 0, prefix = '1 2 3'
);
INSERT INTO text_index (text_index, rank) VALUES ('secure-delete', 1);

CREATE TRIGGER texts_added AFTER INSERT ON texts BEGIN
    INSERT INTO text_index (rowid, terms) VALUES (new.n, new.terms);
END;
CREATE TRIGGER texts_deleted AFTER DELETE ON texts BEGIN
    INSERT INTO text_index (text_index, rowid, terms) VALUES ('delete', old.n, old.terms);
END;
