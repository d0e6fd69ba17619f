"""The package imports under NumPy 1.21, as on Ubuntu 22.04, whichever NumPy is here."""

import ast
from pathlib import Path

import numpy as np

PACKAGE = Path(__file__).parents[1]


def subscripted_classes(text):
    """The lines that have such as np.dtype[Any] outside quotes, as 1.22 allows."""
    return [
        node.lineno
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Subscript)
        and (name := ast.unparse(node.value)).startswith("np.")
        and isinstance(getattr(np, name.removeprefix("np."), None), type)
    ]


def test_no_class_of_numpys_is_subscripted():
    assert subscripted_classes("a: np.dtype[Any]\nb: 'np.dtype[Any]' = np.s_[1]") == [1]
    found = {
        str(file.relative_to(PACKAGE)): lines
        for file in PACKAGE.glob("g*/**/*.py")
        if (lines := subscripted_classes(file.read_text()))
    }
    assert found == {}, "put these annotations in quotes"
