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
