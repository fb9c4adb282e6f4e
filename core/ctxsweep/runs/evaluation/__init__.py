"""Runs the user's own agent, with a strategy attached, and watches every model call it makes."""

HOW_TO_ATTACH = (
    "make_agent must give the agent strategy.middleware, or send the model the view that "
    "strategy.manager prepares"
)
