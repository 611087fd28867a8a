"""The laws that every domain shares. A domain's elements add only their ports and units."""

from elements.base import Element


class _AcrossSource(Element):
    law = "across = value"
    inputs = ("value",)
    source = True


class _ThroughSource(Element):
    law = "through = value"
    inputs = ("value",)
    source = True


class _Store(Element):
    lossless = True


class _TwoPort(Element):
    lossless = True
