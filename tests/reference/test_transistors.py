"""Diodes and transistors in small circuits, against ngspice."""

import numpy as np
import pytest

from tests.reference.test_ngspice import check_operating_point, check_transient, load, ngspice, pytestmark

__all__ = ["pytestmark"]

BIPOLAR = (
    "is=14f bf=210 br=6 nf=1.01 nr=1.02 vaf=74 var=30 ikf=0.03 ikr=0.02 ise=14f ne=1.3 isc=9f nc=1.8 xtb=1.5 "
    "rb=90 rbm=20 re=0.6 rc=3 cje=22p vje=0.7 mje=0.37 cjc=7p vjc=0.6 mjc=0.34 tf=0.4n xtf=3 vtf=1.7 "
    "itf=0.06 tr=40n"
)
# It has no QCO, TD or other temperature, which ngspice 39 gets wrong.
VBIC = (
    "level=4 is=2e-16 nf=1.01 nr=1.02 isrr=1.3 ibei=2e-18 iben=5f nen=1.8 ibci=2e-17 ibcn=5f isp=2f wsp=0.8 "
    "ibeip=3e-18 ibenp=2f ibcip=4e-17 ibcnp=3f wbe=0.7 rcx=10 rci=60 rbx=12 rbi=40 re=2 rs=20 rbp=45 vef=20 "
    "ver=5 ikf=4m ikr=0.3m ikp=0.2m nkf=0.6 vo=2 gamm=20p hrcf=2 avc1=2 avc2=15 cje=5p cjc=2p cjep=3p "
    "cjcp=4p ccso=2p pe=0.8 me=0.4 tf=0.3n qtf=0.2 xtf=20 vtf=3 itf=80m tr=9n vbbe=0.5 nbbe=3"
)
MOS = "kp=60u gamma=0.4 phi=0.7 lambda=0.03 tox=30n ld=0.2u "
MOS += "cgso=0.3n cgdo=0.4n cgbo=0.2n cj=0.3m cjsw=0.4n mjsw=0.3"
SIZES = "l=3u ad=90p as=70p pd=50u ps=40u"
POWER = (
    "kp=6 lambda=0.01 theta=0.03 rd=0.2 rs=0.05 rg=4 rb=0.03 mtriode=0.8 ksubthres=0.15 cgs=700p cgdmin=40p "
)
POWER += "cgdmax=600p a=0.4 cjo=500p is=3p n=1.1 tt=20n bv=60"
GALLIUM = "rd=9 rs=7 rg=5 rdi=4 rsi=3 ri=20k rf=9k vto=-1.1 n=1.3 phib=0.6"
STAGE = "V1 p 0 {supply}\nV2 i 0 {drive} AC 1\nR1 i g {series}\nR2 p o {load}\n"


def stage(supply, bias, swing, series, load, lines):
    drive = f"DC {bias} SIN({bias} {swing} 2meg)"
    return STAGE.format(supply=supply, drive=drive, series=series, load=load) + lines


CIRCUITS = {
    "Ebers and Moll": stage(9, 0.9, 1, "9k", "2k", "Q1 o g 0 q\n.model q NPN(bf=80 br=3)"),
    "NPN": stage(9, 0.9, 1, "3k", 600, f"Q1 o g 0 q\n.model q NPN({BIPOLAR})"),
    "PNP": stage(-9, -0.9, 1, "3k", 600, f"Q1 o g 0 q m=2\n.model q PNP({BIPOLAR} irb=0.1m xcjc=0.6)"),
    "excess phase": stage(9, 0.9, 1, "3k", 600, "Q1 o g 0 q\n.model q NPN(cjc=5p tf=9n vaf=50 ptf=50)"),
    "VBIC": stage(-9, -0.9, 2, "3k", "2k", f"Q1 o g 0 0 q m=2\n.model q PNP({VBIC})"),
    "substrate": stage(9, 0.8, 1, "3k", "2k", "Q1 o g 0 q\n"
                       ".model q NPN(rc=90 cjs=9p mjs=0.4 cje=3p cjc=2p tf=1n)"),
    "follower": stage(9, 3, 2, "3k", 600, "Q1 p g o q\nR3 o 0 300\n.model q NPN(cje=9p cjc=5p tf=1n vaf=50)"),
    "bypassed": stage(9, 0.7, 0.2, "3k", 600, "Q1 o g 0 q\nC1 g 0 30p\n.model q NPN(cjc=5p tf=1n vaf=50)"),
    "NJFET": stage(9, -1, 2, "2k", "3k", "J1 o g 0 j 2\n"
                   ".model j NJF(beta=0.6m lambda=0.02 rd=9 rs=7 cgs=4p cgd=3p)"),
    "PJFET": stage(-9, 1, 2, "2k", "3k", "J1 0 g o j\n.model j PJF(vto=-2.5 beta=0.6m cgs=4p cgd=3p pb=0.8)"),
    "NMESFET": stage(4, -1, 1.6, "2k", 900, "Z1 o g 0 z area=2\n.model z NMF(vto=-1.6 beta=0.9m b=0.4 "
                     "alpha=2.5 lambda=0.03 rd=9 rs=7 cgs=9p cgd=3p pb=0.8)"),
    "PMESFET": stage(-4, 1, 1.4, "2k", 900, "Z1 0 g o z\n.model z PMF(beta=2m)"),
    "NMESA": stage(3, -0.7, 1, "20k", 900, f"Z1 o g 0 z l=2u w=70u\n.model z NMF(level=2 {GALLIUM} "
                   "theta=0.02 alpha=0.2 tc=0.1 nd=2.2e23 tvto=1m)"),
    "NDeltaMESA": stage(3, -0.7, 1, "20k", 200, "Z1 0 g o z l=6u w=200u\n"
                        f".model z NMF(level=3 {GALLIUM} ndu=3e22)"),
    "NHFET": stage(2, 0.3, 0.25, "900k", "2k", "Z1 o g 0 z l=2u w=40u\n"
                   ".model z NHFET(level=5 rd=9 rs=7 rg=5 rdi=4 rsi=3 vto=0.2 js1s=3 rgd=70 kvto=1m)"),
    "square law": stage(5, 1.5, 2, "2k", "30k", "M1 o g 0 0 n w=9 l=2 ad=4k\n.option scale=1u\n"
                        ".model n NMOS(vto=0.8 kp=50u ld=0.2u cj=0.4m)"),
    "CMOS": stage(5, 2.3, 3, "200k", "900k", f"M1 o g 0 0 n w=20u {SIZES}\nM2 o g p p q w=50u {SIZES}\n"
                  f"C1 o 0 0.4p\n.model n NMOS(vto=0.8 {MOS})\n.model q PMOS(vto=-0.9 {MOS} rd=30 rs=20)"),
    "body effect": stage(5, 3, 2, "90k", "900k", "M1 o g p 0 n w=90u l=4u m=2\nR3 o 0 40k\n"
                         ".model n NMOS(tox=40n nsub=4e15 uo=500 nss=1e10 cbd=90f cbs=70f)"),
    "NVDMOS": stage(12, 3.3, 3, 20, 9, f"M1 o g 0 m\n.model m VDMOS(vto=3 {POWER} rq=3 vq=2 "
                    "texp0=1.4 texp1=0.6 trs1=3m trg2=9u tksubthres1=2m)"),
    "PVDMOS": stage(-12, -3.3, 3, 20, 9, f"M1 o g 0 m\n.model m VDMOS(pchan vto=-3 {POWER} "
                    "tcvth=4m trd1=5m)"),
    "body diode": stage(-3, 2, 3, 20, 9, f"M1 o g 0 m\n.model m VDMOS(vto=3 {POWER})"),
    "diode": stage(2, 0, 3, 300, "9k", "D1 g o d\nR3 o 0 500 tc1=2m tc2=3u\nR4 o 0 2k tce=0.7\n"
                   ".model d D(is=3n n=1.6 cjo=90p tnom=20)"),
}  # fmt: skip
WARM = ["NPN", "NJFET", "CMOS", "NVDMOS", "PVDMOS", "NMESA", "NHFET", "diode"]


@pytest.mark.parametrize("name", CIRCUITS)
def test_a_stage(tmp_path, name):
    body = CIRCUITS[name] + ("\n.temp 85" if name in WARM else "")
    check_operating_point(tmp_path, body, ["v(o)", "v(g)", "i(V1)"], tolerance=1e-4)
    check_transient(tmp_path, body, ["v(o)", "v(g)"], 1e-6, tolerance=1e-3)


@pytest.mark.parametrize("name", ["follower", "CMOS", "excess phase"])
def test_small_signals(tmp_path, name):
    _, real, imaginary = ngspice(tmp_path, CIRCUITS[name], "ac dec 1 1k 1g", ["v(o)"])
    response = load(tmp_path, f"{CIRCUITS[name]}\n.ac dec 1 1k 1g").frequency_response(output="v(o)")
    np.testing.assert_allclose(response.response, real + 1j * imaginary, rtol=1e-3)


def test_a_power_mosfet_heats_itself(tmp_path):
    """ngspice 39 counts the ambient twice, so it is given the temperature that the loss must bring."""
    circuit = f"V1 d 0 7\nV2 g 0 3.8\n.temp 40\n.model m VDMOS(vto=3 {POWER} rthjc=2 rthca=30 {{}})\n"
    body = circuit.format("tcvth=-4m") + "M1 d g 0 j c m thermal\nR1 c air 1.5\nV3 air 0 40"
    point = load(tmp_path, body).steady_state()
    assert point["v(j)"] == pytest.approx(40 - 7 * point["i(V1)"] * (2 + 1.5 * 30 / 31.5))
    held = circuit.format("tcvth=4m") + f"M1 d g 0 m temp={point['v(j)']}"
    assert point["i(V1)"] == pytest.approx(ngspice(tmp_path, held, "op", ["i(V1)"])[1, 0], rel=1e-4)
    assert point["v(j)"] > 80


def test_an_open_collector_leaks_to_its_base_and_its_substrate(tmp_path):
    body = "V1 b 0 -3\nV2 s 0 -8\nQ1 c b 0 s q\nC1 c 0 2p\n.model q NPN"
    check_operating_point(tmp_path, body, ["v(c)"], tolerance=1e-4)


def test_a_bridge_starts_with_one_line_at_zero(tmp_path):
    lines = [
        f"V{k} s{k} n {level}\nL{k} s{k} l{k} 2m\nDu{k} l{k} o d\nDl{k} 0 l{k} d"
        for k, level in enumerate([0, -280, 280])
    ]
    body = "\n".join([*lines, "C1 o 0 2m\nR1 o 0 25\n.model d D(rs=0.01 cjo=100p)"])
    check_operating_point(tmp_path, body, ["v(o)", "i(V1)"])


def test_a_rectifier_starts_from_no_charge_at_all(tmp_path):
    body = (
        "V1 a 0 SIN(0 17 60)\nD1 a p d\nD2 0 p d\nD3 n a d\nD4 n 0 d\nC1 p n 470u\nR1 p n 2k\nR2 n 0 2meg\n"
    )
    check_transient(
        tmp_path,
        body + ".model d D(rs=0.05 n=1.7 bv=900 vj=0.7 cjo=15p tt=5n)",
        ["v(p)"],
        3e-3,
        tolerance=1e-3,
    )


def test_a_shorted_junction_does_not_stall_the_operating_point(tmp_path):
    body = (
        "V1 a 0 5\nL1 a s 100u\nM1 s 0 0 0 n\nD1 s o d\nC1 o 0 220u\nR1 o 0 24\n"
        ".model n NMOS(vto=4 kp=20 rd=0.04 rs=1m cgso=3n cgdo=1n cbd=2n cbs=2n)\n"
        ".model d D(is=1u rs=0.01 n=1.05 vj=0.4 cjo=500p tt=10n)"
    )
    check_operating_point(tmp_path, body, ["v(o)", "i(V1)"])
