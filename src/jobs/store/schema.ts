/** Each record is one JSON document. The columns that queries need are computed from it, so they cannot disagree. */
export const MIGRATIONS = [
  `CREATE TABLE jobs (
    number INTEGER PRIMARY KEY,
    data TEXT NOT NULL CHECK (json_valid(data)),
    state TEXT AS (data ->> '$.state'),
    repo TEXT AS (data ->> '$.repo.key'),
    agent TEXT AS (data ->> '$.agent'),
    root TEXT AS (data ->> '$.root_job_id'),
    task TEXT AS (data ->> '$.task_id'),
    pull INTEGER AS (data ->> '$.pull.number'),
    key TEXT AS (data ->> '$.key'),
    owner TEXT AS (data ->> '$.owner'),
    awaiting TEXT AS (data ->> '$.awaiting')
  );
  CREATE INDEX jobs_by_state ON jobs (state);
  CREATE INDEX jobs_by_repo ON jobs (repo);
  CREATE INDEX jobs_by_repo_and_state ON jobs (repo, state);
  CREATE INDEX jobs_by_agent ON jobs (agent);
  CREATE INDEX jobs_by_root ON jobs (root);
  CREATE INDEX jobs_by_task ON jobs (repo, task) WHERE task IS NOT NULL;
  CREATE INDEX jobs_by_pull ON jobs (repo, pull) WHERE pull IS NOT NULL;
  CREATE UNIQUE INDEX jobs_by_key ON jobs (key) WHERE key IS NOT NULL;
  CREATE INDEX jobs_owned ON jobs (owner) WHERE owner IS NOT NULL;
  CREATE INDEX jobs_awaiting ON jobs (awaiting) WHERE awaiting IS NOT NULL;

  CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    job TEXT,
    repo TEXT,
    message TEXT NOT NULL
  );
  CREATE INDEX events_by_job ON events (job);
  CREATE TABLE cursors (name TEXT PRIMARY KEY, event INTEGER NOT NULL);

  CREATE TABLE tasks (
    data TEXT NOT NULL CHECK (json_valid(data)),
    repo TEXT AS (data ->> '$.repo.key'),
    id TEXT AS (data ->> '$.id'),
    state TEXT AS (data ->> '$.state'),
    pull INTEGER AS (data ->> '$.pull'),
    UNIQUE (repo, id)
  );
  CREATE INDEX tasks_by_state ON tasks (state);
  CREATE INDEX tasks_by_pull ON tasks (repo, pull);

  CREATE TABLE locks (
    repo TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    owner TEXT NOT NULL,
    since INTEGER NOT NULL,
    PRIMARY KEY (repo, kind, name)
  );

  CREATE TABLE agents (name TEXT PRIMARY KEY COLLATE NOCASE, data TEXT NOT NULL);
  CREATE TABLE conversations (agent TEXT NOT NULL, repo TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (agent, repo));
  CREATE TABLE repos (name TEXT PRIMARY KEY COLLATE NOCASE, data TEXT NOT NULL);
  CREATE TABLE daemon (only INTEGER PRIMARY KEY CHECK (only = 1), data TEXT NOT NULL);`,
  "ALTER TABLE conversations ADD COLUMN paid REAL",
  `CREATE TABLE clock (
    only INTEGER PRIMARY KEY CHECK (only = 1),
    boot TEXT NOT NULL,
    origin INTEGER NOT NULL,
    behind INTEGER NOT NULL
  );

  -- The end of a question's pause does not move its task, so a task that only a question holds is let go here.
  UPDATE tasks SET data = json_set(data, '$.state', iif(pull IS NULL, 'implementing', 'pr_open'))
  WHERE state = 'awaiting_human' AND 1 = (
    SELECT min(root.data ->> '$.action' = 'ask') FROM jobs AS paused
    JOIN jobs AS root ON root.number = CAST(substr(paused.root, 2) AS INTEGER)
    WHERE paused.repo = tasks.repo AND paused.task = tasks.id AND paused.data ->> '$.pause' IS NOT NULL
  );`,
];
