"""IR to IR, one pass a file. A pass takes a `Program`, and changes it in place."""
