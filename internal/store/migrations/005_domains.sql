-- +goose Up

-- The centre's registry. enrolment names one life of an id, and journal the one database that may make its calls.
CREATE TABLE task_servers (
    id         TEXT COLLATE "C" PRIMARY KEY,
    standing   TEXT NOT NULL,
    enrolment  TEXT NOT NULL,
    seal_key   TEXT NOT NULL,
    credential TEXT NOT NULL,
    journal    TEXT NOT NULL,
    status     BYTEA,
    seen_at    BIGINT
);

-- The centre's calls that a task server has yet to settle, or that wait for one.
CREATE TABLE dispatches (
    call_id   TEXT COLLATE "C" NOT NULL,
    attempt   INTEGER NOT NULL,
    instance  TEXT NOT NULL,
    server    TEXT COLLATE "C" NOT NULL,
    service   TEXT COLLATE "C" NOT NULL,
    version   BIGINT NOT NULL,
    issued_at BIGINT NOT NULL,
    PRIMARY KEY (call_id, attempt)
);
CREATE INDEX dispatches_by_server ON dispatches (server, issued_at);

-- A task server's memory of every call that could still be delivered again.
CREATE TABLE journal (
    attempt   TEXT COLLATE "C" PRIMARY KEY,
    issued_at BIGINT NOT NULL,
    position  BIGINT NOT NULL
);
CREATE INDEX journal_by_age ON journal (issued_at);

-- Those of them that have no outcome yet. send_by is set once the call may have left.
CREATE TABLE journal_calls (
    position BIGINT PRIMARY KEY,
    service  TEXT NOT NULL,
    body     BYTEA NOT NULL,
    send_by  BIGINT
);
CREATE INDEX journal_calls_queued ON journal_calls (service, position) WHERE send_by IS NULL;

-- What a task server has had from the centre and keeps: definitions, and the answers to its starts.
CREATE TABLE kept (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (kind, name)
);
