"""Local patterns: pure functions from a grey image to maps of codes."""
