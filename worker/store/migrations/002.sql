-- The bot that each channel last connected as.
CREATE TABLE accounts (
  channel TEXT PRIMARY KEY,
  account TEXT NOT NULL
) WITHOUT ROWID;
