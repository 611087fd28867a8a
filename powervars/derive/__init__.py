"""From a Network to a System, and the closed forms that can be read from one."""
