"""Op declarations, a family to a file."""

from tfgraph.discovery import import_modules

import_modules(__name__)
