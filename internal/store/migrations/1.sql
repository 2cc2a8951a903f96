-- Times are Unix milliseconds. {serial} and {bytes} differ by database.

CREATE TABLE threads (
    key         TEXT PRIMARY KEY,
    owner       TEXT NOT NULL,
    id          TEXT NOT NULL,
    parent      TEXT REFERENCES threads (key) ON DELETE CASCADE,
    agent       TEXT NOT NULL,
    repo        TEXT NOT NULL DEFAULT '',
    title       TEXT NOT NULL,
    model       TEXT NOT NULL,
    reasoning   TEXT NOT NULL,
    mode        TEXT NOT NULL,
    auto        BOOLEAN NOT NULL,
    pinned      BOOLEAN NOT NULL DEFAULT FALSE,
    waiting     BOOLEAN NOT NULL DEFAULT FALSE,
    seq         BIGINT NOT NULL DEFAULT 0,
    unread      BIGINT NOT NULL DEFAULT 0,
    lease       TEXT NOT NULL DEFAULT '',
    lease_until BIGINT NOT NULL DEFAULT 0,
    created_at  BIGINT NOT NULL,
    active_at   BIGINT NOT NULL,
    changed_at  BIGINT NOT NULL,
    UNIQUE (owner, id)
);
CREATE INDEX threads_history ON threads (owner, pinned, active_at, key) WHERE parent IS NULL;
CREATE INDEX threads_children ON threads (parent) WHERE parent IS NOT NULL;
CREATE INDEX threads_leased ON threads (lease) WHERE lease <> '';
CREATE INDEX threads_changed ON threads (changed_at);
CREATE INDEX threads_repo ON threads (owner, repo, active_at) WHERE repo <> '';

CREATE TABLE repos (
    n      {serial},
    id     TEXT NOT NULL UNIQUE,
    name   TEXT NOT NULL,
    dir    TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL
);

CREATE TABLE events (
    thread    TEXT NOT NULL REFERENCES threads (key) ON DELETE CASCADE,
    seq       BIGINT NOT NULL,
    kind      TEXT NOT NULL,
    version   INTEGER NOT NULL,
    at        BIGINT NOT NULL,
    after_seq BIGINT, -- set when the event does not follow the one before it
    todos     BOOLEAN NOT NULL,
    data      TEXT NOT NULL,
    PRIMARY KEY (thread, seq)
);
CREATE INDEX events_jumps ON events (thread, seq, after_seq) WHERE after_seq IS NOT NULL;
CREATE INDEX events_todos ON events (thread, seq) WHERE todos;

-- A row that has been taken loses its data and stays, so its key stays used.
CREATE TABLE inbox (
    n        {serial},
    thread   TEXT NOT NULL REFERENCES threads (key) ON DELETE CASCADE,
    key      TEXT NOT NULL,
    run      TEXT NOT NULL,
    from_seq BIGINT,
    kind     TEXT NOT NULL,
    version  INTEGER NOT NULL,
    data     TEXT,
    UNIQUE (thread, key)
);
CREATE INDEX inbox_unread ON inbox (thread, n) WHERE data IS NOT NULL;

CREATE TABLE blobs (
    hash TEXT PRIMARY KEY,
    data {bytes} NOT NULL
);
CREATE TABLE blob_uses (
    thread TEXT NOT NULL REFERENCES threads (key) ON DELETE CASCADE,
    hash   TEXT NOT NULL REFERENCES blobs (hash),
    PRIMARY KEY (thread, hash)
);
CREATE INDEX blob_uses_hash ON blob_uses (hash);

CREATE TABLE scratch (
    scope TEXT NOT NULL REFERENCES threads (key) ON DELETE CASCADE,
    path  TEXT NOT NULL,
    data  {bytes} NOT NULL,
    PRIMARY KEY (scope, path)
);
CREATE TABLE memories (
    scope TEXT NOT NULL, -- the owner
    path  TEXT NOT NULL,
    data  {bytes} NOT NULL,
    PRIMARY KEY (scope, path)
);

CREATE TABLE tasks (
    id            TEXT PRIMARY KEY,
    thread        TEXT NOT NULL REFERENCES threads (key) ON DELETE CASCADE,
    agent         TEXT NOT NULL,
    title         TEXT NOT NULL,
    remote_thread TEXT NOT NULL,
    remote_run    TEXT NOT NULL,
    status        TEXT NOT NULL,
    result        TEXT NOT NULL,
    created_at    BIGINT NOT NULL
);
CREATE INDEX tasks_thread ON tasks (thread);
CREATE INDEX tasks_open ON tasks (status) WHERE status IN ('pending', 'running');

-- What a chat changed on disk. Files have no versions, so this is beside the log.
CREATE TABLE edits (
    n       {serial},
    thread  TEXT NOT NULL REFERENCES threads (key) ON DELETE CASCADE,
    undone  BOOLEAN NOT NULL,
    turn    TEXT NOT NULL,
    title   TEXT NOT NULL,
    changes TEXT NOT NULL,
    at      BIGINT NOT NULL
);
CREATE INDEX edits_thread ON edits (thread, undone, n);

CREATE TABLE grants (
    owner   TEXT NOT NULL,
    repo    TEXT NOT NULL, -- empty for the server's own workspace
    pattern TEXT NOT NULL,
    PRIMARY KEY (owner, repo, pattern)
);

CREATE TABLE users (
    n        {serial},
    name     TEXT NOT NULL UNIQUE,
    password TEXT NOT NULL,
    replaces TEXT NOT NULL,
    admin    BOOLEAN NOT NULL,
    removed  BOOLEAN NOT NULL
);
CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    proof      TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    label      TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
