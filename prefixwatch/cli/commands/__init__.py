"""One module for each command, named after it, that defines `command`.

A module imports anything heavy inside its function, so that `--help` stays quick.
"""
