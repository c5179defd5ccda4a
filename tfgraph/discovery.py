"""Imports the modules whose decorators fill a table, so that adding a family means adding one file."""

import importlib
import pkgutil


def import_modules(package: str) -> None:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")
