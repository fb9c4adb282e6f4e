"""Tasks with their tools and graders. The registry finds every scenario in this folder."""
