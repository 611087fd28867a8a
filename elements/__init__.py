"""The physical elements, a module for each domain, on the foundations in `core` and `inputs`."""
