-- `id` is that of the event on which a verdict was given. `window` and `box` are JSON, in shares of the picture.
CREATE TABLE lessons (
    id TEXT PRIMARY KEY,
    camera TEXT NOT NULL,
    teaches TEXT NOT NULL,
    unix_s REAL NOT NULL,
    window TEXT NOT NULL,
    box TEXT NOT NULL,
    jpeg BLOB NOT NULL
);
CREATE INDEX lessons_by_camera ON lessons (camera, teaches);
