"""The ways to reach people. Each module defines one kind of `Channel`."""
