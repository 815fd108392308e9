-- +goose Up
-- One row: the departments, roles and users with their credentials. A change names the revision that it replaces.
CREATE TABLE organisation (
    revision BIGINT NOT NULL,
    document TEXT NOT NULL
);
INSERT INTO organisation VALUES (0, '{}');

-- An item is pending until it is known who did the steps that it is tied to.
CREATE TABLE work_items (
    instance  TEXT COLLATE "C" NOT NULL,
    number    BIGINT NOT NULL,
    process   TEXT COLLATE "C" NOT NULL,
    activity  TEXT COLLATE "C" NOT NULL,
    priority  BIGINT NOT NULL,
    opened_at BIGINT NOT NULL,
    revision  BIGINT NOT NULL,
    pending   BOOLEAN NOT NULL,
    summary   BYTEA NOT NULL,
    detail    BYTEA NOT NULL,
    PRIMARY KEY (instance, number)
);
CREATE INDEX work_items_pending ON work_items (instance, number) WHERE pending;

-- An item has a row in each queue that shows it, with all that a page is chosen by.
CREATE TABLE work_queues (
    instance  TEXT COLLATE "C" NOT NULL,
    number    BIGINT NOT NULL,
    process   TEXT COLLATE "C" NOT NULL,
    activity  TEXT COLLATE "C" NOT NULL,
    priority  BIGINT NOT NULL,
    opened_at BIGINT NOT NULL,
    queue     TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (instance, number, queue)
);
CREATE INDEX work_queues_order ON work_queues (queue, priority, opened_at, instance, number);
CREATE INDEX work_queues_process ON work_queues (queue, process, priority, opened_at, instance, number);
CREATE INDEX work_queues_activity ON work_queues (queue, activity, priority, opened_at, instance, number);

-- Who did the steps that others are tied to, for as long as the instance runs.
CREATE TABLE work_doers (
    instance TEXT COLLATE "C" NOT NULL,
    number   BIGINT NOT NULL,
    step     TEXT NOT NULL,
    person   TEXT NOT NULL,
    at       BIGINT NOT NULL
);
CREATE INDEX work_doers_instance ON work_doers (instance);

-- Incidents that a recipient has yet to be told of.
CREATE TABLE notices (
    recipient TEXT COLLATE "C" NOT NULL,
    instance  TEXT COLLATE "C" NOT NULL,
    number    BIGINT NOT NULL,
    kind      TEXT NOT NULL,
    process   TEXT NOT NULL,
    activity  TEXT NOT NULL,
    opened_at BIGINT NOT NULL,
    PRIMARY KEY (recipient, instance, number)
);

-- Each term for which the centre has handed an item to a task server. It is open, then over, then told to the server.
CREATE TABLE work_custody (
    instance TEXT COLLATE "C" NOT NULL,
    number   BIGINT NOT NULL,
    term     BIGINT NOT NULL,
    server   TEXT NOT NULL,
    state    TEXT NOT NULL,
    done_by  TEXT NOT NULL,
    at       BIGINT NOT NULL,
    PRIMARY KEY (instance, number, term)
);
CREATE INDEX work_custody_state ON work_custody (state, at);

-- The latest word that a task server has had of each item, by which it knows a late or repeated one.
CREATE TABLE work_stamps (
    instance TEXT COLLATE "C" NOT NULL,
    number   BIGINT NOT NULL,
    stamp    BIGINT NOT NULL,
    at       BIGINT NOT NULL,
    PRIMARY KEY (instance, number)
);

-- Results given at a task server that the engine has yet to take, or has refused.
CREATE TABLE work_results (
    id     TEXT COLLATE "C" PRIMARY KEY,
    person TEXT COLLATE "C" NOT NULL,
    body   BYTEA NOT NULL
);
