"""Figures, the HTML report and TensorBoard logs. The names in `__all__` are public.

Each `plot_` function returns a matplotlib `Figure`, which a notebook shows and `savefig` writes.
"""

from kgpath.viz.attention import plot_attention, plot_attention_comparison
from kgpath.viz.curves import plot_divine, plot_success
from kgpath.viz.explanation import plot_explanation
from kgpath.viz.flow import plot_flow
from kgpath.viz.paths import plot_paths
from kgpath.viz.reliability import plot_reliability
from kgpath.viz.report import write_report
from kgpath.viz.selection import compare_attention
from kgpath.viz.tensorboard import write_tensorboard
from kgpath.viz.walk import plot_walk

__all__ = [
    "compare_attention",
    "plot_attention",
    "plot_attention_comparison",
    "plot_divine",
    "plot_explanation",
    "plot_flow",
    "plot_paths",
    "plot_reliability",
    "plot_success",
    "plot_walk",
    "write_report",
    "write_tensorboard",
]
