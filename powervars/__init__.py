"""Model physical systems by their power variables."""
