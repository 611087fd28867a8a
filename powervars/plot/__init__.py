"""From plain arrays to figures."""
