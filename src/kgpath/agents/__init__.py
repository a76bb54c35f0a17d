"""The papers' walking agents: a policy a file, their `rewards`, and in `walk` all that they share."""
