"""One module for each operation. spec.py says what it holds."""
