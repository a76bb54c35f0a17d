"""Forecasts one step ahead: their ranks, their cost, and whether their probabilities come true.

python benchmarks/forecasting.py DATA [--valid] [--folder FOLDER]

The cost is that of the whole command `kgpath train --forecast`, which scores every row on all held-out facts. Then the
first 100 forecasts of each held-out period are checked against what happened in it.
"""

import argparse
from pathlib import Path

import numpy as np
from common import measure, provenance, write

import kgpath
from kgpath.api.run import stored_run
from kgpath.evaluation.metrics import reliability
from kgpath.forecasting.scoring import checked_list
from kgpath.storage.stored_forecaster import read_forecaster

LISTED = 100


def check_probabilities(folder: Path, on_validation: bool) -> dict:
    """The mean probability and the true share: by tenths of the scale, and of each period's first facts."""
    run = stored_run(kgpath.open_run(folder))
    forecaster, history = read_forecaster(run.folder, run.config, run.data)
    dating = run.data.dating
    ticks = range(dating.test_from, history.ticks[-1] + 1)
    if on_validation:
        ticks = range(dating.valid_from, dating.test_from)
    relations = np.arange(len(history.relations))
    rows = []
    for tick in ticks:
        probability, happened = checked_list(forecaster, history, tick, relations, LISTED)
        rows.append([np.arange(len(probability)), probability, happened])
    place, probability, happened = np.concatenate(rows, axis=1)

    def compared(facts: float, stated: float, true: float) -> dict:
        return {"facts": int(facts), "stated": round(stated / facts, 3), "true": round(true / facts, 3)}

    first = {top: place < top for top in (10, LISTED)}
    gaps = [abs(stated.mean() - true.mean()) for _, stated, true in rows]
    return {
        "mean_gap_of_a_period": round(float(np.mean(gaps)), 3),
        "first": {
            top: compared(kept.sum(), probability[kept].sum(), happened[kept].sum()) for top, kept in first.items()
        },
        "tenths": [compared(*row) for row in reliability(probability, happened).tolist() if row[0]],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--valid", action="store_true", help="Score the validation periods, and record nothing.")
    parser.add_argument("--folder", type=Path, default=Path("runs/forecasting"))
    arguments = parser.parse_args()
    folder = arguments.folder / arguments.data
    folder.mkdir(parents=True, exist_ok=True)
    result = provenance()
    command = f"train --data {arguments.data} --forecast" + " --set evaluate_on=valid" * arguments.valid
    cost, metrics = measure(command, folder)
    result |= cost | {"overall": metrics["overall"]}
    print(result, flush=True)
    result |= check_probabilities(folder / "run", arguments.valid)
    print(result["mean_gap_of_a_period"], result["first"], result["tenths"])
    if not arguments.valid:
        write(f"forecasting-{arguments.data}", result)


if __name__ == "__main__":
    main()
