"""The study: everything that decides a result."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    FiniteFloat,
    SerializeAsAny,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from showerproof.analysis.statistics.settings import (
    Comparison,
    ShiftSettings,
    TargetPrecision,
    VerdictSettings,
)
from showerproof.engine.resources import Cluster, Device, Resources
from showerproof.jets.settings import FLAVOUR, Images, JetDefinition, Selection
from showerproof.models.rows import FIXED, LEADING_LOG, MatrixLayout, MixedRow, plan_trainings
from showerproof.models.taggers.bdt import Bdt
from showerproof.models.taggers.cnn import Cnn
from showerproof.models.taggers.dnn import Dnn
from showerproof.models.taggers.registry import AnyTagger
from showerproof.processors.settings import DEFAULT_OBSERVABLES, Measurement, UserObservables
from showerproof.run.study.defaults import fill_defaults, fill_inputs, fill_selection
from showerproof.run.study.shift_checks import check_comparisons, check_cuts
from showerproof.samples.detector import Detector, DetectorName
from showerproof.samples.generators.base import Generation, Generator
from showerproof.samples.generators.registry import GENERATORS
from showerproof.samples.labels import LABELS, Label
from showerproof.samples.processes.higgs_qcd import HiggsQcd
from showerproof.samples.processes.registry import AnyProcess
from showerproof.samples.readers.ntuple_settings import NtupleShower, WeightShower
from showerproof.samples.readers.reference import REFERENCE_PROCESS, ReferenceShower
from showerproof.samples.readers.settings import FileShower
from showerproof.samples.showers import Shower
from showerproof.settings import Name, Settings
from showerproof.spelling import suggest_name

__all__ = ["MAX_JETS_PER_CLASS", "Study", "expand_models"]

MAX_JETS_PER_CLASS = 10_000_000
_MIN_AUTO_JETS_PER_CLASS = 30
_AUTO_DEFAULTS = {"target_precision": TargetPrecision(), "max_cpu_hours": 2.0}


def expand_models(models: object) -> object:
    """Expand `[bdt, cnn]` to a mapping, and use a model's name as its default kind."""
    if isinstance(models, list | tuple) and all(isinstance(name, str) for name in models):
        if len(set(models)) < len(models):
            raise ValueError("a model is listed twice")
        models = dict.fromkeys(models)
    if not isinstance(models, dict):
        raise ValueError("expected a list of names, or a mapping from names to settings")  # noqa: TRY004
    return {
        name: {"kind": name, **(values or {})} if isinstance(values, dict | None) else values
        for name, values in models.items()
    }


def _validate_shower(values: object, info: ValidationInfo) -> object:
    """Validate a shower as a generator, unless it names files, a base or the reference sample."""
    if isinstance(values, dict) and "generator" not in values:
        if "reference" in values:
            return ReferenceShower.model_validate(values)
        if "base" in values:
            return WeightShower.model_validate(values)
        if "jet_columns" in values:
            return NtupleShower.model_validate(values, context=info.context)
        if values.keys() & {*LABELS}:
            return FileShower.model_validate(values, context=info.context)
    return GENERATORS.validate(values, info)


def _accept_auto(value: object) -> object:
    """Report one error, where pydantic would report one for each member of a union."""
    if isinstance(value, str) and value.isalpha() and value != "auto":
        raise ValueError(f"expected a number or auto, found {value!r}")
    return value if value == "auto" else _FIXED_JET_COUNT.validate_python(value)


_FIXED_JET_COUNT = TypeAdapter[int](Annotated[int, Field(ge=10, le=MAX_JETS_PER_CLASS)])
_JetCount = Annotated[int | Literal["auto"], BeforeValidator(_accept_auto)]
_AnyShower = Annotated[SerializeAsAny[Shower], BeforeValidator(_validate_shower)]


class Study(Settings):
    """A study. Each shower is a column of each model's matrix, and a row if it trains."""

    seed: int = Field(1, ge=0)
    showers: dict[Name, _AnyShower] = Field(min_length=1, max_length=20)
    nominal: Name | None = None
    """The shower that trains the quoted taggers and fixes their cuts."""
    shared_events: Literal["record", "independent", "position", "number"] = "record"
    """How to recognise events in users' files that came from the same hard event."""
    process: AnyProcess = HiggsQcd()
    generation: Generation = Generation()
    detector: DetectorName | None = None
    jets_per_class: _JetCount = 2000
    target_precision: TargetPrecision | None = Field(None, validate_default=True)
    max_cpu_hours: float | None = Field(None, gt=0, le=1e6, validate_default=True)
    jets: JetDefinition = Field(JetDefinition(), validate_default=True)
    selection: Selection = Field(Selection(), validate_default=True)
    images: Images = Images()
    particles: int = Field(100, ge=2, le=1000)
    """The number of a jet's hardest constituents that a network on particles gets."""
    observables: UserObservables = Field({}, max_length=200)
    models: dict[Name, AnyTagger] = Field(
        {"bdt": Bdt(), "dnn": Dnn(), "cnn": Cnn()},
        min_length=1,
        max_length=100,
        validate_default=True,
    )
    folds: int = Field(5, ge=2, le=200)
    mixed_rows: tuple[MixedRow, ...] = ()
    working_points: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field(
        (0.3, 0.5, 0.8), min_length=1, max_length=20
    )
    """Signal efficiencies on the nominal shower."""
    pt_bins: tuple[Annotated[FiniteFloat, Field(ge=0)], ...] | None = Field(
        None, min_length=2, max_length=21
    )
    reweight: Literal["pt"] | None = None
    verdict: VerdictSettings = VerdictSettings()
    compare_with_paper: bool = False
    device: Device = "auto"
    cluster: Cluster = Cluster()

    _expand_models = field_validator("models", mode="before")(expand_models)

    @field_validator("jets", "selection", "models")
    @classmethod
    def _apply_process_defaults(cls, value: Any, info: ValidationInfo) -> object:
        process, showers = info.data.get("process", HiggsQcd()), info.data.get("showers", {})
        if info.field_name == "jets":
            return fill_defaults(value, process.default_jets)
        if info.field_name == "selection":
            return fill_selection(value, process, showers.values())
        return {name: fill_inputs(tagger, process) for name, tagger in value.items()}

    @field_validator(*_AUTO_DEFAULTS)
    @classmethod
    def _apply_auto_defaults(cls, value: object, info: ValidationInfo) -> object:
        if info.data.get("jets_per_class", "auto") == "auto":
            return value or _AUTO_DEFAULTS[str(info.field_name)]
        if value:
            raise ValueError("it has no effect without `jets_per_class: auto`")
        return None

    @model_validator(mode="after")
    def _check_auto_size(self) -> Self:
        compared = {name for c in self.shift_settings.comparisons for name in (c.test, c.baseline)}
        if self.jets_per_class == "auto" and compared.isdisjoint(self.generated):
            raise ValueError(
                "jets_per_class: auto needs a shower with a `generator`, and another shower to "
                "compare it with"
            )
        return self

    @model_validator(mode="after")
    def _check_rows(self) -> Self:
        if reserved := {LEADING_LOG, FIXED, *self.mixed_rows} & self.showers.keys():
            raise ValueError(f"showers: the name {min(reserved)!r} is reserved for a matrix row")
        if self.mixed_rows and len(self.training_showers) < 2:
            raise ValueError("mixed_rows: at least two showers must train")
        trained = [name for name, tagger in self.models.items() if tagger.trains]
        if trained and not self.training_showers:
            raise ValueError(
                f"showers: every shower has `train: false`, but the model {trained[0]} needs one "
                "to train on"
            )
        for name, tagger in self.models.items():
            if tagger.reference_model not in (None, *trained):
                hint = suggest_name(tagger.reference_model, trained) if trained else "add one"
                raise ValueError(f"models.{name}.against: no such model is trained here; {hint}")
        return self

    @model_validator(mode="after")
    def _check_shifts(self) -> Self:
        check_comparisons(self._resolve_showers(), self.shift_settings, self.trains_models)
        check_cuts(self.shift_settings, self.selection)
        return self

    @model_validator(mode="after")
    def _check_hard_process(self) -> Self:
        hard_pt, jet_pt = self.process.pt, self.selection.pt
        if hard_pt and jet_pt[0] and not hard_pt[0] <= jet_pt[0] < jet_pt[1] <= hard_pt[1]:
            raise ValueError(
                f"process.pt: {hard_pt[0]:g} to {hard_pt[1]:g} GeV does not cover selection.pt; "
                "set it to null, and it will follow from the selection"
            )
        if self.process.signal and self.shared_events == "number":
            raise ValueError(
                "shared_events: LHE events have no numbers; use `record` or `position`"
            )
        if self.references and self.generated and self.process != REFERENCE_PROCESS:
            raise ValueError(
                "process: beside the reference sample it must be {pt: [250, 500]}, as in that "
                "sample, or a difference in the hard events would look like one between showers"
            )
        return self

    @property
    def _has_default_process(self) -> bool:
        """Whether the process says nothing about the signal in the user's files."""
        return type(self.process) is HiggsQcd

    @property
    def min_jets_per_class(self) -> int:
        """The size of each generated sample, from which `auto` starts."""
        return _MIN_AUTO_JETS_PER_CLASS if self.jets_per_class == "auto" else self.jets_per_class

    @property
    def class_names(self) -> dict[Label, str]:
        """The names of the signal and the background in figures."""
        is_built_in = not self.process.signal and (self.generated or self.references)
        if not is_built_in and self._has_default_process:
            return {label: label.title() for label in LABELS}
        return dict(self.process.class_names)

    @property
    def generated(self) -> dict[str, Generator]:
        """The showers that the study runs."""
        return {name: s for name, s in self.showers.items() if isinstance(s, Generator)}

    @property
    def references(self) -> dict[str, ReferenceShower]:
        """The showers that come from the reference sample."""
        return {name: s for name, s in self.showers.items() if isinstance(s, ReferenceShower)}

    @property
    def showers_of_common_events(self) -> tuple[str, ...]:
        """The showers whose hard events the study can make again."""
        generated = [name for name, s in self.generated.items() if s.shares_hard_events]
        return *generated, *self.references

    @property
    def showers_without_incoming_b(self) -> tuple[str, ...]:
        """The showers that leave out the hard events with an incoming b quark."""
        return tuple(name for name, s in self.generated.items() if s.excludes_incoming_b)

    @property
    def user_showers(self) -> dict[str, FileShower]:
        """The showers that come from the user's files."""
        return {name: s for name, s in self._resolve_showers().items() if isinstance(s, FileShower)}

    @property
    def ntuple_showers(self) -> dict[str, NtupleShower]:
        """The showers whose jets are read from columns."""
        return {
            name: s for name, s in self._resolve_showers().items() if isinstance(s, NtupleShower)
        }

    @property
    def trains_models(self) -> bool:
        """Whether any model is trained here."""
        return any(tagger.trains for tagger in self.models.values())

    def get_selection(self, label: Label) -> Selection:
        """Return the selection of one class. Only signal jets are matched to a resonance."""
        if label == "background" or not self.selection.needs_match:
            return self.selection.drop_truth_match()
        resonance = None if self._has_default_process else self.process.resonance
        return self.selection.model_copy(
            update={"resonance": self.selection.resonance or resonance}
        )

    def get_detector(self) -> Detector | None:
        """Return the detector that all events pass through, if any."""
        return Detector(name=self.detector) if self.detector else None

    def get_base(self, name: str) -> str:
        """Return the shower whose jets the shower `name` has, which is usually itself."""
        shower = self.showers[name]
        return shower.base if isinstance(shower, WeightShower) else name

    def _resolve_showers(self) -> dict[str, Shower]:
        """Return the showers, with each that has a base as that base's files under its weight."""
        showers = dict(self.showers)
        for name, shower in self.showers.items():
            if not isinstance(shower, WeightShower):
                continue
            if shower.base not in self.showers:
                hint = suggest_name(shower.base, [*self.showers])
                raise ValueError(f"showers.{name}.base: there is no such shower; {hint}")
            try:
                showers[name] = shower.apply_weight(self.showers[shower.base])
            except ValueError as error:
                raise ValueError(f"showers.{name}.base: {error}") from error
        return showers

    @property
    def file_showers(self) -> dict[str, FileShower]:
        """The showers that the study reads: the user's, and those of the reference sample."""
        return self.user_showers | {name: shower.files for name, shower in self.references.items()}

    @property
    def training_showers(self) -> tuple[str, ...]:
        """The names of the showers that are rows of the matrix."""
        return tuple(name for name, shower in self.showers.items() if shower.train)

    @property
    def measurement(self) -> Measurement:
        """What to compute for each jet: the default observables, the models' inputs and images."""
        if ntuples := self.ntuple_showers:
            return Measurement(
                selection=self.selection, stored=next(iter(ntuples.values())).observables
            )
        inputs = [tagger.get_inputs() for tagger in self.models.values()]
        observables = {name for tagger_inputs in inputs for name in tagger_inputs.observables}
        observables |= {*self.selection.cuts, *self.process.features} - {*DEFAULT_OBSERVABLES}
        has_records = self.selection.needs_match or (
            self.process.labels_flavour and not self.user_showers
        )
        if has_records and not self.selection.b_hadrons:
            observables.add(FLAVOUR)
        uses_particles = any(tagger_inputs.uses_particles for tagger_inputs in inputs)
        return Measurement(
            jets=self.jets,
            selection=self.selection,
            observables=tuple(sorted(observables - self.observables.keys())),
            own=self.observables,
            images=self.images,
            particles=self.particles if uses_particles else 0,
            constituents=any(tagger_inputs.uses_constituents for tagger_inputs in inputs),
            histogram_ranges=dict(self.process.histogram_ranges),
        )

    @property
    def layout(self) -> MatrixLayout:
        """The cells of the matrices, and the folds."""
        showers, training_showers = tuple(self.showers), self.training_showers
        return MatrixLayout(
            showers=showers,
            training_showers=training_showers,
            trainings=tuple(
                plan_trainings(self.models, showers, training_showers, self.mixed_rows)
            ),
            reference_models={
                name: name if tagger.trains else tagger.reference_model
                for name, tagger in self.models.items()
            },
            seed=self.seed,
            fold_count=self.folds,
            replica_repeats=self.verdict.repeats,
            tuned_on=max(tagger.tuned_on for tagger in self.models.values()),
        )

    @property
    def shift_settings(self) -> ShiftSettings:
        """The comparisons between showers, and the cuts at which they are made."""
        nominal = self.nominal or next(iter(self.training_showers or self.showers))
        return ShiftSettings(
            nominal=nominal,
            comparisons=tuple(
                Comparison(name, shower.baseline or getattr(shower, "base", nominal), shower.source)
                for name, shower in self.showers.items()
                if name != nominal or shower.baseline
            ),
            working_points=self.working_points,
            score_thresholds={name: t.score_thresholds for name, t in self.models.items()},
            pt_bins=self.pt_bins,
            reweight=self.reweight,
        )

    @property
    def resources(self) -> Resources:
        """The settings that the executor needs."""
        return Resources(self.cluster, self.device)
