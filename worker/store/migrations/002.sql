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
