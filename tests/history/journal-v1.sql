-- A version-1 journal whose run failed on the second of three tokens.
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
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
CREATE TABLE files (            -- never pruned: loaded rows hold these ids
        id INTEGER PRIMARY KEY,
        project TEXT NOT NULL,
        name TEXT NOT NULL,         -- canonical
        UNIQUE (project, name)
    );
CREATE TABLE kill_requests (run_id INTEGER PRIMARY KEY);
CREATE TABLE logs (
        run_id INTEGER NOT NULL,
        step INTEGER,
        component TEXT,
        time REAL NOT NULL,
        level TEXT NOT NULL,
        message TEXT NOT NULL
    );
INSERT INTO "logs" VALUES(3,NULL,NULL,1.79907087491445922852e+09,'error','child.json > work (ExecuteScript): The script exited with status 1.');
INSERT INTO "logs" VALUES(1,NULL,NULL,1.79907087491490602493e+09,'error','job.json > call (ExecuteJobflow) > child.json > work (ExecuteScript): The script exited with status 1.');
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
INSERT INTO "runs" VALUES(1,NULL,NULL,NULL,'job.json','jobflow',X'F3120F6C4B3112F7163C1B7C',NULL,NULL,NULL,NULL,NULL,'ERROR',1,2282,1.79907087486862874031e+09,1.79907087491487169266e+09,X'2FAF5092EFD2DDBE798F65480B5ABDA7','{}','{}','{}','{}',NULL,'{"path": [{"job": "job.json", "component": "call", "type": "ExecuteJobflow"}, {"job": "child.json", "component": "work", "type": "ExecuteScript"}], "message": "The script exited with status 1.", "hint": null}','{"components": {"first": {"status": "FINISHED_OK", "start": 1799070874.8698156, "end": 1799070874.8850045, "finished": 1}, "make": {"status": "FINISHED_OK", "start": 1799070874.8852339, "end": 1799070874.9003372}, "call": {"status": "ERROR", "start": 1799070874.9010782, "end": 1799070874.914756, "finished": 2, "failed": 1}}, "phases": {"0": {"status": "FINISHED_OK", "start": 1799070874.8695033, "end": 1799070874.8850787}, "1": {"status": "ERROR", "start": 1799070874.8850827, "end": 1799070874.9148257}}, "edges": {"make:out>call:in": 3}}');
INSERT INTO "runs" VALUES(2,1,3,1,'child.json','jobflow',X'43C0BCFA32B8230700F398BC',NULL,NULL,NULL,NULL,NULL,'FINISHED_OK',1,2282,1.79907087490135502815e+09,1.79907087490436553955e+09,X'062A7A626A026A5E29FFF25399A2CF44','{"N":1}','{}','{}','{}',NULL,NULL,'{"components": {"work": {"status": "FINISHED_OK", "start": 1799070874.9018557, "end": 1799070874.904245, "finished": 1}}, "phases": {"0": {"status": "FINISHED_OK", "start": 1799070874.9016247, "end": 1799070874.9043212}}, "edges": {}}');
INSERT INTO "runs" VALUES(3,1,5,1,'child.json','jobflow',X'43C0BCFA32B8230700F398BC',NULL,NULL,NULL,NULL,NULL,'ERROR',1,2282,1.79907087490482831001e+09,1.79907087491443133354e+09,X'E291CE9787419FF723AC2A3B4C247B89','{"N":2}','{}','{}','{}',NULL,'{"path": [{"job": "child.json", "component": "work", "type": "ExecuteScript"}], "message": "The script exited with status 1.", "hint": null}','{"components": {"work": {"status": "ERROR", "start": 1799070874.9051406, "end": 1799070874.9136226, "finished": 1, "failed": 1}}, "phases": {"0": {"status": "ERROR", "start": 1799070874.9049635, "end": 1799070874.9137404}}, "edges": {}}');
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
INSERT INTO "steps" VALUES(1,1,2,0,'first',X'8849B00A884E0D85C556B46C',1,'FINISHED_OK',X'59F133935518C6528E9F1B55',0,0,NULL,NULL,1.79907087486981940269e+09,1.79907087488476490974e+09,'{}','{}','[{"status":"FINISHED_OK","startTime":{"$date":"2027-01-04T13:54:34.870374+00:00"},"endTime":{"$date":"2027-01-04T13:54:34.884724+00:00"},"duration":14,"reachedTimeout":false,"stdOut":"","errOut":"","exitValue":0}]',NULL);
INSERT INTO "steps" VALUES(1,3,4,2,'call',X'196E07F7502E1DAE9E217AE3',1,'FINISHED_OK',X'5A252C1A7F467A89603A2329',1,0,NULL,2,1.79907087490108323097e+09,1.79907087490442061424e+09,'{"n":1}','{"parameters":{"N":1}}','[{"status":"FINISHED_OK","startTime":{"$date":"2027-01-04T13:54:34.901326+00:00"},"endTime":{"$date":"2027-01-04T13:54:34.904358+00:00"},"duration":3,"originalJobURL":"child.json","runId":2,"submitTime":{"$date":"2027-01-04T13:54:34.901326+00:00"},"executionGroup":null,"executionLabel":null,"errException":null,"errMessage":null,"errComponent":null,"errComponentType":null,"dictionary":{}}]',NULL);
INSERT INTO "steps" VALUES(1,5,6,2,'call',X'4CA63C5F00290783752FB98C',1,'ERROR',X'C4CF6BA5FF1F216257153F8A',1,0,'failed',3,1.7990708749046459198e+09,1.79907087491452455521e+09,'{"n":2}','{"parameters":{"N":2}}','[{"status":"ERROR","startTime":{"$date":"2027-01-04T13:54:34.904814+00:00"},"endTime":{"$date":"2027-01-04T13:54:34.914416+00:00"},"duration":10,"originalJobURL":"child.json","runId":3,"errorMessage":"child.json > work (ExecuteScript): The script exited with status 1.","errMessage":"The script exited with status 1.","errException":"child.json > work (ExecuteScript): The script exited with status 1.","submitTime":{"$date":"2027-01-04T13:54:34.904814+00:00"},"executionGroup":null,"executionLabel":null,"errComponent":"work","errComponentType":"ExecuteScript","dictionary":{}}]',NULL);
INSERT INTO "steps" VALUES(2,1,2,0,'work',X'0120142838C5E926960032F6',1,'FINISHED_OK',X'544E2AA7CAE3B0571AC156A6',0,0,NULL,NULL,1.79907087490185856819e+09,1.79907087490411448479e+09,'{}','{}','[{"status":"FINISHED_OK","startTime":{"$date":"2027-01-04T13:54:34.902549+00:00"},"endTime":{"$date":"2027-01-04T13:54:34.904085+00:00"},"duration":1,"reachedTimeout":false,"stdOut":"","errOut":"","exitValue":0}]',NULL);
INSERT INTO "steps" VALUES(3,1,2,0,'work',X'0120142838C5E926960032F6',1,'ERROR',X'0AAFC587E65694EA3C9536C6',0,0,'failed',NULL,1.79907087490514278412e+09,1.79907087491344475746e+09,'{}','{}','[{"status":"ERROR","startTime":{"$date":"2027-01-04T13:54:34.907399+00:00"},"endTime":{"$date":"2027-01-04T13:54:34.912732+00:00"},"duration":5,"reachedTimeout":false,"stdOut":"","errOut":"","exitValue":1,"errorMessage":"The script exited with status 1."}]',NULL);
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
CREATE TABLE watched (          -- attempts of runs whose outcome has yet to be looked at for alerts
        run_id INTEGER NOT NULL,
        attempt INTEGER NOT NULL,
        project TEXT NOT NULL,      -- "" if the journal is inside the project
        profile TEXT,
        overlong_time REAL,         -- NULL if there is no limit, or once that has been reported
        PRIMARY KEY (run_id, attempt)
    ) WITHOUT ROWID;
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
CREATE INDEX file_events_by_file ON file_events (file_id);
CREATE INDEX file_events_by_run ON file_events (run_id);
CREATE INDEX alerts_by_run ON alerts (run_id);
CREATE INDEX alerts_due ON alerts (due_time) WHERE due_time IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',3);
COMMIT;
