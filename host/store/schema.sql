-- The views are the public interface, documented in docs/results.md. The tables are internal.
-- This script also upgrades a database of an earlier version, after its views have been dropped.

CREATE TABLE IF NOT EXISTS plan_rows (name TEXT PRIMARY KEY, experiment TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS plans_by_experiment ON plan_rows (experiment, name);

-- `plan` is the latest plan that has the cell.
CREATE TABLE IF NOT EXISTS cell_rows (
  id INTEGER PRIMARY KEY, cell TEXT NOT NULL UNIQUE, experiment TEXT NOT NULL, plan TEXT NOT NULL,
  position INTEGER NOT NULL, axes TEXT NOT NULL, labels TEXT NOT NULL,
  duplicates_kept INTEGER NOT NULL);
CREATE INDEX IF NOT EXISTS cells_by_experiment ON cell_rows (experiment);

-- All cells of a grid that --set restricted to a subset, run or not. They remain current.
CREATE TABLE IF NOT EXISTS sibling_rows (
  cell TEXT PRIMARY KEY, plan TEXT NOT NULL, position INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS cell_params (
  cell INTEGER NOT NULL, key TEXT NOT NULL, value NUMERIC, PRIMARY KEY (cell, key)) WITHOUT ROWID;

-- The training's classes and the scored data's, each as {"classes": NAMES, "source_classes": LABELS}.
-- They are not part of any stage key, so they are stored per cell. Plans of version 0.2 have none.
CREATE TABLE IF NOT EXISTS cell_classes (cell INTEGER PRIMARY KEY, trained TEXT NOT NULL, tested TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS run_rows (
  id INTEGER PRIMARY KEY, run TEXT NOT NULL UNIQUE, cell INTEGER NOT NULL, seed INTEGER NOT NULL);
CREATE INDEX IF NOT EXISTS runs_by_cell ON run_rows (cell);

CREATE TABLE IF NOT EXISTS run_stages (
  run INTEGER NOT NULL, name TEXT NOT NULL, stage INTEGER NOT NULL,
  PRIMARY KEY (run, name)) WITHOUT ROWID;

-- `log_head` is the first line of the event log, and `log_offset` the number of bytes imported.
CREATE TABLE IF NOT EXISTS stage_rows (
  id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, status TEXT NOT NULL DEFAULT 'queued',
  message TEXT, started TEXT, seconds REAL,
  log_head TEXT NOT NULL DEFAULT '', log_offset INTEGER NOT NULL DEFAULT 0);

-- The event log's size and modification time when it was last read.
CREATE TABLE IF NOT EXISTS stage_logs (stage INTEGER PRIMARY KEY, size INTEGER NOT NULL, modified INTEGER NOT NULL);

CREATE TABLE IF NOT EXISTS stage_children (
  parent TEXT NOT NULL, child TEXT NOT NULL, PRIMARY KEY (parent, child)) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS stage_metrics (
  stage INTEGER NOT NULL, name TEXT NOT NULL, step INTEGER NOT NULL, value REAL,
  PRIMARY KEY (stage, name, step)) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS stage_results (
  stage INTEGER NOT NULL, metric TEXT NOT NULL, value REAL,
  PRIMARY KEY (stage, metric)) WITHOUT ROWID;

-- Both are JSON: the classes' names, and [true class, predicted class, clips] for each pair.
CREATE TABLE IF NOT EXISTS stage_confusion (stage INTEGER PRIMARY KEY, classes TEXT NOT NULL, counts TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS stage_costs (
  stage INTEGER NOT NULL, metric TEXT NOT NULL, value NUMERIC,
  PRIMARY KEY (stage, metric)) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS stage_provenance (
  stage INTEGER NOT NULL, key TEXT NOT NULL, value, PRIMARY KEY (stage, key)) WITHOUT ROWID;

CREATE VIEW stages AS
SELECT r.run, l.name AS stage, s.status, s.message, s.started, s.seconds, s.key
FROM run_rows r JOIN run_stages l ON l.run = r.id JOIN stage_rows s ON s.id = l.stage;

CREATE VIEW runs AS
SELECT r.run, c.experiment, r.seed,
  (SELECT s.status FROM run_stages l JOIN stage_rows s ON s.id = l.stage WHERE l.run = r.id
   ORDER BY instr('failed diverged running interrupted queued done', s.status) LIMIT 1) AS status,
  c.cell,
  c.plan = (SELECT max(name) FROM plan_rows p WHERE p.experiment = c.experiment) AS current,
  (SELECT total(s.seconds) FROM run_stages l JOIN stage_rows s ON s.id = l.stage
   WHERE l.run = r.id) AS seconds,
  (SELECT s.message FROM run_stages l JOIN stage_rows s ON s.id = l.stage
   WHERE l.run = r.id AND s.message != '') AS message,
  c.duplicates_kept
FROM run_rows r JOIN cell_rows c ON c.id = r.cell;

CREATE VIEW params AS
SELECT r.run, p.key, p.value FROM run_rows r JOIN cell_params p ON p.cell = r.cell;

CREATE VIEW labels AS
SELECT r.run, a.value AS axis, c.labels ->> a.key AS label
FROM run_rows r JOIN cell_rows c ON c.id = r.cell, json_each(c.axes) a;

CREATE VIEW metrics AS
SELECT r.run, l.name AS stage, m.name, m.step, m.value
FROM run_rows r JOIN run_stages l ON l.run = r.id JOIN stage_metrics m ON m.stage = l.stage;

-- A cell with a `transfer` section is scored on that data; its keys sort after those of `data`.
CREATE VIEW results AS
SELECT r.run, c.experiment, r.seed, l.name AS protocol, x.metric, x.value,
  iif((SELECT p.value > 0 FROM cell_params p WHERE p.cell = c.id
       AND p.key IN ('data.validation', 'transfer.validation') ORDER BY p.key DESC),
      'validation', 'test') AS split,
  (SELECT p.value FROM cell_params p WHERE p.cell = c.id
   AND p.key IN ('data.format', 'transfer.format') ORDER BY p.key DESC) ||
  ifnull((SELECT ':' || substr(p.value, 1, 8) FROM stage_provenance p
          WHERE p.stage = s.id AND p.key = 'data.digest'), '') AS dataset
FROM run_rows r JOIN cell_rows c ON c.id = r.cell JOIN run_stages l ON l.run = r.id
JOIN stage_rows s ON s.id = l.stage AND s.status = 'done' JOIN stage_results x ON x.stage = s.id;

CREATE VIEW confusion AS
SELECT r.run, l.name AS protocol,
  e.value ->> 0 AS class, ifnull(n.tested -> 'classes', c.classes) ->> (e.value ->> 0) AS name,
  e.value ->> 1 AS predicted, ifnull(n.tested -> 'classes', c.classes) ->> (e.value ->> 1) AS predicted_name,
  e.value ->> 2 AS clips
FROM run_rows r JOIN run_stages l ON l.run = r.id
JOIN stage_rows s ON s.id = l.stage AND s.status = 'done' JOIN stage_confusion c ON c.stage = s.id
LEFT JOIN cell_classes n ON n.cell = r.cell, json_each(c.counts) e;

CREATE VIEW classes AS
SELECT run, protocol, class, name, sum(clips) AS clips,
  100.0 * sum(clips * (predicted = class)) / sum(clips) AS top1
FROM confusion GROUP BY run, protocol, class;

CREATE VIEW costs AS
SELECT r.run, l.name AS stage, c.metric, c.value
FROM run_rows r JOIN run_stages l ON l.run = r.id JOIN stage_costs c ON c.stage = l.stage;

CREATE VIEW provenance AS
SELECT r.run, l.name AS stage, p.key, p.value
FROM run_rows r JOIN run_stages l ON l.run = r.id JOIN stage_provenance p ON p.stage = l.stage;
