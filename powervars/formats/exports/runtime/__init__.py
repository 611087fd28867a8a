"""Solvers that are copied into what is exported. They import nothing from powervars."""
