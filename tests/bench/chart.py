"""Draws the stream rows as bars: ours against each peer."""

import matplotlib
from matplotlib.figure import Figure

OURS, PEER, OTHER, INK = "#1a7f4b", "#56606b", "#b9c0c8", "#1f2328"
BAR_INCHES = 0.27

# For each row: what it shows, and the unit of its bars.
PANELS = {
    "small-stream": (
        "A stream of 16×256 frames, three layers: time a frame (lower is better)",
        "µs",
    ),
    "lone-frame": ("One frame at a time: median latency (lower is better)", "µs"),
    "large-stream": ("32 MiB buffers: throughput each way (higher is better)", "GB/s"),
}


def draw_panel(axes, record):
    title, unit = PANELS[record["name"]]
    times = {"cudamatrix": record["ours"] / 1e6, **record["peer_seconds"]}
    names = sorted(times, key=times.get)
    values = [
        times[name] * 1e6 if unit == "µs" else record["bytes"] / times[name] / 1e9 for name in names
    ]
    colours = {"cudamatrix": OURS, record["peer_name"]: PEER}
    labels = [
        f"{value:,.{2 if value < 10 else 1}f} {unit}"
        + (f", {record['ratio']:.2f}× the speed of the peer" if name == "cudamatrix" else "")
        + (", the peer" if name == record["peer_name"] else "")
        for name, value in zip(names, values, strict=True)
    ]
    bars = axes.barh(names, values, 0.72, color=[colours.get(name, OTHER) for name in names])
    axes.bar_label(bars, labels, padding=4)
    axes.get_yticklabels()[names.index("cudamatrix")].set_fontweight("bold")
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
    # Room for the labels, of which ours is the longest.
    reach = max(1.3 * max(values), 2.1 * values[names.index("cudamatrix")])
    axes.set(xticks=[], xlim=(0, reach), ylim=(len(names) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw(records, path):
    shown = [record for record in records if record["name"] in PANELS and "ratio" in record]
    if not shown:
        raise ValueError(f"no chart is drawn, since none of {', '.join(PANELS)} has a result")
    bars = [len(record["peer_seconds"]) + 1 for record in shown]
    # With a fixed salt and no date, the same results give the same file.
    style = {"font.size": 9, "text.color": INK, "svg.hashsalt": "cudamatrix"}
    with matplotlib.rc_context(style):
        height = BAR_INCHES * (sum(bars) + 2 * len(shown) + 1)
        figure = Figure((9, height), layout="constrained")
        figure.get_layout_engine().set(h_pad=0.1, w_pad=0.1)
        panels = figure.subplots(len(shown), squeeze=False, height_ratios=bars)
        for axes, record in zip(panels[:, 0], shown, strict=True):
            draw_panel(axes, record)
        figure.supxlabel(shown[0]["device"], x=0.99, ha="right", fontsize=8, color=PEER)
        figure.savefig(path, metadata={"Date": None})
