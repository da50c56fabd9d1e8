"""Build with: sphinx-build -W docs docs/_build"""

import sklearn_kt

project = "sklearn_kt"
release = sklearn_kt.__version__
copyright = "the sklearn_kt developers"

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
html_theme = "furo"
default_role = "literal"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator,ClassifierMixin"}
templates_path = ["_templates"]
exclude_patterns += templates_path
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "download_all_examples": False,
    "write_computation_times": False,
}
