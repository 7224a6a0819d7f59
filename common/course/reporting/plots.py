"""./lab plot: draws a set of results with each lab's gnuplot script."""

from collections import ChainMap
from dataclasses import replace
from pathlib import Path

from course.catalog import Lab, all_benchmarks
from course.errors import DONE, one_line, printable
from course.reporting import gnuplot
from course.reporting.cautions import emulated_device
from course.reporting.facts import Differences
from course.reporting.overlay import draw_overlays
from course.reporting.page import render_comparison, render_results
from course.reporting.result_sets import GENERAL, Machine, labs_of, load_machine, load_machines
from course.reporting.results import Results, format_rows
from course.reporting.summary import Summary
from course.roots import Roots, remove_files, replace_files, require_replaceable, shown

# Other people's figures are drawn together, beside the reference machine's.
_PUBLISHED = "published"
REFERENCE = "reference-vm"


def _caption(name: str, results: Results) -> str:
    machine = results.about.get("machine", {})
    kind = "cores" if machine.get("threads_per_core", 1) == 1 else "CPUs"
    facts = [f"{machine['cores']} {kind}" if "cores" in machine else None]
    facts += [f"a quota of {machine['cpu_quota']}" if "cpu_quota" in machine else None]
    facts += [machine.get("filesystem"), machine.get("device")]
    facts += ["FILES IN RAM, NO DISK" if machine.get("in_ram") else None]
    facts += [machine.get("rdma_device")]
    known = ", ".join(str(fact) for fact in facts if fact)
    caption = one_line(f"{name} ({known})" if known else name)[:90]
    emulated = f", EMULATED {emulated_device(machine)[0].split()[0].upper()}"
    return caption + emulated * bool(machine.get("emulated"))


def draw_lab(lab: Lab, machine: Machine) -> dict[str, gnuplot.Plot]:
    # gnuplot gets a clean copy of the rows under a fixed name, and the caption as an argument, so
    # that nothing from a user is ever part of a command.
    results = machine.labs[lab.name]
    table = {f"{lab.name}.csv": format_rows(sorted(results.rows, key=lambda row: row.x))}
    arguments = [".", ".", _caption(machine.name, results)]
    return gnuplot.draw(lab.folder / "plot.gp", arguments, table) if results.rows else {}


def _write_plots(folder: Path, labs: list[Lab], plots: dict[str, gnuplot.Plot]) -> None:
    replace_files({folder / name: plot.wide for name, plot in plots.items()})
    for lab in labs:
        for name in [*(experiment.name for experiment in lab.experiments), "mine"]:
            if lab.name != GENERAL and (stale := f"{lab.name}-{name}.svg") not in plots:
                remove_files([folder / stale])


class ResultsPage:
    """One machine's page. A run draws it after each lab, so what has not changed is kept."""

    def __init__(self, roots: Roots, name: str) -> None:
        self.path = roots.plots(name) / "index.html"
        self._roots, self._name, self._catalog = roots, name, all_benchmarks(roots)
        self._drawn: dict[str, tuple[Results, dict[str, gnuplot.Plot]]] = {}

    def draw(self) -> None:
        require_replaceable(self.path)
        machine = load_machine(self._name, self._roots.data(self._name), self._catalog)
        labs = labs_of(self._catalog, [machine])
        changed = [
            lab for lab in labs if self._drawn.get(lab.name, [None])[0] != machine.labs[lab.name]
        ]
        fresh = {
            lab.name: draw_overlays(self._roots, [lab], [machine])
            if lab.name == GENERAL
            else draw_lab(lab, machine)
            for lab in changed
        }
        _write_plots(self.path.parent, changed, dict(ChainMap(*fresh.values())))
        self._drawn |= {name: (machine.labs[name], plots) for name, plots in fresh.items()}
        plots = dict(ChainMap(*(self._drawn[lab.name][1] for lab in labs)))
        replace_files({self.path: render_results(labs, machine, plots).encode()})


def draw_plots(roots: Roots, name: str) -> Path:
    """Returns the page that shows them."""
    page = ResultsPage(roots, name)
    page.draw()
    return page.path


def _draw_published(roots: Roots, names: list[str]) -> Path:
    catalog = all_benchmarks(roots)
    reference, *published = load_machines(roots, [REFERENCE, *names], catalog)
    labs = labs_of(catalog, published)
    # Of the reference machine, only the experiments that somebody has published.
    matching = {}
    for lab in labs:
        theirs = {
            r.experiment for m in published if lab.name in m.labs for r in m.labs[lab.name].rows
        }
        ours = reference.labs.get(lab.name, Results([], {}))
        matching[lab.name] = replace(ours, rows=[r for r in ours.rows if r.experiment in theirs])
    machines = [Machine(reference.name, matching), *published]
    plots, page = draw_overlays(roots, labs, machines), roots.plots(_PUBLISHED) / "index.html"
    html = render_comparison(labs, Summary(labs, machines), Differences(catalog, machines), plots)
    _write_plots(page.parent, labs, plots)
    replace_files({page: html.encode()})
    return page


def plot(roots: Roots, names: list[str]) -> int:
    """Each name may also be given as its folder, data/NAME. No names means every set."""
    stored = sorted({table.parent.name for table in roots.output.glob("data/*/*.csv")})
    shipped = {folder.name for folder in roots.source.glob(f"data/{_PUBLISHED}-*")}
    chosen = [name.removeprefix("data/").rstrip("/") for name in names or stored or ["local"]]
    for name in chosen:
        if name not in shipped:
            print(printable(shown(draw_plots(roots, name))))
    if shipped & set(chosen):
        print(shown(_draw_published(roots, sorted(shipped))))
    return DONE
