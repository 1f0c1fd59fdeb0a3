"""Scheduled work. Each module here defines `schedule(scheduler, service)`."""
