"""What all plots share. Matplotlib is imported only when one is drawn."""

from typing import Any

#: Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#777777"

_DASHES = ("-", "--", ":", "-.")


def line_style(number: int) -> dict[str, str]:
    """``color`` and ``linestyle`` of a plot's nth line: the dashes change once colours repeat."""
    lap, colour = divmod(number, len(PALETTE))
    return {"color": PALETTE[colour], "linestyle": _DASHES[lap % len(_DASHES)]}


def axes(ax: Any = None, figsize: tuple[float, float] = (6.4, 4.0)) -> Any:
    """The given axes, or those of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=figsize, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain_text(label: Any, width: int = 40) -> str:
    """A user's label, cut to ``width``, in a form that Matplotlib shows as it is."""
    text = " ".join(str(label).split())
    if len(text) > width:
        tail = width // 3  # codes such as those of a curriculum differ at the end
        text = text[: width - 1 - tail] + "…" + text[len(text) - tail :]
    # Dollars would start a formula, and legends skip a label that starts with an underscore.
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")
