"""Readers of phone recordings and GPS tracks. Start at `read`; `kinds` loads no numpy."""
