-- A version-1 journal whose run failed on the second of three tokens.
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE definitions (
        digest BLOB PRIMARY KEY,
        text TEXT NOT NULL          -- the job file as it was
    );
INSERT INTO "definitions" VALUES(X'F3120F6C4B3112F7163C1B7C','{
  "version": 1,
  "kind": "jobflow",
  "components": {
    "first": {
      "type": "ExecuteScript",
      "script": "echo first >>done"
    },
    "make": {
      "type": "DataGenerator",
      "recordsNumber": 3,
      "generate": "integer n = 0; function integer generate() { n++; $out.0.n = n; return OK; }",
      "phase": 1
    },
    "call": {
      "type": "ExecuteJobflow",
      "jobURL": "child.json",
      "phase": 1,
      "inputMapping": "$out.parameters.N = $in.0.n;"
    }
  },
  "edges": [
    {
      "from": "make",
      "to": "call"
    }
  ]
}');
INSERT INTO "definitions" VALUES(X'43C0BCFA32B8230700F398BC','{
  "version": 1,
  "kind": "jobflow",
  "parameters": {
    "N": {
      "type": "integer"
    }
  },
  "components": {
    "work": {
      "type": "ExecuteScript",
      "script": "[ $N = 1 ] || [ -e fixed ] && echo $N >>done"
    }
  },
  "edges": []
}');
CREATE TABLE facts (            -- clock readings and other values that could differ in a replay
        run_id INTEGER NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,        -- row
        PRIMARY KEY (run_id, key)
    ) WITHOUT ROWID;
CREATE TABLE kill_requests (run_id INTEGER PRIMARY KEY);
CREATE TABLE logs (
        run_id INTEGER NOT NULL,
        step INTEGER,
        component TEXT,
        time REAL NOT NULL,
        level TEXT NOT NULL,
        message TEXT NOT NULL
    );
INSERT INTO "logs" VALUES(3,NULL,NULL,1.79906896808825302124e+09,'error','child.json > work (ExecuteScript): The script exited with status 1.');
INSERT INTO "logs" VALUES(1,NULL,NULL,1.79906896808868479729e+09,'error','job.json > call (ExecuteJobflow) > child.json > work (ExecuteScript): The script exited with status 1.');
CREATE TABLE outputs (          -- the records that a step produced, for replay
        run_id INTEGER NOT NULL,
        step INTEGER NOT NULL,
        port TEXT NOT NULL,
        position INTEGER NOT NULL,
        rows TEXT,                  -- rows
        file TEXT,
        PRIMARY KEY (run_id, step, port, position)
    );
CREATE TABLE pruned (run_id INTEGER PRIMARY KEY);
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
INSERT INTO "runs" VALUES(1,NULL,NULL,NULL,'job.json','jobflow',X'F3120F6C4B3112F7163C1B7C',NULL,NULL,NULL,NULL,NULL,'ERROR',1,24987,1.79906896805874276161e+09,1.79906896808865666389e+09,X'11E2F5B6DAAA333476308D33F7CE8C18','{}','{}','{}','{}',NULL,'{"path": [{"job": "job.json", "component": "call", "type": "ExecuteJobflow"}, {"job": "child.json", "component": "work", "type": "ExecuteScript"}], "message": "The script exited with status 1.", "hint": null}','{"components": {"first": {"status": "FINISHED_OK", "start": 1799068968.0598984, "end": 1799068968.0723755, "finished": 1}, "make": {"status": "FINISHED_OK", "start": 1799068968.0725937, "end": 1799068968.0814211}, "call": {"status": "ERROR", "start": 1799068968.0819385, "end": 1799068968.0885422, "finished": 2, "failed": 1}}, "phases": {"0": {"status": "FINISHED_OK", "start": 1799068968.0595503, "end": 1799068968.0724518}, "1": {"status": "ERROR", "start": 1799068968.072455, "end": 1799068968.0886116}}, "edges": {"make:out>call:in": 3}}');
INSERT INTO "runs" VALUES(2,1,3,1,'child.json','jobflow',X'43C0BCFA32B8230700F398BC',NULL,NULL,NULL,NULL,NULL,'FINISHED_OK',1,24987,1.79906896808216667175e+09,1.79906896808459162712e+09,X'3030A637F57B9787795794FB91A438EA','{"N":1}','{}','{}','{}',NULL,NULL,'{"components": {"work": {"status": "FINISHED_OK", "start": 1799068968.0826712, "end": 1799068968.084495, "finished": 1}}, "phases": {"0": {"status": "FINISHED_OK", "start": 1799068968.0824509, "end": 1799068968.0845528}}, "edges": {}}');
INSERT INTO "runs" VALUES(3,1,5,1,'child.json','jobflow',X'43C0BCFA32B8230700F398BC',NULL,NULL,NULL,NULL,NULL,'ERROR',1,24987,1.79906896808501958847e+09,1.79906896808822441101e+09,X'88EA6EB4B5B62A5E04062723E9CB3AA1','{"N":2}','{}','{}','{}',NULL,'{"path": [{"job": "child.json", "component": "work", "type": "ExecuteScript"}], "message": "The script exited with status 1.", "hint": null}','{"components": {"work": {"status": "ERROR", "start": 1799068968.0853255, "end": 1799068968.0874157, "finished": 1, "failed": 1}}, "phases": {"0": {"status": "ERROR", "start": 1799068968.0851486, "end": 1799068968.087507}}, "edges": {}}');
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
INSERT INTO "steps" VALUES(1,1,2,0,'first',X'8849B00A884E0D85C556B46C',1,'FINISHED_OK',X'59F133935518C6528E9F1B55',0,0,NULL,NULL,1.79906896805990314484e+09,1.79906896807208156586e+09,'{}','{}','[{"status":"FINISHED_OK","startTime":{"$date":"2027-01-04T13:22:48.060352+00:00"},"endTime":{"$date":"2027-01-04T13:22:48.072048+00:00"},"duration":11,"reachedTimeout":false,"stdOut":"","errOut":"","exitValue":0}]',NULL);
INSERT INTO "steps" VALUES(1,3,4,2,'call',X'196E07F7502E1DAE9E217AE3',1,'FINISHED_OK',X'5A252C1A7F467A89603A2329',1,0,NULL,2,1.79906896808194231987e+09,1.79906896808464431763e+09,'{"n":1}','{"parameters":{"N":1}}','[{"status":"FINISHED_OK","startTime":{"$date":"2027-01-04T13:22:48.082139+00:00"},"endTime":{"$date":"2027-01-04T13:22:48.084583+00:00"},"duration":2,"originalJobURL":"child.json","runId":2,"submitTime":{"$date":"2027-01-04T13:22:48.082139+00:00"},"executionGroup":null,"executionLabel":null,"errException":null,"errMessage":null,"errComponent":null,"errComponentType":null,"dictionary":{}}]',NULL);
INSERT INTO "steps" VALUES(1,5,6,2,'call',X'4CA63C5F00290783752FB98C',1,'ERROR',X'C4CF6BA5FF1F216257153F8A',1,0,'failed',3,1.79906896808484601974e+09,1.79906896808832740784e+09,'{"n":2}','{"parameters":{"N":2}}','[{"status":"ERROR","startTime":{"$date":"2027-01-04T13:22:48.085004+00:00"},"endTime":{"$date":"2027-01-04T13:22:48.088211+00:00"},"duration":3,"originalJobURL":"child.json","runId":3,"errorMessage":"child.json > work (ExecuteScript): The script exited with status 1.","errMessage":"The script exited with status 1.","errException":"child.json > work (ExecuteScript): The script exited with status 1.","submitTime":{"$date":"2027-01-04T13:22:48.085004+00:00"},"executionGroup":null,"executionLabel":null,"errComponent":"work","errComponentType":"ExecuteScript","dictionary":{}}]',NULL);
INSERT INTO "steps" VALUES(2,1,2,0,'work',X'0120142838C5E926960032F6',1,'FINISHED_OK',X'544E2AA7CAE3B0571AC156A6',0,0,NULL,NULL,1.79906896808267354965e+09,1.79906896808435225487e+09,'{}','{}','[{"status":"FINISHED_OK","startTime":{"$date":"2027-01-04T13:22:48.083085+00:00"},"endTime":{"$date":"2027-01-04T13:22:48.084326+00:00"},"duration":1,"reachedTimeout":false,"stdOut":"","errOut":"","exitValue":0}]',NULL);
INSERT INTO "steps" VALUES(3,1,2,0,'work',X'0120142838C5E926960032F6',1,'ERROR',X'0AAFC587E65694EA3C9536C6',0,0,'failed',NULL,1.79906896808532786369e+09,1.79906896808725070953e+09,'{}','{}','[{"status":"ERROR","startTime":{"$date":"2027-01-04T13:22:48.085620+00:00"},"endTime":{"$date":"2027-01-04T13:22:48.086610+00:00"},"duration":0,"reachedTimeout":false,"stdOut":"","errOut":"","exitValue":1,"errorMessage":"The script exited with status 1."}]',NULL);
CREATE TABLE tokens (           -- the first tokens on each edge of a jobflow, for people to look at
        run_id INTEGER NOT NULL,
        edge TEXT NOT NULL,
        position INTEGER NOT NULL,
        id BLOB NOT NULL,
        parents BLOB NOT NULL,      -- their ids, joined
        row TEXT NOT NULL,          -- row
        PRIMARY KEY (run_id, edge, position)
    ) WITHOUT ROWID;
INSERT INTO "tokens" VALUES(1,'make:out>call:in',1,X'196E07F7502E1DAE9E217AE3',X'','{"n":1}');
INSERT INTO "tokens" VALUES(1,'make:out>call:in',2,X'4CA63C5F00290783752FB98C',X'','{"n":2}');
INSERT INTO "tokens" VALUES(1,'make:out>call:in',3,X'9C0E7AE838175D15B41C048D',X'','{"n":3}');
CREATE TABLE watermarks (
        job TEXT NOT NULL,
        profile TEXT NOT NULL,
        run_id INTEGER NOT NULL,
        entries TEXT NOT NULL,      -- row
        PRIMARY KEY (job, profile)
    ) WITHOUT ROWID;
CREATE INDEX runs_by_parent ON runs (parent_id, parent_step);
CREATE INDEX runs_by_definition ON runs (definition);
CREATE INDEX top_runs_by_job ON runs (parent_id, parent_step, job) WHERE parent_id IS NULL;
CREATE INDEX top_runs_by_status ON runs (parent_id, parent_step, status) WHERE parent_id IS NULL;
CREATE INDEX top_runs_by_start ON runs (parent_id, parent_step, start_time) WHERE parent_id IS NULL;
CREATE INDEX logs_by_run ON logs (run_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',3);
COMMIT;
