"""`--live agent`: the real model drives the scenario's graph."""

from langchain_core.messages import AIMessage

from ctxsweep.agent.graph import Respond, record_message
from ctxsweep.agent.scenarios.base import ScenarioTask
from ctxsweep.pricing.usage import reported_usage
from ctxsweep.runs.job import Job
from ctxsweep.runs.live.model import LiveModel
from ctxsweep.runs.live.replies import check_calls
from ctxsweep.runs.play import play
from ctxsweep.runs.recorder import Recorder
from ctxsweep.runs.records import RunResult
from ctxsweep.runtime.records import RunEnded
from ctxsweep.runtime.strategies.base import View


def run_as_agent(job: Job, model: LiveModel) -> RunResult:
    def make_respond(instance: ScenarioTask, recorder: Recorder) -> Respond:
        schemas = instance.schemas
        bound = model.bind_tools(schemas)
        used_ids: set[str | None] = {None, ""}

        def respond(view: View) -> AIMessage:
            reply, turn = bound.invoke(view), recorder.turns[-1]
            turn.record_usage(reported_usage(reply))
            for number, call in enumerate(reply.tool_calls):
                # Some servers give no ids, or the same one every turn. That is no strategy's fault.
                if call["id"] in used_ids:
                    call["id"] = f"t{turn.turn:05}n{number:02}"
                used_ids.add(call["id"])
            try:
                check_calls(reply, schemas)
            except RunEnded:
                record_message(reply, recorder)
                raise
            return reply

        return respond

    played = play(job, make_respond, model)
    return job.result(played.ending, played.reason, played.recorder, played.items)
