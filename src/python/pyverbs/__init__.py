"""Loads the real pyverbs in its own place, and adds the providers of this directory to it.

softhca puts the parent directory first in PYTHONPATH. So nothing here runs until a program imports
pyverbs, and Python's start-up hooks remain the user's."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec

HERE = os.path.dirname(os.path.abspath(__file__))


def is_softhcas(directory: str) -> bool:
    """True of an enclosing softhca's directory too, which would otherwise lead back here."""
    return os.path.exists(os.path.join(directory, "pyverbs/providers/hns/_softhca_layout.py"))


def find_real_package() -> ModuleSpec | None:
    path = [directory for directory in sys.path if not is_softhcas(directory)]
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    specs = (finder.find_spec("pyverbs", path if finder is PathFinder else None)
             for finder in finders)
    # A finder that wraps PathFinder searches all of sys.path, and finds this file again.
    return next((spec for spec in specs if spec and spec.origin != __file__), None)


def load_real_package() -> None:
    spec = find_real_package()
    if not spec or not spec.loader:
        raise ModuleNotFoundError("No module named 'pyverbs'", name="pyverbs")
    # An import yields whatever it finds in sys.modules when this file ends.
    package = sys.modules["pyverbs"] = module_from_spec(spec)
    spec.loader.exec_module(package)

    # Last, so that a vendor's own build of a provider prevails.
    package.__path__.append(HERE)
    providers = importlib.import_module("pyverbs.providers")
    ours = os.path.join(HERE, "providers")
    if ours not in providers.__path__:  # only a namespace package follows its parent's path
        providers.__path__.append(ours)


load_real_package()
