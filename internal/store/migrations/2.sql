-- status is "running", how the last run ended, or empty before the first.
ALTER TABLE threads ADD COLUMN status TEXT NOT NULL DEFAULT '';
ALTER TABLE threads ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}';
UPDATE threads SET status = 'paused' WHERE waiting AND lease = '';

-- The runs that a client can ask about later. Other runs are only in the log.
CREATE TABLE runs (
    n          {serial},
    thread     TEXT NOT NULL REFERENCES threads (key) ON DELETE CASCADE,
    id         TEXT NOT NULL,
    graph      TEXT NOT NULL,
    strategy   TEXT NOT NULL,
    metadata   TEXT NOT NULL,
    status     TEXT NOT NULL,
    error      TEXT NOT NULL DEFAULT '',
    first_seq  BIGINT NOT NULL DEFAULT 0,
    last_seq   BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (thread, id)
);
CREATE INDEX runs_open ON runs (thread) WHERE last_seq = 0;
CREATE INDEX runs_newest ON runs (thread, n);

-- The Agent Protocol's store. Each label of a namespace ends with a dot.
CREATE TABLE items (
    owner      TEXT NOT NULL,
    namespace  TEXT {bytewise} NOT NULL,
    key        TEXT NOT NULL,
    value      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (owner, namespace, key)
);

-- The last two tables hold nothing that outlasts a run.
CREATE {unlogged} TABLE drafts (
    n      {serial},
    chat   TEXT NOT NULL,
    thread TEXT NOT NULL,
    seq    BIGINT NOT NULL,
    data   TEXT NOT NULL
);
CREATE INDEX drafts_thread ON drafts (chat, thread, seq, n);

CREATE {unlogged} TABLE tickets (
    n          {serial},
    id         TEXT NOT NULL UNIQUE,
    owner      TEXT NOT NULL,
    round      BIGINT NOT NULL,
    admitted   BOOLEAN NOT NULL,
    expires_at BIGINT NOT NULL
);
