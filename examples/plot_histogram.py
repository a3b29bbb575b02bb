"""Draw one observable from a study's histograms.root, as a start for figures of your own.

python examples/plot_histogram.py results/example tau21 tau21.png
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import mplhep
import uproot

directory, observable, figure_file = sys.argv[1:]
plt.style.use(mplhep.style.ROOT)
figure, ax = plt.subplots()
with uproot.open({Path(directory, "histograms.root"): None}) as file:
    showers = file.keys(recursive=False, cycle=False, filter_classname="TDirectory")
    for index, shower in enumerate(showers):
        for label, line_style in ("signal", "-"), ("background", "--"):
            histogram = file[f"{shower}/{label}/{observable}"].to_hist()[::4j]
            style = {"color": f"C{index}", "linestyle": line_style, "label": f"{shower}, {label}"}
            mplhep.histplot(histogram, ax=ax, density=True, yerr=False, flow="none", **style)
ax.set(ylabel="Density", ylim=(0, 1.3 * ax.get_ylim()[1]))
ax.legend(fontsize="xx-small", ncols=2, loc="upper center")
figure.savefig(figure_file)
