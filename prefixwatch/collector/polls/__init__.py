"""What is fetched on a schedule: the providers' usage APIs, and self-hosted engines."""
