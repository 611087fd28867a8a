"""From a System to a Result: initial values, steppers, events and the exact linear path."""
