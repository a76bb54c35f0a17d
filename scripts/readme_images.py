"""Draw the manual's pictures, two from a NELL-995 run: python scripts/readme_images.py [RUN]"""

import argparse
from pathlib import Path

import kgpath
from kgpath import viz

RELATIONS = ("athletePlaysSport", "athleteHomeStadium")
ENTITY = "concept_athlete_peyton_manning"
IMAGES = Path(__file__).parents[1] / "docs" / "images"
DPI = 150


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?", type=Path, default=Path("runs/readme"), help="trained if it is missing")
    folder = parser.parse_args().run
    run = kgpath.open_run(folder) if folder.exists() else kgpath.train("nell-995", RELATIONS, out=folder)

    relation = RELATIONS[1]
    best = run.predict(relation=relation, top=1).iloc[0]
    figures = {
        "attention": viz.plot_attention(run, ENTITY, relation=relation, top=7),
        "explanation": viz.plot_explanation(run.explain(best["head"], best["tail"], relation=relation)),
        "flow": viz.plot_flow(kgpath.train("sample", "worksFor", settings={"flow.depths": [4]}), "Ada Quarry"),
    }
    IMAGES.mkdir(exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(IMAGES / f"{name}.png", dpi=DPI)
        print(IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
