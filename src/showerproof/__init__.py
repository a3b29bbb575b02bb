"""Does a jet tagger depend on the parton shower it was trained on?"""

__version__ = "0.1.0"
