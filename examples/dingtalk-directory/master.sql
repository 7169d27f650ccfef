-- The flow `identities` finds its rows by their code.
ALTER TABLE identities ADD UNIQUE (code);
