"""Why the model did or did not wake. `moment` finds what applied, and `verdicts` words a run."""

from cron.why.moment import Explanation, Question, explain, explain_run

__all__ = ["Explanation", "Question", "explain", "explain_run"]
