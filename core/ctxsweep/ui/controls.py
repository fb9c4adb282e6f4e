"""Controls that show the selection and change it, and hold nothing themselves.

Streamlit's `bind` is not used: a bound widget outranks a link, drops its value from the URL when
the page is left, and adds no entry to the history. Each `name` is the control's name in the URL.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from ctxsweep.runtime.budgets import parse_budgets
from ctxsweep.runtime.errors import InputError
from ctxsweep.ui.navigation import change, is_own_rerun, mistakes, selection
from ctxsweep.ui.selection import Changes
from ctxsweep.ui.text import plain

_T = TypeVar("_T")
_Number = TypeVar("_Number", int, float)
_Widget = Callable[..., Any]
Check = Callable[[Any], object]
"""It raises `InputError` for a value that cannot be used."""
_CLEARABLE = ("price", "traces", "min_quality", "max_rereads")
"""A widget can be cleared only if its default is None, so these are set on every run."""
_IN_A_FRAGMENT = ("turn",)


def asked(name: str) -> str | None:
    """The value that the selection has under that name."""
    return selection().query.get(name, [None])[-1]


def following(
    name: str,
    value: object,
    also: Callable[[Any], Changes] | None = None,
    key: str = "",
    *,
    instead: Callable[[Any], Changes] | None = None,
    check: Check | None = None,
) -> dict[str, Any]:
    """The arguments that make a widget show `value`. `also` gives what else a new one changes.

    `instead` gives all that it changes, for a widget that has no name of its own in the URL.
    A value that fails `check` changes nothing, and `show_mistake` says why.

    Give the widget `value` as its default too: a browser that mounts it only after a second run
    of the page sees no more than that. Setting it on every run would undo a drag.
    """
    key = key or name
    if name in _CLEARABLE or key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value

    def follow() -> None:
        if name not in _IN_A_FRAGMENT and (_is_a_fragments_run() or is_own_rerun()):
            # No user's choice: a timer's request left before the browser had the new value.
            st.session_state[key] = value
            return
        new = st.session_state[key]
        if check and (mistake := fault_in(new, check)):
            mistakes()[key] = mistake
        else:
            change(instead(new) if instead else {name: new, **(also(new) if also else {})})

    return {"key": key, "on_change": follow}


def fault_in(value: object, check: Check) -> str | None:
    """Why the value fails the check, or None if it passes."""
    try:
        check(value)
    except InputError as error:
        return str(error)
    return None


def show_mistake(key: str) -> None:
    """Under a field, say why what was typed into it was not used."""
    if mistake := mistakes().get(key):
        warn(mistake)


def _is_a_fragments_run() -> bool:
    context = get_script_run_ctx()
    return bool(context and context.fragment_ids_this_run)


def choice(
    label: str,
    name: str,
    options: Sequence[_T],
    default: _T | None = None,
    *,
    widget: _Widget | None = None,
    also: Callable[[Any], Changes] | None = None,
    quiet: bool = False,
    **look: Any,
) -> _T:
    """One of the options. With `quiet`, a link that names another gets no warning."""
    by_text, text = {str(option): option for option in options}, asked(name)
    usual = options[0] if default is None else default
    value = usual if text is None else by_text.get(text, usual)
    if widget is None:
        look["index"] = options.index(value)
    else:
        look["value" if widget is st.select_slider else "default"] = value
    (widget or st.selectbox)(label, options, **following(name, value, also), **look)
    if text is not None and text not in by_text and not quiet:
        _say_ignored(text)
    return value


def choices(
    label: str,
    name: str,
    options: Sequence[object],
    default: Sequence[object] = (),
    *,
    check: Check | None = None,
    **look: Any,
) -> list[str]:
    """Some of the options. With a `check`, users can also type their own, if they pass it."""
    known = [str(option) for option in options]
    wanted = list(dict.fromkeys(filter(None, selection().query.get(name, map(str, default)))))
    faults = {text: fault_in(text, check) for text in wanted} if check else {}
    value = [text for text in wanted if (not faults[text] if check else text in known)]

    def check_each(texts: list[str]) -> object:
        return [check(text) for text in texts] if check else None

    look |= following(name, value, check=check_each)
    look |= {"accept_new_options": check is not None, "wrap": True}
    st.multiselect(label, list(dict.fromkeys(known + value)), value, **look)
    show_mistake(name)
    for fault in filter(None, faults.values()):
        warn(fault)
    if not check and (unknown := [text for text in wanted if text not in value]):
        _say_ignored(", ".join(unknown))
    return value


def number(
    label: str,
    name: str,
    default: _Number,
    least: _Number | None,
    most: _Number | None,
    *,
    widget: _Widget | None = None,
    also: Callable[[Any], Changes] | None = None,
    **look: Any,
) -> _Number:
    value = linked_number(name, type(default), least, most)
    value = default if value is None else value
    (widget or st.number_input)(label, least, most, value, **following(name, value, also), **look)
    return value


def toggle(label: str, name: str, default: bool, **look: Any) -> bool:
    value = {"true": True, "false": False}.get(str(asked(name)).lower(), default)
    st.toggle(label, value, **following(name, value), **look)
    return value


def text(label: str, name: str, default: str, **look: Any) -> str:
    value = default if (linked := asked(name)) is None else linked
    st.text_input(label, value, **following(name, value), **look)
    return value.strip()


def warn(text: str) -> None:
    st.warning(plain(text), icon=":material/warning:")


def linked_number(
    name: str, kind: type[_Number], least: _Number | None, most: _Number | None
) -> _Number | None:
    """The number that the URL gives, if it is within the bounds. Any other gets a warning."""
    if not (linked := asked(name)):
        return None
    try:
        value: _Number | None = kind(parse_budgets(linked)[0] if "k" in linked else linked)
    except ValueError:
        value = None
    low, high = -(2**53) if least is None else least, 2**53 if most is None else most
    if value is not None and low <= value <= high:
        return value
    _say_ignored(f"{name}={linked}")
    return None


def _say_ignored(text: str) -> None:
    warn(f"This link asks for something that is not available here, so it was ignored: {text}")
