"""The commands of `tfgraph`, one a file. `tfgraph.cli.main` lists them."""
