"""Readers of phone recordings and GPS tracks. Start at `read`; `kinds` and `options` load no numpy."""
