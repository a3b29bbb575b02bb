"""The files at the top of a study's directory, which a successful command replaces together."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

from showerproof.analysis.results.index import RESULT_INDEX_FILE
from showerproof.analysis.results.tables import EXPORT_FILES, FORMAT_1_TABLE_FILES, TABLE_FILES
from showerproof.engine.directory import STUDY_FILE, OutputDirectory, has_status
from showerproof.engine.publishing import FileGroup, PublishedFiles
from showerproof.errors import InputError
from showerproof.hashing import compute_key
from showerproof.models.trained import INDEX_FILE
from showerproof.processors.settings import HISTOGRAM_FILE
from showerproof.run.study.settings import Study
from showerproof.run.study.study_file import STUDY_HEADER, dump_study, read_study

__all__ = ["REPORT_FILE", "Publication"]

REPORT_FILE = "report.html"
_STAGES = "generate", "process", "train", "report"

_FILES_BY_STAGE = {
    "process": (HISTOGRAM_FILE,),
    "train": (*TABLE_FILES, *EXPORT_FILES, INDEX_FILE, RESULT_INDEX_FILE),
    "report": (REPORT_FILE,),
}
_REPORT_PATTERN = re.compile(
    r"figures/(features|kinematics|inputs|lund-planes|robustness|sculpting|efficiency-pt|causes"
    r"|shifts(-pt)?|(matrix|summary)-(auc|rejection50|max_sic)|roc-(?P<shower>.+)"
    r"|images-(charged_\w+|neutral_pt|shower-differences))\.(png|pdf)"
    r"|tables/((shifts|uncertainties)(-other-cuts)?|cuts|distances|causes|correlations|generators"
    r"|flavours|samples|generation|cut-flow"
    r"|(matrix|losses|paper)-(auc|rejection50|max_sic|shifts))\.tex"
)
_FORMAT_1_FILES = {
    "process": (HISTOGRAM_FILE,),
    "train": (*FORMAT_1_TABLE_FILES, INDEX_FILE),
    "report": (REPORT_FILE,),
}
_NEWER_REPORT_FILES = re.compile(r"tables/|figures/(causes|shifts)")


class Publication:
    """The results of one command, which replace those of the last when `commit` is called."""

    def __init__(self, study: Study, directory: OutputDirectory) -> None:
        """Raise `InputError` if the study's files would replace any of the user's."""
        self._study, self._directory = study, directory
        self.files = PublishedFiles(directory.path)
        self._groups: dict[str, FileGroup] = {}
        self._sources: dict[str, Path] = {}
        if not self.files.has_record and has_status(directory.path):
            self._adopt_format_1_files()
        names = {name for group in self.files.groups.values() for name in group.names}
        names |= {
            STUDY_FILE,
            *chain(*_FILES_BY_STAGE.values()),
            *self._list_report_files(study.showers),
        }
        key = _compute_study_key(study)
        # A user may edit the stored study and run it. Their file then stays as it is.
        self._keeps_study_file = (
            "study" in self.files.groups
            and not self.files.is_intact(STUDY_FILE)
            and self._read_stored_key() == key
        )
        self.files.check_replaceable(
            sorted(names - {STUDY_FILE} if self._keeps_study_file else names)
        )

    def add_group(
        self, name: str, key: str, files: Mapping[str, Path | str | None], tasks: Iterable[Path]
    ) -> None:
        """Add the results of one step. Each file is a path, a text, or None to keep it."""
        for file_name, source in files.items():
            if isinstance(source, str):
                path = self._directory.attempts_directory / f"published-{len(self._sources)}"
                path.write_text(source, encoding="utf-8")
                self._sources[file_name] = path
            elif source:
                self._sources[file_name] = source
        task_names = sorted({str(task.relative_to(self._directory.path)) for task in tasks})
        self._groups[name] = FileGroup(key, sorted(files), task_names)

    def commit(self) -> list[str]:
        """Publish the added groups, delete those that they outdate, and return the stages left."""
        text = f"{STUDY_HEADER}, format 1.\n{dump_study(self._study)}"
        files = {STUDY_FILE: None if self._keeps_study_file else text}
        self.add_group("study", _compute_study_key(self._study), files, ())
        outdated_groups, has_changed = [], False
        for name in "study", *_STAGES:
            old_group, new_group = self.files.groups.get(name), self._groups.get(name)
            if new_group:
                has_changed |= not old_group or old_group.key not in (None, new_group.key)
            elif has_changed:
                outdated_groups.append(name)
        self.files.publish_groups(self._groups, self._sources, outdated_groups)
        return [stage for stage in _STAGES if stage not in self.files.groups]

    def _list_report_files(self, showers: Collection[str] | None) -> list[str]:
        """Return the existing files that have the name of a figure or table of a report."""
        paths = chain(*(self._directory.path.glob(f"{name}/*") for name in ("figures", "tables")))
        matches = (_REPORT_PATTERN.fullmatch(f"{path.parent.name}/{path.name}") for path in paths)
        return [
            match[0]
            for match in matches
            if match and (showers is None or match["shower"] in (None, *showers))
        ]

    def _read_stored_key(self) -> str | None:
        with suppress(InputError):
            return _compute_study_key(
                read_study(self._directory.path / STUDY_FILE, checks_files=False)
            )
        return None

    def _adopt_format_1_files(self) -> None:
        path = self._directory.path / STUDY_FILE
        if not (path.is_file() and path.read_bytes().startswith(STUDY_HEADER.encode())):
            return
        self.files.adopt_files("study", self._read_stored_key() or "", [STUDY_FILE])
        self.files.adopt_files("generate", None, [])
        for stage, names in _FORMAT_1_FILES.items():
            if (path.parent / names[0]).exists():
                files = self._list_report_files(None) if stage == "report" else []
                figures = [name for name in files if not _NEWER_REPORT_FILES.match(name)]
                self.files.adopt_files(stage, None, [*names, *figures])
        for file in path.parent.glob("tuning/*.yaml"):
            names = tuple(f"tuning/{file.stem}.{suffix}" for suffix in ("csv", "yaml"))
            self.files.adopt_files(f"tuning {file.stem}", None, names)


def _compute_study_key(study: Study) -> str:
    return compute_key(study.model_dump(mode="json", exclude={"cluster", "device"}))
