"""From files, names and objects to a `Dataset`, and from a `Dataset` to each relation's `Task`."""
