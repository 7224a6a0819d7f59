"""Auditing the course: its tests, its starters, its planted mistakes and its memory orders."""
