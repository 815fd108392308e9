-- A message is cut into parts, each a row. Its serial is unique to one sending, and sorts by its sender's clock.

-- +goose Up
CREATE TABLE outbox (
    key       TEXT COLLATE "C" PRIMARY KEY, -- peer/serial/part/sender
    sender    TEXT NOT NULL,
    recipient TEXT NOT NULL,
    kind      TEXT NOT NULL,
    id        BYTEA NOT NULL,
    serial    TEXT NOT NULL,
    part      BIGINT NOT NULL,
    parts     BIGINT NOT NULL,
    payload   BYTEA
);

CREATE TABLE inbox (
    key        TEXT COLLATE "C" PRIMARY KEY,
    sender     TEXT COLLATE "C" NOT NULL,
    serial     TEXT COLLATE "C" NOT NULL,
    handled_at BIGINT NOT NULL,
    mark       BIGINT NOT NULL -- tells whose commit it was, when the answer to one is lost
);
CREATE INDEX inbox_by_age ON inbox (sender, serial);

-- Messages taken from the broker and not yet handled: incomplete, slow or failing.
CREATE TABLE held (
    key       TEXT COLLATE "C" NOT NULL, -- sender/serial
    due_at    BIGINT NOT NULL,
    attempts  BIGINT NOT NULL,
    sender    TEXT COLLATE "C" NOT NULL,
    recipient TEXT NOT NULL,
    kind      TEXT NOT NULL,
    id        BYTEA NOT NULL,
    serial    TEXT COLLATE "C" NOT NULL,
    part      BIGINT NOT NULL,
    parts     BIGINT NOT NULL,
    payload   BYTEA,
    PRIMARY KEY (key, part)
);
CREATE INDEX held_by_due ON held (due_at) WHERE part = 0;
