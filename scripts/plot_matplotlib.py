"""Draw a curve file with pandas and matplotlib: a panel for each problem and sweep value.

Usage: python scripts/plot_matplotlib.py DIR/regret.csv regret.png
"""

import argparse
import math
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("curves", type=Path, help="regret.csv, reward.csv, simple_regret.csv or best_action_rate.csv")
parser.add_argument("picture", type=Path, help="a .png, .pdf or .svg file to write")
arguments = parser.parse_args()

curves = pd.read_csv(arguments.curves, converters={"problem": str, "policy": str})
sweeps = list(curves.columns[2 : curves.columns.get_loc("step")])
panels = curves.groupby(["problem", *sweeps], sort=False)
columns = math.ceil(math.sqrt(len(panels)))
rows = math.ceil(len(panels) / columns)

plt.style.use(["tableau-colorblind10", {"text.parse_math": False}])
figure = plt.figure(figsize=(5 * columns, 3.5 * rows), layout="constrained")
for place, ((problem, *values), panel) in enumerate(panels, start=1):
    title = ", ".join([problem, *(f"{name}={value}" for name, value in zip(sweeps, values, strict=True))])
    axes = figure.add_subplot(rows, columns, place, title=title, xlabel="step", ylabel=arguments.curves.stem)
    for policy, curve in panel.groupby("policy", sort=False):
        (line,) = axes.plot(curve["step"], curve["mean"], label=policy)
        axes.fill_between(curve["step"], curve["ci_low"], curve["ci_high"], color=line.get_color(), alpha=0.25, lw=0)
    axes.legend()
figure.savefig(arguments.picture, dpi=150)
