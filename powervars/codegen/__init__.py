"""From a System to machine code."""
