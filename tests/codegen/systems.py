"""Machine code for a System that is written by hand."""

from powervars.codegen.kernels import MachineCode


def bind(system, values, inputs):
    return MachineCode(system).bind(values, inputs)
