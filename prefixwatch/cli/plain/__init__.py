"""The commands that work with the client alone, so they need neither Typer nor the server extra."""

COMMANDS = {
    "doctor": "Check the way from this machine's hooks to the service.",
    "run": "Run a Python program with every client watched.",
}
