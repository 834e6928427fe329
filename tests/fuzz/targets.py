"""The fuzz targets, and the inputs that are kept for each."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parent
TARGETS = ["rings", "roce", "cm", "options"]


def inputs_of(target):
    return sorted(FOLDER.glob(f"inputs/{target}/*"))
