"""Writes the version and the entry points of a pyproject.toml as an installer would.

Usage: write_metadata.py PYPROJECT FOLDER
"""

import configparser
import sys
from pathlib import Path

import tomllib

project = tomllib.loads(Path(sys.argv[1]).read_text())["project"]
name, version = project["name"], project["version"]
folder = Path(sys.argv[2], f"{name}-{version}.dist-info")
folder.mkdir()
(folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
entry_points = configparser.ConfigParser()
entry_points.read_dict(project["entry-points"])
with (folder / "entry_points.txt").open("w") as file:
    entry_points.write(file)
