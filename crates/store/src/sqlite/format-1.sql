-- Times are milliseconds since 1970.
CREATE TABLE searches (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    tenant TEXT NOT NULL,
    fleet INTEGER NOT NULL,
    status BLOB NOT NULL,
    calls INTEGER NOT NULL DEFAULT 0,
    entries INTEGER NOT NULL,
    messages INTEGER NOT NULL DEFAULT 0,
    owner TEXT,
    fence INTEGER NOT NULL DEFAULT 0,
    rested INTEGER -- NULL while active
);
CREATE INDEX searches_by_tenant ON searches (tenant, number);
CREATE INDEX searches_by_rest ON searches (rested, tenant);

CREATE TABLE journal (
    search TEXT NOT NULL REFERENCES searches (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    entry BLOB NOT NULL,
    PRIMARY KEY (search, position)
);
CREATE TABLE inbox (
    search TEXT NOT NULL REFERENCES searches (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    message BLOB NOT NULL,
    PRIMARY KEY (search, position)
);

CREATE TABLE owners (name TEXT PRIMARY KEY, until INTEGER NOT NULL, adopts INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE wakes (owner TEXT, search TEXT, PRIMARY KEY (owner, search)) WITHOUT ROWID;
CREATE TABLE ledger (
    tenant TEXT PRIMARY KEY,
    calls INTEGER NOT NULL,
    cache_hits INTEGER NOT NULL,
    images INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE gates (
    name TEXT PRIMARY KEY,
    paused_until INTEGER NOT NULL DEFAULT 0,
    memory INTEGER NOT NULL DEFAULT 0 -- the longest period that anyone has asked about
) WITHOUT ROWID;
CREATE TABLE permits (gate TEXT, name TEXT, moment INTEGER NOT NULL, PRIMARY KEY (gate, name)) WITHOUT ROWID;
CREATE INDEX permits_by_moment ON permits (gate, moment);
CREATE TABLE places (
    gate TEXT,
    tenant TEXT,
    virtual_time REAL NOT NULL,
    weight INTEGER NOT NULL,
    until INTEGER NOT NULL,
    waits_for TEXT NOT NULL, -- 'quota', 'slot', or '' just after being served
    PRIMARY KEY (gate, tenant)
) WITHOUT ROWID;
CREATE TABLE locks (name TEXT PRIMARY KEY, holder TEXT NOT NULL, until INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE documents (collection TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (collection, key));
