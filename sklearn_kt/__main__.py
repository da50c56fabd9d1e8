"""``python -m sklearn_kt`` is the ``sklearn-kt`` command."""

from sklearn_kt.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
