"""One module per file format, each between bytes and records."""
from . import docbin
read = docbin.read
