-- A file of reviews of version 2, for the graph `staff()`. Never change it: it stands for users' files.
PRAGMA application_id = 1801941089;
PRAGMA user_version = 2;
CREATE TABLE decisions (
    number INTEGER PRIMARY KEY,
    head TEXT NOT NULL,
    relation TEXT NOT NULL,
    tail TEXT NOT NULL,
    verdict TEXT CHECK (verdict IN ('accepted', 'rejected')),
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
, graph INTEGER REFERENCES graphs);
CREATE INDEX by_fact ON decisions (head, relation, tail);
CREATE TABLE graphs (number INTEGER PRIMARY KEY, sample TEXT NOT NULL UNIQUE);
INSERT INTO graphs VALUES (1, '[["person 2", "worksFor", "firm 2"], ["person 3", "worksFor", "firm 3"]]');
INSERT INTO decisions VALUES (1, 'person 1', 'worksFor', 'firm 2', 'accepted', '2020-01-01 10:00:00', 1);
