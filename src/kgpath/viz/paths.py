"""The figure of the relation paths that agents take."""

from matplotlib.figure import Figure

from kgpath.answering.presentation.plain_text import percent
from kgpath.viz.selection import Relations, Runs, check_top, subjects, trained
from kgpath.viz.sheet import GREY, MARGIN, SMALL, Sheet, colour


def plot_paths(runs: Runs, *, relation: Relations = None, top: int = 5) -> Figure:
    """Each agent's `top` paths by their share of its successful walks (AttnPath, Table 4)."""
    check_top(top)
    sheet = Sheet(7.0, "Most frequent paths", "The share of the agent's successful walks between training pairs.")
    for number, (label, run, name) in enumerate(trained(subjects(runs, relation))):
        sheet.paragraph(label, colour(number), bold=True)
        walked = run.paths(relation=name, top=top).query("frequency > 0")
        for row in walked.itertuples():
            sheet.y = sheet.bar(row.path, percent(row.share), row.share, MARGIN, sheet.y, sheet.inner, colour(number))
        if walked.empty:
            sheet.paragraph("The agent found no path.", GREY, size=SMALL)
        sheet.y += 0.1
    return sheet.finish()
