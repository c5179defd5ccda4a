"""The commands `tfgraph` and `tfgraph-opt`: arguments and printing."""
