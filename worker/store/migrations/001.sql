-- Times are Unix milliseconds. IDs come from DB.NextID and order their rows.

CREATE TABLE seen (
  channel TEXT NOT NULL,
  key     TEXT NOT NULL,
  at      INTEGER NOT NULL,
  PRIMARY KEY (channel, key)
) WITHOUT ROWID;

-- Values can be large, so they come last and stay out of the index.
CREATE TABLE state (
  channel TEXT NOT NULL,
  key     TEXT NOT NULL,
  at      INTEGER NOT NULL,
  value   BLOB NOT NULL,
  PRIMARY KEY (channel, key)
);

-- A row is queued while turn is empty. It is started once it has a boot, and
-- parked for /retry once it has a parking time.
CREATE TABLE inbox (
  id      INTEGER PRIMARY KEY,
  channel TEXT NOT NULL,
  request TEXT NOT NULL,
  at      INTEGER NOT NULL,
  turn    TEXT NOT NULL DEFAULT '',
  boot    TEXT NOT NULL DEFAULT '',
  call    BLOB,                      -- on a turn's first row: what the daemon was sent
  brief   TEXT NOT NULL DEFAULT '',  -- and the digest of the briefing in it
  parked  INTEGER
);
CREATE INDEX inbox_parked ON inbox (channel, turn) WHERE parked IS NOT NULL;

CREATE TABLE commands (
  id       INTEGER PRIMARY KEY,
  channel  TEXT NOT NULL,
  envelope TEXT NOT NULL,
  at       INTEGER NOT NULL
);

-- One row for each part that has not been delivered.
CREATE TABLE outbox (
  id      INTEGER PRIMARY KEY,
  channel TEXT NOT NULL,
  reply   INTEGER NOT NULL,
  part    TEXT NOT NULL,
  state   TEXT NOT NULL DEFAULT 'waiting',
  error   TEXT NOT NULL DEFAULT '',
  at      INTEGER NOT NULL
);

CREATE TABLE routes (
  channel      TEXT NOT NULL,
  conversation TEXT NOT NULL,
  route        TEXT NOT NULL,
  at           INTEGER,              -- NULL never expires
  PRIMARY KEY (channel, conversation)
) WITHOUT ROWID;

CREATE TABLE moves (
  channel TEXT NOT NULL,
  first   TEXT NOT NULL,
  current TEXT NOT NULL,
  PRIMARY KEY (channel, first)
) WITHOUT ROWID;

CREATE TABLE permissions (
  channel TEXT NOT NULL,
  id      TEXT NOT NULL,
  turn    TEXT NOT NULL,
  title   TEXT NOT NULL,
  at      INTEGER NOT NULL,
  PRIMARY KEY (channel, id)
) WITHOUT ROWID;

CREATE TABLE previews (
  channel TEXT NOT NULL,
  turn    TEXT NOT NULL,
  target  TEXT NOT NULL,
  message TEXT NOT NULL,
  at      INTEGER NOT NULL,
  PRIMARY KEY (channel, turn)
) WITHOUT ROWID;

CREATE TABLE tasks (
  channel  TEXT NOT NULL,
  chat     TEXT NOT NULL,
  sender   TEXT NOT NULL,
  name     TEXT NOT NULL COLLATE NOCASE,
  task     TEXT NOT NULL,
  selected INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (channel, chat, sender, name)
) WITHOUT ROWID;

CREATE TABLE bindings (
  channel      TEXT NOT NULL,
  conversation TEXT NOT NULL,
  dir          TEXT NOT NULL,
  PRIMARY KEY (channel, conversation)
) WITHOUT ROWID;

CREATE TABLE pairing_requests (
  channel      TEXT NOT NULL,
  code         TEXT NOT NULL,
  is_group     INTEGER NOT NULL,
  subject      TEXT NOT NULL,
  subject_name TEXT NOT NULL,
  sender       TEXT NOT NULL,
  sender_name  TEXT NOT NULL,
  at           INTEGER NOT NULL,
  PRIMARY KEY (channel, code)
) WITHOUT ROWID;

CREATE TABLE pairing_approvals (
  channel  TEXT NOT NULL,
  is_group INTEGER NOT NULL,
  subject  TEXT NOT NULL,
  PRIMARY KEY (channel, is_group, subject)
) WITHOUT ROWID;

CREATE TABLE contacts (
  channel     TEXT NOT NULL,
  chat        TEXT NOT NULL,
  thread      TEXT NOT NULL,
  sender      TEXT NOT NULL,
  is_group    INTEGER NOT NULL,
  chat_name   TEXT NOT NULL,
  sender_name TEXT NOT NULL,
  at          INTEGER NOT NULL,
  PRIMARY KEY (channel, chat, thread, sender)
) WITHOUT ROWID;

CREATE TABLE history (
  channel TEXT NOT NULL,
  chat    TEXT NOT NULL,
  thread  TEXT NOT NULL,
  id      INTEGER NOT NULL,
  line    TEXT NOT NULL,
  at      INTEGER NOT NULL,
  PRIMARY KEY (channel, chat, thread, id)
) WITHOUT ROWID;

CREATE TABLE notes (
  channel   TEXT NOT NULL,
  namespace TEXT NOT NULL,
  chat      TEXT NOT NULL,
  number    INTEGER NOT NULL,
  author    TEXT NOT NULL,
  text      TEXT NOT NULL,
  PRIMARY KEY (channel, namespace, chat, number)
) WITHOUT ROWID;

CREATE TABLE loops (
  channel TEXT NOT NULL,
  id      TEXT NOT NULL,
  chat    TEXT NOT NULL,
  job     TEXT NOT NULL,
  due     INTEGER,                   -- NULL is disabled
  PRIMARY KEY (channel, id)
) WITHOUT ROWID;

CREATE TABLE spending (
  channel TEXT NOT NULL,
  sender  TEXT NOT NULL,
  turn    TEXT NOT NULL,
  at      INTEGER NOT NULL,
  PRIMARY KEY (channel, sender, turn)
) WITHOUT ROWID;
