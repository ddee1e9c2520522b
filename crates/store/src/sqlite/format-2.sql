-- The latest time that the store has seen, and how far the store's time is ahead of the machine's.
CREATE TABLE clock (latest INTEGER NOT NULL, ahead INTEGER NOT NULL);
INSERT INTO clock VALUES (0, 0);
