# The entry points of pyproject.toml, for one who has only put build/python on the path.
import('fs').copyfile('METADATA')
import('fs').copyfile('entry_points.txt')
