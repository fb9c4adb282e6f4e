"""Runs of the report scenario, for tests."""

from ctxsweep.agent.models.readers import load_reader
from ctxsweep.agent.models.simulated import SimulatedModel
from ctxsweep.runs.play import play, simulated
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.sweeps.plan import make_plan


def job_for(strategy="baseline", length=0, seed=0, reader="perfect", limit=128_000, **options):
    spec = SimulationSpec(
        strategies=(strategy,),
        options=options,
        lengths=(length,),
        seeds=1,
        first_seed=seed,
        reader=reader,
        context_limit=limit,
    )
    *_, job = make_plan(spec, trusted=True).jobs()
    return job


def run_job(job, edit=lambda view: view):
    """The run, and the view of each turn. `edit` changes a view on its way to the model."""
    views = []

    def make(instance, recorder):
        respond = simulated(job, job.reader)(instance, recorder)

        def watched(view):
            views.append(edit(list(view)))
            return respond(views[-1])

        return watched

    return play(job, make), views


def run(*arguments, **options):
    return run_job(job_for(*arguments, **options))[0]


def without(text):
    return lambda view: [
        m.model_copy(update={"content": m.content.replace(text, "")}) for m in view
    ]


def model_for(instance, reader="perfect", **fields):
    return SimulatedModel(policy=instance.policy, reader=load_reader(reader), **fields)


def replies(played):
    return [message for message in played.recorder.messages if message.type == "ai"]


def calls(played, tool):
    return [c["args"] for reply in replies(played) for c in reply.tool_calls if c["name"] == tool]


def documents_read(played):
    return [m.content for m in played.recorder.messages if m.content.startswith("[doc_")]


def wrong(played):
    return [item for item in played.items if not item.correct]


def text_in(view):
    return "\n".join(message.content for message in view)
