CREATE TABLE judgements (
    id TEXT PRIMARY KEY,
    incident TEXT NOT NULL REFERENCES incidents (id) ON DELETE CASCADE,
    verdict TEXT NOT NULL,
    operator TEXT,
    unix_s REAL,
    mask TEXT,
    feedback TEXT
);
CREATE INDEX judgements_by_incident ON judgements (incident);

-- `earlier` is the judgement that the present one replaced, to which an undo goes back.
CREATE TABLE alerts (
    row INTEGER PRIMARY KEY REFERENCES events (row) ON DELETE CASCADE,
    incident TEXT NOT NULL REFERENCES incidents (id) ON DELETE CASCADE,
    urgency INTEGER NOT NULL,
    judgement TEXT,
    earlier TEXT
);
CREATE INDEX alerts_by_incident ON alerts (incident);
CREATE INDEX open_alerts ON alerts (urgency, row, incident) WHERE judgement IS NULL;

-- Vehicles are counted apart from people.
ALTER TABLE counts RENAME TO counts_of_people;
CREATE TABLE counts (
    unix_s INTEGER NOT NULL,
    topic INTEGER NOT NULL,
    direction TEXT NOT NULL,
    vehicles INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (topic, unix_s, direction, vehicles)
) WITHOUT ROWID;
INSERT INTO counts SELECT unix_s, topic, direction, FALSE, count FROM counts_of_people;
DROP TABLE counts_of_people;
