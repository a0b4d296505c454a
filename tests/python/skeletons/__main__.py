"""Exports the benchmark's models, and keeps their skeletons."""

from bench import zoo
from skeletons import strip

for name in zoo.HEADLINE:
    strip(zoo.exported(name, 1), name)
