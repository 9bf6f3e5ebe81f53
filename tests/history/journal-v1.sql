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
INSERT INTO "logs" VALUES(3,NULL,NULL,1.79906984414190149307e+09,'error','child.json > work (ExecuteScript): The script exited with status 1.');
INSERT INTO "logs" VALUES(1,NULL,NULL,1.79906984414229774475e+09,'error','job.json > call (ExecuteJobflow) > child.json > work (ExecuteScript): The script exited with status 1.');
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
INSERT INTO "runs" VALUES(1,NULL,NULL,NULL,'job.json','jobflow',X'F3120F6C4B3112F7163C1B7C',NULL,NULL,NULL,NULL,NULL,'ERROR',1,27480,1.79906984411432170868e+09,1.79906984414225530624e+09,X'3B51725059BDF6BEF2251F3AAE1C6768','{}','{}','{}','{}',NULL,'{"path": [{"job": "job.json", "component": "call", "type": "ExecuteJobflow"}, {"job": "child.json", "component": "work", "type": "ExecuteScript"}], "message": "The script exited with status 1.", "hint": null}','{"components": {"first": {"status": "FINISHED_OK", "start": 1799069844.1154776, "end": 1799069844.1300921, "finished": 1}, "make": {"status": "FINISHED_OK", "start": 1799069844.1303363, "end": 1799069844.1350448}, "call": {"status": "ERROR", "start": 1799069844.1357174, "end": 1799069844.1421502, "finished": 2, "failed": 1}}, "phases": {"0": {"status": "FINISHED_OK", "start": 1799069844.115158, "end": 1799069844.1301684}, "1": {"status": "ERROR", "start": 1799069844.1301725, "end": 1799069844.1422124}}, "edges": {"make:out>call:in": 3}}');
INSERT INTO "runs" VALUES(2,1,3,1,'child.json','jobflow',X'43C0BCFA32B8230700F398BC',NULL,NULL,NULL,NULL,NULL,'FINISHED_OK',1,27480,1.79906984413596463203e+09,1.79906984413827586174e+09,X'886B27E49DA5FD7794337915DECAE1D0','{"N":1}','{}','{}','{}',NULL,NULL,'{"components": {"work": {"status": "FINISHED_OK", "start": 1799069844.1364996, "end": 1799069844.1381779, "finished": 1}}, "phases": {"0": {"status": "FINISHED_OK", "start": 1799069844.1362453, "end": 1799069844.1382332}}, "edges": {}}');
INSERT INTO "runs" VALUES(3,1,5,1,'child.json','jobflow',X'43C0BCFA32B8230700F398BC',NULL,NULL,NULL,NULL,NULL,'ERROR',1,27480,1.79906984413873195648e+09,1.79906984414187264442e+09,X'7F6E246062AE2B9EB411FCEE37735C0B','{"N":2}','{}','{}','{}',NULL,'{"path": [{"job": "child.json", "component": "work", "type": "ExecuteScript"}], "message": "The script exited with status 1.", "hint": null}','{"components": {"work": {"status": "ERROR", "start": 1799069844.13904, "end": 1799069844.1410284, "finished": 1, "failed": 1}}, "phases": {"0": {"status": "ERROR", "start": 1799069844.1388662, "end": 1799069844.141117}}, "edges": {}}');
CREATE TABLE sequences (
        name TEXT NOT NULL,
        profile TEXT NOT NULL,
        upcoming TEXT NOT NULL,     -- as text, since a block may end past the range of an integer
        PRIMARY KEY (name, profile)
    ) WITHOUT ROWID;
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
INSERT INTO "steps" VALUES(1,1,2,0,'first',X'8849B00A884E0D85C556B46C',1,'FINISHED_OK',X'59F133935518C6528E9F1B55',0,0,NULL,NULL,1.79906984411548137665e+09,1.79906984412984371185e+09,'{}','{}','[{"status":"FINISHED_OK","startTime":{"$date":"2027-01-04T13:37:24.115967+00:00"},"endTime":{"$date":"2027-01-04T13:37:24.129810+00:00"},"duration":13,"reachedTimeout":false,"stdOut":"","errOut":"","exitValue":0}]',NULL);
INSERT INTO "steps" VALUES(1,3,4,2,'call',X'196E07F7502E1DAE9E217AE3',1,'FINISHED_OK',X'5A252C1A7F467A89603A2329',1,0,NULL,2,1.79906984413572192192e+09,1.79906984413834929466e+09,'{"n":1}','{"parameters":{"N":1}}','[{"status":"FINISHED_OK","startTime":{"$date":"2027-01-04T13:37:24.135936+00:00"},"endTime":{"$date":"2027-01-04T13:37:24.138267+00:00"},"duration":2,"originalJobURL":"child.json","runId":2,"submitTime":{"$date":"2027-01-04T13:37:24.135936+00:00"},"executionGroup":null,"executionLabel":null,"errException":null,"errMessage":null,"errComponent":null,"errComponentType":null,"dictionary":{}}]',NULL);
INSERT INTO "steps" VALUES(1,5,6,2,'call',X'4CA63C5F00290783752FB98C',1,'ERROR',X'C4CF6BA5FF1F216257153F8A',1,0,'failed',3,1.79906984413855743408e+09,1799069844.14196,'{"n":2}','{"parameters":{"N":2}}','[{"status":"ERROR","startTime":{"$date":"2027-01-04T13:37:24.138717+00:00"},"endTime":{"$date":"2027-01-04T13:37:24.141859+00:00"},"duration":3,"originalJobURL":"child.json","runId":3,"errorMessage":"child.json > work (ExecuteScript): The script exited with status 1.","errMessage":"The script exited with status 1.","errException":"child.json > work (ExecuteScript): The script exited with status 1.","submitTime":{"$date":"2027-01-04T13:37:24.138717+00:00"},"executionGroup":null,"executionLabel":null,"errComponent":"work","errComponentType":"ExecuteScript","dictionary":{}}]',NULL);
INSERT INTO "steps" VALUES(2,1,2,0,'work',X'0120142838C5E926960032F6',1,'FINISHED_OK',X'544E2AA7CAE3B0571AC156A6',0,0,NULL,NULL,1.79906984413650226593e+09,1799069844.13805,'{}','{}','[{"status":"FINISHED_OK","startTime":{"$date":"2027-01-04T13:37:24.136871+00:00"},"endTime":{"$date":"2027-01-04T13:37:24.138026+00:00"},"duration":1,"reachedTimeout":false,"stdOut":"","errOut":"","exitValue":0}]',NULL);
INSERT INTO "steps" VALUES(3,1,2,0,'work',X'0120142838C5E926960032F6',1,'ERROR',X'0AAFC587E65694EA3C9536C6',0,0,'failed',NULL,1.79906984413904261589e+09,1.79906984414089918137e+09,'{}','{}','[{"status":"ERROR","startTime":{"$date":"2027-01-04T13:37:24.139340+00:00"},"endTime":{"$date":"2027-01-04T13:37:24.140341+00:00"},"duration":1,"reachedTimeout":false,"stdOut":"","errOut":"","exitValue":1,"errorMessage":"The script exited with status 1."}]',NULL);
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
