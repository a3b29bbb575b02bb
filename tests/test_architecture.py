"""The layers of docs/architecture.md: imports point down, and form no cycle."""

import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "src" / "showerproof"

# From the bottom up. A module belongs to the longest prefix of its name.
LAYERS = [
    "showerproof",
    "showerproof.user_code",
    "showerproof.engine",
    "showerproof.jets",
    "showerproof.samples",
    "showerproof.processors",
    "showerproof.models",
    "showerproof.analysis.statistics",
    "showerproof.analysis",
    "showerproof.analysis.results",
    "showerproof.analysis.report",
    "showerproof.run",
]


def read_sources(directory, prefix):
    """Return the text of each module by name. Unlike rglob, this follows the symbolic links."""
    sources = {}
    for path in directory.iterdir():
        if path.suffix == ".py":
            sources[f"{prefix}.{path.stem}"] = path.read_text()
        elif (path / "__init__.py").exists():
            sources |= read_sources(path, f"{prefix}.{path.name}")
    return sources


def build_import_graph(sources):
    """Return the modules that each imports, also inside functions and for type checking."""
    graph = {name: set() for name in sources}
    for module, text in sources.items():
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names} & sources.keys()
            elif isinstance(node, ast.ImportFrom):
                names = {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
                graph[module] |= names & sources.keys()
    return graph


def get_layer(module):
    return LAYERS.index(max((name for name in LAYERS if module.startswith(f"{name}.")), key=len))


def find_upward_imports(graph):
    return [(a, b) for a in graph for b in graph[a] if get_layer(b) > get_layer(a)]


def find_cycle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def find_package_cycle(graph):
    """Return a cycle between directories, where a package's own modules count as one node."""
    packages = {}
    for module, imports in graph.items():
        package = module.rpartition(".")[0]
        imported_packages = {name.rpartition(".")[0] for name in imports} - {package}
        packages.setdefault(package, set()).update(imported_packages)
    return find_cycle(packages)


@pytest.fixture(scope="module")
def sources():
    return read_sources(PACKAGE, "showerproof")


@pytest.mark.parametrize("find_violation", [find_upward_imports, find_cycle, find_package_cycle])
def test_imports_point_down_without_cycles(sources, find_violation):
    graph = build_import_graph(sources)
    assert "showerproof.run.stages.summary" in graph["showerproof.run.api"]
    assert not find_violation(graph)


@pytest.mark.parametrize(
    ("module", "statement", "find_violation"),
    [
        ("engine.queue", "import showerproof.jets.settings", find_upward_imports),
        (
            "analysis.results.matrix",
            "from showerproof.analysis.report import page",
            find_upward_imports,
        ),
        ("run.stages.fits", "def f():\n from showerproof.run.stages.train import x", find_cycle),
        ("samples.labels", "from showerproof.samples.readers.trees import x", find_package_cycle),
    ],
)
def test_checks_detect_a_planted_import(sources, module, statement, find_violation):
    name = f"showerproof.{module}"
    assert find_violation(build_import_graph(sources | {name: sources[name] + statement}))


def test_driver_imports_no_generator_or_training_library():
    code = (
        "import sys; from showerproof.run import api; api.load_study('paper'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    slow_modules = {
        "pythia8mc",
        "coffea",
        "fastjet",
        "keras",
        "sklearn",
        "numba",
        "pandas",
        "uproot",
    }
    assert not slow_modules & set(modules)
