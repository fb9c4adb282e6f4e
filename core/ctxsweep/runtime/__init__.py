"""All that ships in the light wheel: messages, token counting, strategies and the middleware."""
