"""The course tool: what ./lab runs."""
