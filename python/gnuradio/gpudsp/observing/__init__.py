"""The blocks of an observation: a simulated sky, a tracker, and a sink for files."""
