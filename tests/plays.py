"""Playing one scenario run, and chatting with the simulated model."""

from ctxsweep.agent.models.readers import load_reader
from ctxsweep.agent.models.simulated import SimulatedModel
from ctxsweep.agent.scenarios.chat.policy import next_reply
from ctxsweep.runs.play import play, simulated
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.runtime.strategies.registry import parse_strategy
from ctxsweep.sweeps.plan import make_plan
from ctxsweep.ui.memory.conversation import Conversation


def job_for(scenario, strategy="baseline", length=0, **settings):
    settings = {"reader": "perfect", "seeds": 1} | settings
    spec = SimulationSpec(scenario=scenario, strategies=strategy, lengths=length, **settings)
    return list(make_plan(spec).jobs())[-1]


def played(scenario, strategy="baseline", length=0, **settings):
    job = job_for(scenario, strategy, length, **settings)
    return play(job, simulated(job, job.reader))


def chat(memory, user="ana", thread="first", strategy="baseline"):
    model = SimulatedModel(policy=next_reply, reader=load_reader("perfect"))
    return Conversation(model.respond, "Be brief.", parse_strategy(strategy), memory, user, thread)


def text_in(messages):
    return "\n".join(message.text for message in messages)
