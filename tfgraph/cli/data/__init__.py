"""Tensors in the files that commands read and write, and on the terminal."""
