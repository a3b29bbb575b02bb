"""The version of each kind of stored task.

Raise a version when a change of code changes what that task writes. Stored tasks of that kind are
then run again, and so are the tasks whose inputs change. No seed depends on a version. A change
to one generator, process or tagger raises the version in its class instead.
"""

from showerproof.engine.keys import TaskKind

LHE_IMPORT = TaskKind("LHE import", version=2)
FILE_SCAN = TaskKind("file scan", version=3)
CONVERSION = TaskKind("conversion", version=4)
NTUPLE_SCAN = TaskKind("ntuple scan", version=2)
NTUPLE_READ = TaskKind("ntuple read", version=1)
TRIAL = TaskKind("trial", version=1)
RECORD_CHECK = TaskKind("record check", version=1)
SHARD = TaskKind("shard", version=1)
INCOMING_B = TaskKind("incoming b", version=1)
JET_CHUNK = TaskKind("jet chunk", version=1)
HISTOGRAM_SUM = TaskKind("histogram sum", version=2)
LINKS = TaskKind("links", version=3)
STUDY_JETS = TaskKind("study jets", version=1)
TUNING_CHECK = TaskKind("tuning check", version=1)
COLUMN_HASHES = TaskKind("column hashes", version=1)
TRAINING_SIZES = TaskKind("training sizes", version=2)
FIT = TaskKind("fit", version=2)
SCORES = TaskKind("scores", version=1)
PRECISION = TaskKind("precision", version=1)
SUMMARY = TaskKind("summary", version=7)
REPORT = TaskKind("report", version=6)
TUNING_PROPOSAL = TaskKind("tuning proposal", version=2)
TUNING_TRIAL = TaskKind("tuning trial", version=2)
