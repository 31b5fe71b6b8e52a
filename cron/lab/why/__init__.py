"""Why the model did or did not wake. `moment` finds what applied, and `verdicts` words a run."""

from cron.lab.why.moment import Explanation, Question, explain

__all__ = ["Explanation", "Question", "explain"]
