"""Draw the figures and tables again from saved runs, with no training.

python -m experiments.redraw --results=results/20newsgroups,results/arxiv --out=figures
"""

from collections import defaultdict
from pathlib import Path

from absl import flags

from experiments.studies import figures, tables
from experiments.studies.records import Study, read_study
from experiments.support import command
from medjax.cli.arguments import define_path
from medjax.paths import as_path, write_files


def redraw(folders: list[Path], out: Path) -> str:
    """Write figures with a panel for each folder, and tables.md, whose text is returned."""
    studies: dict[str, list[Study]] = defaultdict(list)
    for path in (path for folder in folders for path in sorted(folder.glob("*.json"))):
        studies[path.stem].append(read_study(path))
    if not studies:
        raise ValueError("there is no study in those folders; name the --out of an experiment")
    for name, (study, draw) in figures.FIGURES.items():
        if study in studies:
            figures.save(out / f"{name}.png", studies[study], draw)
    parts = ["## sparsity", tables.sparsity(studies["variants"])] if "variants" in studies else []
    for name, each in studies.items():
        if name.startswith("ablation"):
            figures.save(out / f"{name}.png", each, figures.score_against_time)
        parts.append(f"## {name}")
        for one in each:
            parts += [tables.arms(one), *([tables.best_of_grid(one)] if name == "grid" else [])]
    text = "\n\n".join(parts) + "\n"
    write_files({out / "tables.md": text.encode()})
    return text


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list("results", None, "The --out folders of experiments.", values, required=True)
    define_path(values, "out", "The folder to write to.", required=True)


def run(values: flags.FlagValues) -> None:
    print(redraw(list(map(as_path, values.results)), Path(values.out)))


if __name__ == "__main__":
    command.main(define_flags, run)
