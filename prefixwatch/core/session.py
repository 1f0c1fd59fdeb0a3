"""What the service and the dashboard both know about a signed-in viewer."""

SESSION_COOKIE = "prefixwatch_session"
