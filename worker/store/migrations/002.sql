-- The bot that each channel last connected as.
CREATE TABLE accounts (
  channel TEXT PRIMARY KEY,
  account TEXT NOT NULL
) WITHOUT ROWID;

-- A side question says for itself what its origin used to imply.
UPDATE inbox SET request = json_set(request, '$.readOnly', json('true'), '$.ephemeral', json('true'))
WHERE request ->> '$.origin' = 'aside';
