"""The .model lines: which parameters each type honours, and which of the others are harmless."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from elements.base import Element
from elements.core.errors import PowervarsError, listing, unknown
from elements.semiconductors.bipolar import NPN
from elements.semiconductors.charge_control import NHFET, NMESA, NDeltaMESA
from elements.semiconductors.diodes import JunctionDiode
from elements.semiconductors.field_effect import NJFET, NMESFET, NMOS, NVDMOS
from elements.semiconductors.vbic import NVBIC
from powervars.formats.spice.cards import Card, fields, options
from powervars.formats.spice.formulas import folded, read_number, translate
from powervars.formats.spice.names import Namespace

# What LTspice and KiCad note about a part, and what only a noise analysis reads.
NOTES = ("mfg", "pn", "type", "tol", "pwr", "irms", "ipk", "noisy", "v", "kf", "af")
# The parameters that follow a quadratic in temperature, each with the stem of its coefficients' names.
DRIFTS = {key: f"T{key}" for key in fields("RS RD RG RE RB RC TT KSUBTHRES")} | {"RBM": "TRM"}
_MODEL = re.compile(r"\S+ ([a-z]\w*+)\s*(.*)", re.I)
# Words with no value: a VDMOS's type, and how ngspice is to step along a lossy line.
_FLAGS = re.compile(
    r"\b([np]chan|nocontrol|noprint|(no)?steplimit|(lin|quad|mixed)interp|truncnr|truncdontcut)\b(?!\s*=)",
    re.I,
)


class Kind(NamedTuple):
    # Each spelling in lower case, with the key that it stands for.
    keys: Mapping[str, str]
    # Ratings and tolerances, which change nothing.
    ratings: Collection[str] = ()
    # The parameters that are honoured only at these values.
    neutral: Mapping[str, float] = {}
    # Temperature coefficients that are not honoured, and so must be zero unless the part is at TNOM.
    thermal: Collection[str] = ()
    # The parameters that are lists of plain numbers.
    matrices: Collection[str] = ()


def _keys(names: Iterable[str], **others: str) -> dict[str, str]:
    own = {name.lower(): name for name in names if name.isupper() and name not in ("GMIN", "TEMP")}
    return own | {"tnom": "TNOM", "tref": "TNOM", "t_measured": "TNOM", "t_abs": "TEMP"} | others


def _coefficients(keys: str) -> list[str]:
    return [DRIFTS[key] + order for key in fields(keys) for order in "12"]


def _zeros(text: str) -> dict[str, float]:
    return {"level": 1.0} | dict.fromkeys(text.split(), 0.0)


_LINES = ["TOX", "LD", "U0", "NSUB", "NSS", "TPG", "IS", "JS", "CJ", "CJSW", "RSH"]
_BIPOLAR = Kind(
    _keys(
        [*NPN.parameters, "CJS", "VJS", "MJS", "SUBS", *_coefficients("RE RB RC RBM")],
        va="VAF", vb="VAR", ik="IKF", nkf="NK", pe="VJE", me="MJE", pc="VJC", mc="MJC", ccs="CJS", csub="CJS",
        ps="VJS", ms="MJS", pt="XTI", tre="TRE1", trb="TRB1", trc="TRC1",
    ),
    fields("vceo icrating vbe_max vbc_max vce_max ic_max ib_max pd_max te_max rth0"),
    _zeros("iss rco c2 c4"),
    fields("tbf1 tbf2 tbr1 tbr2 tlev tlevc"),
)  # fmt: skip
_VBIC = Kind(
    _keys([*NVBIC.parameters, *fields("CBEO CBCO RTH CTH AJE AJC AJS")]),
    fields(
        "level vers vref kfn afn bfn art ebbe vbe_max vbc_max vce_max vsub_max bvbe bvbc bvce bvsub vbefwd "
        "vbcfwd vsubfwd"
    ),
    dict.fromkeys(fields("vrt dtemp xrb xrc"), 0.0) | {"selft": 1.0},
)
_MOS = Kind(
    _keys([*NMOS.parameters.keys() - {"ISD", "ISS", "CBDSW", "CBSSW"}, *_LINES], vt0="VTO", uo="U0"),
    neutral=_zeros("rg rb wd"),
)
_JFET = Kind(
    _keys(NJFET.parameters, vt0="VTO"), neutral=_zeros("isr alpha") | {"b": 1.0}, thermal=("tcv", "bex")
)
_PASSIVE = _keys(["TC1", "TC2", "TCE"]) | dict.fromkeys(fields("r res resistance c cap l ind"), "VALUE")
_LINE = {"r": "R", "l": "L", "c": "C", "g": "G", "len": "LEN", "length": "LEN"}
_SWITCH = {"vt": "Vt", "vh": "Vh", "it": "Vt", "ih": "Vh", "ron": "Ron", "roff": "Roff"}
_SMOOTH = {"von": "on", "voff": "off", "ion": "on", "ioff": "off"}
KINDS = {
    "D": Kind(
        _keys(
            [*JunctionDiode.parameters, "RTH0", "CTH0", *_coefficients("RS TT")],
            js="IS", cj0="CJO", cj="CJO", pb="VJ", mj="M", ik="IKF", ib="IBV", trs="TRS1",
            vfwd="Vf", ron="Ron", roff="Roff",
        ),
        fields("iave vpk ipk diss fv_max bv_max id_max pd_max te_max"),
        _zeros("ikr cjsw cjp jsw"),
        fields("tbv1 tbv2 tcv tikf tm1 tm2"),
    ),
    "VDMOS": Kind(
        _keys(
            [*NVDMOS.parameters, *fields("RTHJC RTHCA CTHJ"), *_coefficients("RD RG RS RB KSUBTHRES")],
            vth0="VTO", mu="BEX", vtotc="TCVTH",
        ),
        fields("vds ron qg vgs_max vgd_max vds_max id_max idr_max pd_max te_max phi"),
        {"l": 1.0, "w": 1.0},
    ),
    **dict.fromkeys(["NPN", "PNP"], _BIPOLAR),
    **dict.fromkeys(["NMOS", "PMOS"], _MOS),
    **dict.fromkeys(["NJF", "PJF"], _JFET),
    **dict.fromkeys(["NMF", "PMF"], Kind(_keys(NMESFET.parameters, vt0="VTO"), ["fc"], _zeros(""))),
    "R": Kind(_PASSIVE | _keys(["RSH", "NARROW", "SHORT", "DEFW"], l="DEFL", w="DEFW")),
    **dict.fromkeys(["RES", "C", "CAP", "L", "IND"], Kind(_PASSIVE)),
    "LTRA": Kind(_LINE, fields("rel abs compactrel compactabs")),
    "URC": Kind({key: key.upper() for key in ("k", "fmax", "rperl", "cperl")}),
    "TXL": Kind(_LINE),
    "CPL": Kind(_LINE, matrices=("r", "l", "c", "g")),
    **dict.fromkeys(["SW", "CSW"], Kind(_SWITCH)),
    **dict.fromkeys(["VSWITCH", "ISWITCH"], Kind(_SWITCH | _SMOOTH)),
}  # fmt: skip


def _charge_control(element: type[Element], zeros: str, thermal: str, **others: str) -> Kind:
    """Its size is on each device's line."""
    keys = _keys(element.parameters.keys() - {"W", "L"}, vt0="VTO", **others)
    return Kind(keys, ["level"], dict.fromkeys(fields(zeros), 0.0), fields(thermal))


_MESA = "ks ag mu1 mu2 xtm0 teta1", "phib1 tphib rtc1 rtc2"
# The models above level 1.
_HIGHER = {
    **{(kind, level): _VBIC for kind in ("NPN", "PNP") for level in (4.0, 9.0)},
    ("NMF", 2.0): _charge_control(NMESA, *_MESA, alphat="TVTO", tggr="XCHI"),
    ("NMF", 3.0): _charge_control(NDeltaMESA, *_MESA, alphat="TVTO", tggr="XCHI"),
    ("NHFET", 5.0): _charge_control(NHFET, "gatemod cds kappa a1 a2", "klambda kmu", kvto="TVTO"),
}


class DeviceModel(NamedTuple):
    kind: str
    # By the element's own keys, as translated text.
    values: dict[str, str]
    card: Card
    # The temperature coefficients that it gives, and that are not honoured.
    thermal: list[str]
    level: float


def require_honoured(named: Iterable[str], allowed: Collection[str]) -> None:
    if others := [key for key in named if key not in allowed]:
        raise PowervarsError(
            f"{listing(others)} cannot be honoured here. Remove it, or model it with elements."
        )


def _numbers(text: str, card: Card) -> str:
    if None in (numbers := [read_number(word, card) for word in fields(text)]):
        raise PowervarsError("a matrix takes plain numbers. Write them out.")
    return " ".join(map(repr, numbers))


def read_model(names: Namespace, name: str, *kinds: str) -> DeviceModel:
    """Its values are worked out where the .model line stands, and not where it is used."""
    models = names.definition.models
    if not (card := models.get(name.lower())):
        raise unknown(".model named", name, models)
    match = _MODEL.fullmatch(card.rest)
    body = _FLAGS.sub("", match[2] if match else "").strip()
    stray, stated = options(body[1:].removesuffix(")") if body.startswith("(") else body)
    if not match:
        raise card.error("write .model name type(parameter=value ...).")
    if (found := match[1].upper()) not in kinds:
        raise PowervarsError(f"{name} is a model of type {found}. Name one of type {' or '.join(kinds)}.")
    home = names.home_of_model(name)
    with card.locating_errors():
        if fields(stray):
            raise PowervarsError("write .model name type(parameter=value ...).")
        level = folded(translate(stated["level"], card, home)) if "level" in stated else 1.0
        if not isinstance(level, float):
            raise PowervarsError("write the level as a plain number.")
        if not (kind := KINDS.get(found) if level == 1 else _HIGHER.get((found, level))):
            levels = [f"{each:g}" for key, each in [*((key, 1) for key in KINDS), *_HIGHER] if key == found]
            raise PowervarsError(
                f"level {level:g} of {found} is not supported. Use a model of level {' or '.join(levels)}."
            )
        lists = {kind.keys[key]: _numbers(stated.pop(key), card) for key in kind.matrices if key in stated}
        read = [key for key in stated if key not in kind.ratings and key not in NOTES]
        # Where lines were joined by hand, the mark of a continuation is often left behind.
        values = {key: translate(stated[key].removesuffix("+"), card, home) for key in read}
        active = [key for key in read if key not in kind.neutral or folded(values[key]) != kind.neutral[key]]
        require_honoured(active, [*kind.keys, *kind.thermal])
        own = {
            kind.keys[key]: text if home is names else home.export(f"{name}_{key}", text)
            for key, text in values.items()
            if key in kind.keys
        }
    thermal = [key for key in active if key in kind.thermal and folded(values[key])]
    return DeviceModel(found, own | lists, card, thermal, level)
