"""Mixing the members' scores into one."""
