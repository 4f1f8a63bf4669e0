"""Measures aaPU, repeats the experiments of its slides, and prints the tables of its README.

Each fit is saved as it ends, so the same command goes on where it was stopped. After a change to
the library or to a setting, delete the experiment's folder under RESULTS.
"""

from pathlib import Path

from benchmarks import options

from . import accuracy, experiments, figures, summaries
from .problems import Sources
from .store import Store

_SIZED = ["cifar_pixels", "epoch_time"]
_ACCURACY = ["few_known", "tables", "ablation", "gain_map", "convolution"]
_ALL = [*_ACCURACY, "more_positives", "histograms", "plane", "design", "cifar_features"]
_ALL += _SIZED


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("results", type=Path, help="where features and results are kept")
    parser.add_argument("--only", nargs="+", choices=_ALL, default=_ALL, metavar="EXPERIMENT")
    parser.add_argument("--fashion", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--figures", type=Path, metavar="FOLDER", help="where to write the PNGs")
    parser.add_argument("--full-size", action="store_true", help="CIFAR-10's pixels, for a GPU")
    args = options.parse(parser)
    store = Store(args.results, args.seeds)
    sources = Sources(args.data, args.fashion, store)
    for name in args.only:
        run = getattr(accuracy if name in _ACCURACY else experiments, name)
        results = run(sources, *[args.full_size] * (name in _SIZED))
        print(f"\n{name}\n{getattr(summaries, name)(results).to_string()}\n", flush=True)
        if args.figures and (draw := getattr(figures, name, None)):
            figures.save(draw(results), args.figures / f"aapu-{name.replace('_', '-')}.png")


if __name__ == "__main__":
    main()
