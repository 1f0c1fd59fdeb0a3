"""The questions that a person asks while browsing: over time, by task, and by source."""
