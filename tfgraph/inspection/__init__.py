"""Shows a program as it will run: where each op goes and why, and a picture of it all. Nothing is compiled."""
