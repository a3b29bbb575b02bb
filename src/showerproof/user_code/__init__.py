"""Users' Python code: references to it, its isolated execution, and the files that it reads."""
