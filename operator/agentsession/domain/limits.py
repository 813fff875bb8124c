"""The size limits of a session's spec. They are apart from the models so the CLI need not import those."""

MAX_PROMPT = 100_000
MAX_MESSAGE = 16_000
MAX_MESSAGES = 50
