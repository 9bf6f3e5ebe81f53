"""The journal's tables. Version N is reached by running the first N migrations, in order.

A released migration never changes: add another. Times are seconds since the epoch. Columns
marked "row" or "rows" hold the encoding of `codec`; other text is already masked.
"""

MIGRATIONS = [
    """
    CREATE TABLE definitions (
        digest BLOB PRIMARY KEY,
        text TEXT NOT NULL          -- the job file as it was
    );
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        parent_id INTEGER,
        parent_step INTEGER,
        root_id INTEGER,            -- the run whose lock it lives under; NULL if it holds its own
        job TEXT NOT NULL,
        kind TEXT NOT NULL,
        definition BLOB NOT NULL,
        project TEXT,               -- set if the journal is outside the project
        profile TEXT,
        label TEXT,
        execution_group TEXT,
        started_by TEXT,
        status TEXT NOT NULL,
        attempt INTEGER NOT NULL DEFAULT 1,
        pid INTEGER,
        start_time REAL NOT NULL,
        end_time REAL,
        seed BLOB NOT NULL,         -- of all its random values
        parameters TEXT NOT NULL,   -- row: as the caller gave them
        inputs TEXT NOT NULL,       -- row: the entries that the caller gave
        watermarks TEXT NOT NULL,   -- row: the persistent entries that it started from
        outputs TEXT,               -- row
        warnings TEXT,              -- JSON list
        failure TEXT,               -- JSON object
        tracking TEXT               -- JSON object
    );
    CREATE INDEX runs_by_parent ON runs (parent_id, parent_step);
    CREATE INDEX runs_by_definition ON runs (definition);
    CREATE INDEX top_runs_by_job ON runs (parent_id, parent_step, job) WHERE parent_id IS NULL;
    CREATE INDEX top_runs_by_status ON runs (parent_id, parent_step, status) WHERE parent_id IS NULL;
    CREATE INDEX top_runs_by_start ON runs (parent_id, parent_step, start_time) WHERE parent_id IS NULL;
    CREATE TABLE steps (
        run_id INTEGER NOT NULL,
        number INTEGER NOT NULL,    -- starts and ends share one counter in each run
        sequence INTEGER NOT NULL,  -- the counter at its end, or at its start until then
        follows INTEGER NOT NULL,   -- the sequence of the latest step that it depends on
        component TEXT NOT NULL,
        token BLOB NOT NULL,
        attempt INTEGER NOT NULL,
        status TEXT NOT NULL,
        fingerprint BLOB NOT NULL,
        repeatable INTEGER NOT NULL,
        destructive INTEGER NOT NULL DEFAULT 0,
        redo TEXT,                  -- why a resume runs it again: failed, forced or superseded
        child_id INTEGER,
        start_time REAL NOT NULL,
        end_time REAL,
        token_row TEXT NOT NULL,    -- row
        input TEXT NOT NULL,        -- row: what the input mapping set
        results TEXT,               -- rows
        notes TEXT,                 -- row: warnings, pending renames, child runs handled
        PRIMARY KEY (run_id, number)
    ) WITHOUT ROWID;
    CREATE TABLE outputs (          -- the records that a step produced, for replay
        run_id INTEGER NOT NULL,
        step INTEGER NOT NULL,
        port TEXT NOT NULL,
        position INTEGER NOT NULL,
        rows TEXT,                  -- rows
        file TEXT,
        PRIMARY KEY (run_id, step, port, position)
    );
    CREATE TABLE facts (            -- clock readings and other values that could differ in a replay
        run_id INTEGER NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,        -- row
        PRIMARY KEY (run_id, key)
    ) WITHOUT ROWID;
    CREATE TABLE tokens (           -- the first tokens on each edge of a jobflow, for people to look at
        run_id INTEGER NOT NULL,
        edge TEXT NOT NULL,
        position INTEGER NOT NULL,
        id BLOB NOT NULL,
        parents BLOB NOT NULL,      -- their ids, joined
        row TEXT NOT NULL,          -- row
        PRIMARY KEY (run_id, edge, position)
    ) WITHOUT ROWID;
    CREATE TABLE logs (
        run_id INTEGER NOT NULL,
        step INTEGER,
        component TEXT,
        time REAL NOT NULL,
        level TEXT NOT NULL,
        message TEXT NOT NULL
    );
    CREATE INDEX logs_by_run ON logs (run_id);
    CREATE TABLE watermarks (
        job TEXT NOT NULL,
        profile TEXT NOT NULL,
        run_id INTEGER NOT NULL,
        entries TEXT NOT NULL,      -- row
        PRIMARY KEY (job, profile)
    ) WITHOUT ROWID;
    CREATE TABLE files (            -- never pruned: loaded rows hold these ids
        id INTEGER PRIMARY KEY,
        project TEXT NOT NULL,
        name TEXT NOT NULL,         -- canonical
        UNIQUE (project, name)
    );
    CREATE TABLE file_events (
        file_id INTEGER NOT NULL,
        run_id INTEGER NOT NULL,
        step INTEGER NOT NULL,
        component TEXT NOT NULL,
        name TEXT NOT NULL,
        status TEXT NOT NULL,
        message TEXT,
        record_count INTEGER,
        time REAL NOT NULL
    );
    CREATE INDEX file_events_by_file ON file_events (file_id);
    CREATE INDEX file_events_by_run ON file_events (run_id);
    CREATE TABLE sequences (
        name TEXT NOT NULL,
        profile TEXT NOT NULL,
        upcoming TEXT NOT NULL,     -- as text, since a block may end past the range of an integer
        PRIMARY KEY (name, profile)
    ) WITHOUT ROWID;
    CREATE TABLE watched (          -- attempts of runs whose outcome has yet to be looked at for alerts
        run_id INTEGER NOT NULL,
        attempt INTEGER NOT NULL,
        project TEXT NOT NULL,      -- "" if the journal is inside the project
        profile TEXT,
        overlong_time REAL,         -- NULL if there is no limit, or once that has been reported
        PRIMARY KEY (run_id, attempt)
    ) WITHOUT ROWID;
    CREATE TABLE alerts (           -- one row for each alert and channel
        run_id INTEGER,
        project TEXT NOT NULL,
        profile TEXT,
        channel TEXT NOT NULL,
        alert TEXT NOT NULL,        -- JSON object
        time REAL NOT NULL,
        tries INTEGER NOT NULL DEFAULT 0,
        due_time REAL,              -- of the next try; NULL once it is sent or given up
        sent_time REAL
    );
    CREATE INDEX alerts_by_run ON alerts (run_id);
    CREATE INDEX alerts_due ON alerts (due_time) WHERE due_time IS NOT NULL;
    CREATE TABLE kill_requests (run_id INTEGER PRIMARY KEY);
    CREATE TABLE pruned (run_id INTEGER PRIMARY KEY);  -- removed runs whose records have yet to go
    """,
    """
    ALTER TABLE runs ADD executor TEXT;                     -- as its starter chose it, for a resume
    ALTER TABLE runs ADD resume_time REAL;                  -- the start of its latest attempt, after the first
    ALTER TABLE runs ADD worked REAL NOT NULL DEFAULT 0;    -- the seconds that earlier attempts took
    """,
    """
    ALTER TABLE runs ADD defaults TEXT;     -- row: the parameters that it was not given, only to be shown
    """,
]
