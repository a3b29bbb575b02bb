"""The description of a study that its results and report are read with."""

from showerproof.analysis.results.index import StudyDescription
from showerproof.run.study.settings import Study
from showerproof.run.study.study_file import dump_study

__all__ = ["describe_study"]


def describe_study(study: Study) -> StudyDescription:
    """Return the facts about `study` that the report and the figures show."""
    notes = [note for shower in study.showers.values() for note in shower.get_notes()]
    notes += [detector.describe()] if (detector := study.get_detector()) else []
    assumptions = {name: tagger.describe_assumptions() for name, tagger in study.models.items()}
    return StudyDescription(
        assumptions={name: text for name, text in assumptions.items() if text},
        layout=study.layout,
        measurement=study.measurement,
        verdict=study.verdict,
        shifts=study.shift_settings,
        showers={
            name: shower.describe_program()._replace(pdf=shower.describe_pdf() or "")
            for name, shower in study.showers.items()
        },
        class_names=study.class_names,
        features=study.process.features,
        compare_with_paper=study.compare_with_paper,
        generated_showers=tuple(study.generated),
        reference_showers=tuple(study.references),
        showers_without_incoming_b=study.showers_without_incoming_b,
        detector=study.detector,
        audit_fraction=study.generation.audit,
        notes=tuple(dict.fromkeys(notes)),
        text=dump_study(study),
    )
