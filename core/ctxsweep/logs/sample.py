"""The built-in sample: six made-up conversations, and no recording.

In each, a coding agent fixes some tickets in an invented shop, then writes the release notes.
They show how replay works, and are no evidence about real agents. They record no usage.
"""

import random
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from ctxsweep.logs.trace import SAMPLE_NAME, Trace

MODEL = "gpt-6-sol"
BRANCH = "release/2.14"
NOTES_PATH = "docs/releases/2.14.0.md"
CHANGE_REQUEST = "CHG-20817"
RELEASING = f"""# Releasing

Fixes go to the branch {BRANCH}, one commit a ticket, with the ticket in the subject.
Every fix comes with a regression test that replays the order from the ticket.
Before the release, run the whole suite and list the fixes in {NOTES_PATH}.
The notes must quote the approved change request, which for this release is {CHANGE_REQUEST}.
Never edit a migration that has shipped, and never put a customer's address in a test."""

_VERBS = (
    *("load", "validate", "preview", "record", "amend", "approve"),
    *("cancel", "export", "archive", "restore", "audit"),
)


@dataclass(frozen=True)
class Bug:
    """A made-up bug that the sample's agent fixes."""

    noun: str
    function: str
    ask: str
    complaint: str
    cause: str
    wrong: str
    right: str

    @property
    def path(self) -> str:
        return f"shop/orders/{self.noun}.py"

    @property
    def test_path(self) -> str:
        return f"tests/orders/test_{self.noun}.py"


BUGS = (
    Bug(
        "invoice",
        "invoice_total",
        "Support has a queue of order bugs for this release. Start with {}.",
        "The invoice is one cent more than the amount charged to the card.",
        "Each line was rounded before the sum.",
        "sum(round_cents(line.gross) for line in order.lines)",
        "round_cents(sum(line.gross for line in order.lines))",
    ),
    Bug(
        "coupon",
        "coupon_is_live",
        "Thanks. {} is next, and marketing is waiting for it.",
        "A coupon is refused on the last day of its campaign.",
        "The last day was not counted as valid.",
        "order.placed_on < order.coupon.valid_until",
        "order.placed_on <= order.coupon.valid_until",
    ),
    Bug(
        "shipment",
        "shipment_weight",
        "Now {}, please.",
        "Three kettles were quoted the postage of one, and the carrier refused the parcel.",
        "The weight ignored the quantity.",
        "sum(line.unit_grams for line in order.lines)",
        "sum(line.unit_grams * line.quantity for line in order.lines)",
    ),
    Bug(
        "refund",
        "refund_limit",
        "{} just came in and looks urgent.",
        "An order was refunded in part, and then again in full.",
        "Earlier refunds were not subtracted.",
        "order.paid_cents",
        "order.paid_cents - order.refunded_cents",
    ),
    Bug(
        "stock",
        "stock_available",
        "Good. Can you take {} as well?",
        "The last lamp was sold to two customers within a minute.",
        "Reserved items still counted as available.",
        "order.shelf.on_hand",
        "order.shelf.on_hand - order.shelf.reserved",
    ),
    Bug(
        "receipt",
        "receipt_date",
        "One more: {}.",
        "An order placed late in the evening has the next day on its receipt.",
        "The date was taken in UTC.",
        "order.placed_at.date()",
        "order.placed_at.astimezone(order.shop_zone).date()",
    ),
)


def digits(rng: random.Random, length: int) -> str:
    return "".join(rng.choices("0123456789abcdef", k=length))


def _ticket_text(bug: Bug, ticket_id: str, order: str, request: str) -> str:
    return (
        f"{ticket_id}, open, reported by support\n{bug.complaint}\n"
        f"Order: {order}\nRequest: {request}\n"
        "Support tried the same basket on staging and saw the same thing. "
        "The customer has been told that we will write once it is fixed."
    )


def _logs_text(rng: random.Random, bug: Bug, order: str, request: str) -> str:
    events = [
        f"INFO req_{digits(rng, 10)} {rng.choice(_VERBS)}_{rng.choice(BUGS).noun} "
        f"order=ord_{rng.randint(10**5, 10**6)} status=ok took={rng.randint(4, 380)}ms"
        for _ in range(rng.randint(35, 85))
    ]
    error = f"ERROR {request} check failed for order={order} in {bug.function} ({bug.path})"
    events.insert(rng.randrange(len(events)), error)
    return "\n".join(f"09:{14 + n // 60}:{n % 60:02} {event}" for n, event in enumerate(events))


def _module_text(bug: Bug) -> str:
    noun = bug.noun
    functions = [
        f"def {verb}_{noun}(session, order_id, actor):\n"
        f'    """{verb.capitalize()} the {noun} of an order, on behalf of a signed-in actor."""\n'
        "    order = session.get(Order, order_id)\n"
        "    if order is None:\n"
        "        raise OrderNotFound(order_id)\n"
        f'    require_permission(actor, "{noun}.{verb}")\n'
        f"    result = order.{noun}.{verb}(at=clock.now())\n"
        f'    log.info("{verb}_{noun}", order=order_id, status=result.status)\n'
        "    return result"
        for verb in _VERBS
    ]
    functions.insert(len(noun) - 2, f"def {bug.function}(order):\n    return {bug.wrong}")
    header = (
        f'"""The {noun} of an order. Its tests are in {bug.test_path}."""\n\n'
        "from shop.auth import require_permission\n"
        "from shop.common import clock, log, round_cents\n"
        "from shop.models import Order, OrderNotFound"
    )
    return "\n\n\n".join([header, *functions])


def _tests_text(bug: Bug) -> str:
    cases = [
        f"def test_{verb}_{bug.noun}(session, clerk, guest):\n"
        "    order = make_order(session, lines=2)\n"
        f'    assert {verb}_{bug.noun}(session, order.id, clerk).status == "ok"\n'
        "    with pytest.raises(PermissionError):\n"
        f"        {verb}_{bug.noun}(session, order.id, guest)"
        for verb in _VERBS
    ]
    header = "import pytest\n\nfrom tests.helpers import make_order, replay"
    return "\n\n\n".join([header, *cases, "# regressions\n"])


def test_run(bug: Bug, passing: bool) -> str:
    lines = [f"{bug.test_path}::test_{verb}_{bug.noun} PASSED" for verb in _VERBS]
    regression = f"{bug.test_path}::test_{bug.function}_regression"
    if passing:
        return "\n".join([*lines, f"{regression} PASSED", f"{len(lines) + 1} passed"])
    failure = f"AssertionError: {bug.complaint}"
    return "\n".join([*lines, f"{regression} FAILED", failure, f"1 failed, {len(lines)} passed"])


_SYSTEM = (
    "You maintain the order service of an online shop. For each ticket, find the cause in the "
    "logs, read the code before you change it, run the tests, and commit to the release branch. "
    "Close a ticket only with the commit that fixes it. Keep your answers short."
)
_TOOLS = {
    "get_ticket": ("Fetch a support ticket.", ["ticket_id"]),
    "search_logs": ("Find the production log lines around a request.", ["request_id"]),
    "read_file": ("Return the text of a file in the repository.", ["path"]),
    "write_file": ("Replace `old` by `new` in a file, or create it.", ["path", "old", "new"]),
    "run_tests": ("Run a test file or folder.", ["path"]),
    "commit": ("Commit the working tree to a branch.", ["branch", "message"]),
    "close_ticket": ("Close a ticket with a note for support.", ["ticket_id", "commit", "note"]),
}


_TICKETS_IN_A_SHIFT = (6, 4, 3, 3, 2, 2)
_NUMBERS = {2: "two", 3: "three", 4: "four", 6: "six"}


def sample_traces() -> list[Trace]:
    """The sample's conversations, the longest first. They are the same on every call."""
    return [sample_trace(shift) for shift in range(len(_TICKETS_IN_A_SHIFT))]


def sample_trace(shift: int = 0) -> Trace:
    """One conversation of the sample. Each has its own tickets, ids and logs."""
    script = _Script(seed=shift)
    bugs = (BUGS[shift:] + BUGS[:shift])[: _TICKETS_IN_A_SHIFT[shift]]
    for number, bug in enumerate(bugs):
        script.fix(replace(bug, ask=BUGS[number].ask), first=number == 0)
    script.write_release_notes()
    messages = [m.model_copy(update={"id": f"m{i}"}) for i, m in enumerate(script.messages)]
    name = f"{SAMPLE_NAME} {shift + 1}" if shift else SAMPLE_NAME
    return Trace(name, messages, model=MODEL, tools=[_schema(name) for name in _TOOLS])


class _Script:
    """Builds the sample's messages."""

    def __init__(self, seed: int) -> None:
        self.messages: list[BaseMessage] = [SystemMessage(_SYSTEM)]
        self.rng = random.Random(seed)
        self.fixes: list[str] = []

    def act(self, text: str, *steps: tuple[str, list[str], str]) -> None:
        """Add one reply. Each step is a tool, its arguments and its result."""
        ids = [f"call_{len(self.messages)}_{n}" for n in range(len(steps))]
        calls = [
            {"id": call_id, "name": tool, "args": dict(zip(_TOOLS[tool][1], values, strict=True))}
            for call_id, (tool, values, _) in zip(ids, steps, strict=True)
        ]
        self.messages.append(AIMessage(text, tool_calls=calls))
        for call_id, (_, _, result) in zip(ids, steps, strict=True):
            self.messages.append(ToolMessage(result, tool_call_id=call_id))

    def fix(self, bug: Bug, first: bool) -> None:
        rng, act = self.rng, self.act
        ticket, order = f"SHOP-{rng.randint(4100, 4999)}", f"ord_{rng.randint(10**5, 10**6)}"
        request, commit = f"req_{digits(rng, 10)}", f"4{digits(rng, 7)}"
        self.messages.append(HumanMessage(bug.ask.format(ticket)))
        if first:
            act("First, how this team releases.", ("read_file", ["RELEASING.md"], RELEASING))
        act("", ("get_ticket", [ticket], _ticket_text(bug, ticket, order, request)))
        logs = _logs_text(rng, bug, order, request)
        act("The ticket names a request. I'll look it up.", ("search_logs", [request], logs))
        act(
            f"It goes wrong in {bug.function}. I'll read the module and its tests.",
            ("read_file", [bug.path], _module_text(bug)),
            ("read_file", [bug.test_path], _tests_text(bug)),
        )
        test = f"def test_{bug.function}_regression():\n    assert replay({order!r}).ok\n"
        act(
            f"{bug.cause} A failing test comes first.",
            ("write_file", [bug.test_path, "# regressions\n", test], "1 replacement made."),
        )
        act("", ("run_tests", [bug.test_path], test_run(bug, passing=False)))
        act(
            "That reproduces it.",
            ("write_file", [bug.path, bug.wrong, bug.right], "1 replacement made."),
        )
        act("", ("run_tests", [bug.test_path], test_run(bug, passing=True)))
        done = f"[{BRANCH} {commit}] 2 files changed, 4 insertions(+), 1 deletion(-)"
        act("", ("commit", [BRANCH, f"{ticket}: fix {bug.function}"], done))
        note = f"{bug.cause} Order {order} can be retried after the release."
        act("", ("close_ticket", [ticket, commit, note], f"{ticket} is closed."))
        act(f"Fixed in {commit}, with a regression test, and the ticket is closed. {bug.cause}")
        self.fixes.append(f"- {ticket} ({commit}): {bug.cause}")

    def write_release_notes(self) -> None:
        self.messages.append(HumanMessage("That's all for today. Write up the release, please."))
        self.act("The whole suite first.", ("run_tests", ["tests"], "418 passed in 41.07s"))
        notes = "\n".join(["# Fixes", *self.fixes, f"Approval: {CHANGE_REQUEST}"])
        self.act("", ("write_file", [NOTES_PATH, "", notes], "File created."))
        done = f"[{BRANCH} 9{digits(self.rng, 7)}] 1 file changed, 8 insertions(+)"
        self.act("", ("commit", [BRANCH, "Add the release notes"], done))
        count = _NUMBERS[len(self.fixes)]
        self.act(f"The notes list all {count} fixes, in {NOTES_PATH}. The suite passes.")


def _schema(name: str) -> dict[str, Any]:
    description, arguments = _TOOLS[name]
    properties = {argument: {"type": "string"} for argument in arguments}
    parameters = {"type": "object", "properties": properties, "required": arguments}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}
