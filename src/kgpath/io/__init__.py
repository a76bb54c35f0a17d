"""From files, stores, names and objects to a `Dataset`, and from tables back to files.

`load` is the one door. Behind it, `tables` turns bytes into a `Table` through a library, `roles` decides what its
columns mean, `attributes` reads what is said of entities, and `readers` makes a `Source` of each format's facts.
"""
