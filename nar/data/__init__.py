"""Readers of captioned and labelled pictures."""
