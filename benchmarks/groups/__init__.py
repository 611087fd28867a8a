"""One module for each section of the table: its docstring introduces it, and `rows()` measures it."""
