"""Three worked jobs. `python -m examples.NAME` runs one, with `fieldq` on the PATH."""
