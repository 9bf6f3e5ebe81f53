"""The scheduler's migration of the server's database. Times are seconds since the epoch."""

TABLES = """
CREATE TABLE triggers (
    job TEXT NOT NULL,
    name TEXT NOT NULL,
    version TEXT,           -- changes with an edit or a pause; NULL once it has left its file
    handled REAL NOT NULL,  -- no time up to this one is still to fire
    PRIMARY KEY (job, name)
);
CREATE TABLE pauses (
    job TEXT NOT NULL,      -- empty for all jobs
    name TEXT NOT NULL,     -- empty for all of a job's triggers
    who TEXT NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (job, name)
);
CREATE TABLE firings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,  -- also that of its entry in the queue
    digest TEXT,            -- of the request that brought an Idempotency-Key
    job TEXT NOT NULL,
    name TEXT NOT NULL,
    time REAL NOT NULL,
    scheduled REAL,
    subject TEXT,           -- its file, or its caller
    state TEXT NOT NULL,
    reason TEXT,
    request TEXT,           -- JSON, while it waits
    files TEXT,             -- JSON list, until its run has started
    run_id INTEGER
);
CREATE INDEX firings_by_trigger ON firings (job, name, id);
CREATE INDEX firings_by_state ON firings (state, job, name);
CREATE TABLE arrivals (
    job TEXT NOT NULL,
    name TEXT NOT NULL,
    path TEXT NOT NULL,     -- as JSON, since a name may hold bytes that are no text
    stamp TEXT NOT NULL,
    PRIMARY KEY (job, name, path)
);
CREATE TABLE deadlines (
    job TEXT PRIMARY KEY,
    cron TEXT NOT NULL,
    zone TEXT NOT NULL,
    handled REAL NOT NULL,
    missed REAL             -- the last deadline, if the job did not meet it
);
CREATE TABLE problems (
    job TEXT NOT NULL,
    name TEXT NOT NULL,
    about TEXT NOT NULL,    -- job, run or source
    text TEXT NOT NULL,
    alert_time REAL NOT NULL,
    PRIMARY KEY (job, name, about)
);
CREATE TABLE notices (
    id INTEGER PRIMARY KEY,
    event TEXT NOT NULL,
    job TEXT NOT NULL,
    cause TEXT NOT NULL,
    profile TEXT
);
"""
