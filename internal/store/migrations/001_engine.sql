-- Times are microseconds since 1970. SQLite keeps the blobs of a BYTEA column as they are.
-- Keys sort by byte, which is fast and survives a change of the operating system's locales.

-- +goose Up
CREATE TABLE writers (
    id      BIGINT PRIMARY KEY,
    batch   BIGINT NOT NULL,
    leaving BOOLEAN NOT NULL DEFAULT FALSE
);

CREATE TABLE partitions (
    part  INTEGER PRIMARY KEY,
    owner BIGINT REFERENCES writers ON DELETE SET NULL
);
WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 32)
INSERT INTO partitions (part) SELECT n FROM numbers;

CREATE TABLE forwards (
    id        TEXT COLLATE "C" PRIMARY KEY,
    requester BIGINT NOT NULL,
    part      INTEGER NOT NULL,
    consumes  BOOLEAN NOT NULL,
    body      BYTEA NOT NULL
);

CREATE TABLE answers (
    id        TEXT COLLATE "C" PRIMARY KEY,
    requester BIGINT NOT NULL,
    body      BYTEA NOT NULL
);

CREATE TABLE versions (
    version     BIGINT PRIMARY KEY,
    hash        TEXT NOT NULL,
    files       BYTEA NOT NULL,
    deployed_at BIGINT NOT NULL,
    deployed_by TEXT NOT NULL
);

CREATE TABLE routes (
    kind    TEXT NOT NULL,
    name    TEXT NOT NULL,
    version BIGINT NOT NULL REFERENCES versions,
    PRIMARY KEY (kind, name)
);

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE instances (
    id          TEXT COLLATE "C" PRIMARY KEY,
    part        INTEGER NOT NULL,
    process     TEXT COLLATE "C" NOT NULL,
    version     BIGINT NOT NULL,
    status      TEXT COLLATE "C" NOT NULL,
    busy        BOOLEAN NOT NULL,
    wake_at     BIGINT,
    request_key TEXT COLLATE "C",
    started_by  TEXT NOT NULL,
    parent      TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    changed_at  BIGINT NOT NULL
);
CREATE INDEX instances_busy ON instances (id) WHERE busy;
CREATE INDEX instances_wake ON instances (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX instances_unfinished ON instances (status, id) WHERE status NOT IN ('running', 'completed');
CREATE UNIQUE INDEX instances_request ON instances (process, started_by, request_key) WHERE request_key IS NOT NULL;

CREATE TABLE steps (
    instance TEXT COLLATE "C" NOT NULL,
    seq      BIGINT NOT NULL,
    at       BIGINT NOT NULL,
    snapshot BOOLEAN NOT NULL,
    state    BYTEA NOT NULL,
    events   BYTEA NOT NULL,
    wire     BYTEA,
    PRIMARY KEY (instance, seq)
);

CREATE TABLE incidents (
    instance   TEXT COLLATE "C" NOT NULL,
    number     BIGINT NOT NULL,
    kind       TEXT NOT NULL,
    process    TEXT NOT NULL,
    activity   TEXT NOT NULL,
    message    TEXT NOT NULL,
    call_id    TEXT NOT NULL,
    not_before BIGINT,
    opened_at  BIGINT NOT NULL,
    PRIMARY KEY (instance, number)
);

CREATE TABLE waits (
    instance  TEXT COLLATE "C" NOT NULL,
    number    BIGINT NOT NULL,
    kind      TEXT COLLATE "C" NOT NULL,
    name      TEXT COLLATE "C" NOT NULL,
    key       TEXT COLLATE "C" NOT NULL,
    opened_at BIGINT NOT NULL,
    PRIMARY KEY (instance, number)
);
CREATE INDEX waits_address ON waits (kind, name, key, opened_at);

-- A delivered message keeps its row, without the payload, so that a duplicate is still recognised.
CREATE TABLE messages (
    id          TEXT COLLATE "C" PRIMARY KEY,
    kind        TEXT COLLATE "C" NOT NULL,
    name        TEXT COLLATE "C" NOT NULL,
    key         TEXT COLLATE "C" NOT NULL,
    payload     BYTEA,
    pending     BOOLEAN NOT NULL,
    received_at BIGINT NOT NULL
);
CREATE INDEX messages_pending ON messages (kind, name, key, received_at) WHERE pending;
CREATE INDEX messages_kept ON messages (id) WHERE pending OR payload IS NOT NULL;

CREATE TABLE schedules (
    process  TEXT COLLATE "C" NOT NULL,
    activity TEXT COLLATE "C" NOT NULL,
    timer    TEXT NOT NULL,
    fired    BIGINT NOT NULL,
    last_at  BIGINT NOT NULL,
    PRIMARY KEY (process, activity)
);
