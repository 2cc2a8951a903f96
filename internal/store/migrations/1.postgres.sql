-- One row for each searchable text: a message, or at seq 0 the title.
CREATE TABLE texts (
    n      {serial},
    thread TEXT NOT NULL REFERENCES threads (key) ON DELETE CASCADE,
    seq    BIGINT NOT NULL,
    terms  TSVECTOR NOT NULL
);
CREATE INDEX texts_thread ON texts (thread, seq);
CREATE INDEX texts_terms ON texts USING gin (terms);
