-- A file of reviews as kgpath 0.1.0 wrote it, for the graph `staff()`. Never change it: it stands for users' files.
PRAGMA application_id = 1801941089;
PRAGMA user_version = 1;
CREATE TABLE decisions (
    number INTEGER PRIMARY KEY,
    head TEXT NOT NULL,
    relation TEXT NOT NULL,
    tail TEXT NOT NULL,
    verdict TEXT CHECK (verdict IN ('accepted', 'rejected')),
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX by_fact ON decisions (head, relation, tail);
INSERT INTO decisions VALUES
    (1, 'person 1', 'worksFor', 'firm 2', 'accepted', '2020-01-01 10:00:00'),
    (2, 'person 2', 'worksFor', 'firm 2', 'rejected', '2020-01-01 10:01:00'),
    (3, 'person 3', 'likes', 'firm 0', 'accepted', '2020-01-01 10:02:00'),
    (4, 'person 3', 'likes', 'firm 0', NULL, '2020-01-01 10:03:00');
