"""Draw the manual's pictures from a run on the sample: python scripts/readme_images.py [RUN]"""

import argparse
from pathlib import Path

import kgpath
from kgpath import viz

RELATION = "worksFor"
ENTITY = "Ada Quarry"
IMAGES = Path(__file__).parents[1] / "docs" / "images"
DPI = 150


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?", type=Path, default=Path("runs/readme"), help="trained if it is missing")
    folder = parser.parse_args().run
    if not folder.exists():
        kgpath.train("sample", RELATION, settings={"flow.depths": [4]}, out=folder)
    run = kgpath.open_run(folder)

    employer = run.predict(ENTITY, top=1)["tail"][0]
    figures = {
        "attention": viz.plot_attention(run, ENTITY, top=7),
        "explanation": viz.plot_explanation(run.explain(ENTITY, employer)),
        "flow": viz.plot_flow(run, ENTITY),
    }
    IMAGES.mkdir(exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(IMAGES / f"{name}.png", dpi=DPI)
        print(IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
