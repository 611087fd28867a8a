"""How elements are wired: the graph, parameters, subsystems and wiring checks."""
