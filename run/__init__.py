"""The Python interface, the command line, the study file and the stages of a study."""
