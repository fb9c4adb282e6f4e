"""The areas of the Sweep page, and what its controls ask to have shown in them."""

from dataclasses import dataclass
from typing import Self

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ctxsweep.sweeps.store.sweeps import Sweep


@dataclass(frozen=True)
class Areas:
    """Each is one container whatever it holds, so that the charts keep their place."""

    about: DeltaGenerator
    """What the data is."""
    answer: DeltaGenerator
    status: DeltaGenerator
    curves: DeltaGenerator
    sliders: DeltaGenerator
    details: DeltaGenerator
    settings: DeltaGenerator

    @classmethod
    def laid_out(cls) -> Self:
        about, answer = st.container(gap="xsmall"), st.container()
        # Two rows, so that on a phone the sliders come right after their curves.
        with st.container(key="beside_controls_first"):
            results, sliders = st.columns([3, 1])
        with st.container(key="beside_controls_second"):
            details, settings = st.columns([3, 1])
        return cls(about, answer, results.container(), results, sliders, details, settings)


@dataclass(frozen=True)
class ShownSweep:
    """The sweep to draw, and how."""

    sweep: Sweep
    focus: str
    """The series in bold."""
    price: str | None
    searches: bool = False
    """Whether the search for a better configuration starts without being asked."""
