"""What the papers show rather than score: paths, attention and curves. Each comes from the runs of one seed."""

from collections.abc import Callable, Sequence
from io import BytesIO
from typing import TYPE_CHECKING, Any

from kgpath.api.run import Run
from kgpath.papers.experiments import Experiment, ExperimentFolder
from kgpath.support.files import write_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Example = Callable[[ExperimentFolder, Sequence[str], int], dict[str, Any]]

_TOP = 5  # as many paths as AttnPath's Table 4 lists
_CAPITAL_OF = "administrative_division_capital_relationship/administrative_division"
# Each data set's task in that table: its name there, and its relation.
_PATH_TASKS = {
    "nell-995": ("athletePlaysInLeague", "athletePlaysInLeague"),
    "fb15k-237": ("capitalOf", _CAPITAL_OF),
}
# The shares that the table gives.
_PUBLISHED_SHARES = {
    ("athletePlaysInLeague", "DeepPath"): (0.285, 0.245, 0.132, 0.024, 0.024),
    ("athletePlaysInLeague", "AttnPath"): (0.700, 0.195, 0.043, 0.034, 0.006),
    ("capitalOf", "DeepPath"): (0.832, 0.053, 0.044, 0.018, 0.009),
    ("capitalOf", "AttnPath"): (0.891, 0.030, 0.024, 0.018, 0.012),
}
# The paper's row for Ventura is left out, since its relation is none of the 20 tasks.
_ATTENDED = (
    ("nell-995", "concept_ceo_elon_musk", "personLeadsOrganization", "Tesla Motors"),
    ("nell-995", "concept_sportsteam_new_jersey_devils", "teamPlaysSport", "Hockey"),
    ("nell-995", "concept_athlete_brandon_marshall", "athleteHomeStadium", "Invesco Field"),
    ("nell-995", "concept_athlete_brandon_marshall", "athletePlaysSport", "Golf"),
    ("fb15k-237", "Sikhs", "/people/ethnicity/languages_spoken", "Malay"),
    ("fb15k-237", "Anthony Minghella", "/people/person/nationality", "United Kingdom"),
    ("fb15k-237", "Anthony Minghella", "/film/director/film", "BAFTA Award for Best Adapted Screenplay"),
)
_VARIANTS = {
    "DeepPath TransD": "deeppath-transd",
    "AttnPath": "attnpath-plain",
    "AttnPath MS/RR": "attnpath-msrr",
    "AttnPath Force": "attnpath",
}


def paths(experiments: ExperimentFolder, data: Sequence[str], seed: int) -> dict[str, Any]:
    """AttnPath's Table 4."""
    rows = []
    for name, (task, relation) in _PATH_TASKS.items():
        if name not in data:
            continue
        for label, method in (("DeepPath", "deeppath-transd"), ("AttnPath", "attnpath")):
            section = {"section": f"{task}: {label}"}
            run = experiments.run(Experiment(name, method, seed))
            if run is None:
                rows.append(section | {"row": "", "ours": None})
                continue
            top = run.paths(relation=relation, top=_TOP)
            for path, share, published in zip(top["path"], top["share"], _PUBLISHED_SHARES[task, label], strict=False):
                rows.append(section | {"row": path, "published": published, "ours": round(share, 4)})
    note = "Shares of the successful walks. The published share is that of the same rank, perhaps of another path."
    return {"title": "AttnPath, Table 4: the most frequent paths", "note": note, "rows": rows}


def attention(experiments: ExperimentFolder, data: Sequence[str], seed: int) -> dict[str, Any]:
    """AttnPath's Table 5."""
    rows = []
    for name, entity, relation, published in _ATTENDED:
        if name not in data:
            continue
        section = {"section": f"{entity} under {relation} (first in the paper: {published})"}
        run = experiments.run(Experiment(name, "attnpath", seed))
        if run is None:
            rows.append(section | {"row": "", "ours": None})
            continue
        top = run.attention(entity, relation=relation)[:_TOP]
        rows += [section | {"row": row.neighbor, "ours": round(row.weight, 4)} for row in top.itertuples()]
    return {"title": "AttnPath, Table 5: the neighbours with most attention", "note": None, "rows": rows}


def success(experiments: ExperimentFolder, data: Sequence[str], seed: int) -> dict[str, Any]:
    """AttnPath's Figure 2."""
    from kgpath.viz import plot_success

    runs, trained = _runs(experiments, _VARIANTS, data, seed)
    rows = []
    figures = []
    for relation in ("athletePlaysInLeague", "organizationHeadquarteredInCity"):
        for label, run in runs.items():
            total = run and round(run.history(relation=relation)["success_total"].iloc[-1], 4)
            rows.append({"section": relation, "row": label, "ours": total})
        if trained:
            figure = plot_success(trained, relation=relation)
            figures.append(_save(figure, experiments, f"attnpath-figure-2-{relation}"))
    note = "The share of all training episodes that succeeded. The paper gives curves, and no figures."
    return {"title": "AttnPath, Figure 2: success in training", "note": note, "rows": rows, "figures": figures}


def new_paths(experiments: ExperimentFolder, data: Sequence[str], seed: int) -> dict[str, Any]:
    """DIVINE's Figure 2."""
    from kgpath.viz import plot_divine

    methods = {"path-based GAIL": "deeppath-divine", "original GAIL": "deeppath-gail"}
    runs, trained = _runs(experiments, methods, data, seed)
    rows: list[dict[str, Any]] = []
    for label, run in runs.items():
        if run is None:
            rows.append({"section": label, "row": "", "ours": None})
            continue
        for name, metrics in run.metrics["relations"].items():
            rows.append({"section": label, "row": name, "ours": metrics["agent"].get("new_paths")})
    figures = [_save(plot_divine(trained, relation="worksFor"), experiments, "divine-figure-2")] if trained else []
    note = "Paths that the agent found beyond the demonstrations, on NELL-995. The picture is of worksFor."
    return {"title": "DIVINE, Figure 2: new paths", "note": note, "rows": rows, "figures": figures}


EXAMPLES: dict[str, Example] = {
    "attnpath-4": paths,
    "attnpath-5": attention,
    "attnpath-figure-2": success,
    "divine-figure-2": new_paths,
}


def _runs(
    experiments: ExperimentFolder, methods: dict[str, str], data: Sequence[str], seed: int
) -> tuple[dict[str, Run | None], dict[str, Run]]:
    """The NELL-995 runs by label, and those of them that exist."""
    asked = methods if "nell-995" in data else {}
    runs = {label: experiments.run(Experiment("nell-995", method, seed)) for label, method in asked.items()}
    return runs, {label: run for label, run in runs.items() if run}


def _save(figure: "Figure", experiments: ExperimentFolder, name: str) -> str:
    picture = BytesIO()
    figure.savefig(picture, dpi=150, format="png")
    write_bytes(experiments.folder / f"{name}.png", picture.getvalue())
    return f"{name}.png"
