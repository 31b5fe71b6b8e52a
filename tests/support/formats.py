"""Reading a body as a job would. `css="p"` is the job's `monitor_css`."""

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.formats.reader import Reader


def reading(**options):
    return JobSpec(**{f"monitor_{name}": value for name, value in options.items()})


def view_of(raw, content_type, spec, url=None):
    return Reader(spec).text(Document(raw, content_type, url))


def items_of(document, spec):
    return Reader(spec).table(document).items
