"""The weekly and monthly cost report: its figures, its wording and its formats."""
