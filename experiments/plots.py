"""The results page's plots."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter


def plot_curves(x_values, curves, x_label, y_label, path, *, is_percent_x=False):
    """`curves` maps each label to its accuracies, one for each of `x_values`."""
    figure = Figure(figsize=(5.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, accuracies in curves.items():
        axes.plot(x_values, accuracies, marker="" if is_percent_x else "o", label=name)
    for axis in (axes.yaxis, axes.xaxis)[: 1 + is_percent_x]:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)
