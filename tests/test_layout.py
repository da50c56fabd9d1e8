"""Imports point down the layers only."""

import ast
from pathlib import Path

import sklearn_kt

PACKAGE = Path(sklearn_kt.__file__).parent
LAYERS = [
    "_compute",
    "sequences",
    "datasets",
    "preprocessing",
    "models",
    "serving",
    "evaluation",
    "probes",
    "report",
]


def imports():
    for height, layer in enumerate(LAYERS):
        for file in (PACKAGE / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text())):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("sklearn_kt."):
                    yield file.relative_to(PACKAGE), height, node.module.split(".")[1]


def test_no_layer_imports_a_higher_one():
    found = list(imports())
    assert (Path("models/_base.py"), LAYERS.index("models"), "sequences") in found
    assert [(file, used) for file, height, used in found if used in LAYERS[height + 1 :]] == []
