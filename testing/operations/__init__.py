"""Drives the core's operations, and knows their right answers."""
