-- The bot that each channel last connected as.
CREATE TABLE accounts (
  channel TEXT PRIMARY KEY,
  account TEXT NOT NULL
) WITHOUT ROWID;

-- A side question says for itself what its origin used to imply.
UPDATE inbox SET request = json_set(request, '$.readOnly', json('true'), '$.ephemeral', json('true'))
WHERE request ->> '$.origin' = 'aside';

-- The sessions that a conversation has left, for /resume.
CREATE TABLE earlier_routes (
  channel      TEXT NOT NULL,
  conversation TEXT NOT NULL,
  session      TEXT NOT NULL,
  route        TEXT NOT NULL,
  at           INTEGER NOT NULL,
  PRIMARY KEY (channel, conversation, session)
) WITHOUT ROWID;

-- The conversations behind sent messages, for replies to them.
CREATE TABLE sources (
  channel TEXT NOT NULL,
  chat    TEXT NOT NULL,
  message TEXT NOT NULL,
  source  TEXT NOT NULL,
  at      INTEGER NOT NULL,
  PRIMARY KEY (channel, chat, message)
) WITHOUT ROWID;

-- A request's row outlasts its answer, and says where it was shown.
ALTER TABLE permissions ADD COLUMN open INTEGER NOT NULL DEFAULT 0;
ALTER TABLE permissions ADD COLUMN shown TEXT NOT NULL DEFAULT '{}';

-- Commands that run unasked in a conversation. A pattern has no digest.
CREATE TABLE grants (
  id           INTEGER PRIMARY KEY,
  channel      TEXT NOT NULL,
  conversation TEXT NOT NULL,
  digest       TEXT NOT NULL,
  command      TEXT NOT NULL,
  owner        TEXT NOT NULL,
  grantor      TEXT NOT NULL,
  at           INTEGER NOT NULL,
  UNIQUE (channel, conversation, digest, command)
);

-- The turns that changed files. The daemon has their checkpoints.
CREATE TABLE changes (
  channel      TEXT NOT NULL,
  id           TEXT NOT NULL,
  conversation TEXT NOT NULL,
  turn         TEXT NOT NULL,
  at           INTEGER NOT NULL,
  undone       INTEGER NOT NULL DEFAULT 0,  -- orders the undone ones
  note         TEXT NOT NULL DEFAULT '',    -- what the agent is yet to be told
  PRIMARY KEY (channel, id)
) WITHOUT ROWID;
CREATE INDEX changes_conversation ON changes (channel, conversation, at);

-- A decided request stays until its sender has been told, and a denied one for its hour.
ALTER TABLE pairing_requests ADD COLUMN target TEXT NOT NULL DEFAULT '{}';
ALTER TABLE pairing_requests ADD COLUMN decision TEXT NOT NULL DEFAULT '';
ALTER TABLE pairing_requests ADD COLUMN told INTEGER NOT NULL DEFAULT 0;
ALTER TABLE pairing_approvals ADD COLUMN name TEXT NOT NULL DEFAULT '';

-- IDs count up by one. The text can be large, so it comes last.
CREATE TABLE audit (
  id           INTEGER PRIMARY KEY,
  at           INTEGER NOT NULL,
  channel      TEXT NOT NULL,
  key          TEXT UNIQUE,          -- keeps a replayed event out
  chat         TEXT NOT NULL,
  sender       TEXT NOT NULL,
  sender_name  TEXT NOT NULL,
  turn         TEXT NOT NULL,
  kind         TEXT NOT NULL,
  decision     TEXT NOT NULL,
  settled_by   TEXT NOT NULL,
  decider      TEXT NOT NULL,
  decider_name TEXT NOT NULL,
  grant_used   TEXT NOT NULL,
  what         TEXT NOT NULL
);
CREATE INDEX audit_at ON audit (at);

CREATE TABLE usage (
  day         TEXT NOT NULL,
  channel     TEXT NOT NULL,
  sender      TEXT NOT NULL,
  currency    TEXT NOT NULL,
  sender_name TEXT NOT NULL,
  turns       INTEGER NOT NULL,
  input       INTEGER NOT NULL,
  output      INTEGER NOT NULL,
  cost        REAL NOT NULL,
  at          INTEGER NOT NULL,
  PRIMARY KEY (day, channel, sender, currency)
) WITHOUT ROWID;

-- Agents report a session's running total, of which a turn's cost is the growth.
CREATE TABLE session_costs (
  channel TEXT NOT NULL,
  session TEXT NOT NULL,
  cost    REAL NOT NULL,
  at      INTEGER NOT NULL,
  PRIMARY KEY (channel, session)
) WITHOUT ROWID;
