"""What the gateway hands to a worker. Each loads its work there, so the gateway loads no parser."""

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.propose.watch.views import Preview, Survey


def survey(
    spec: JobSpec, look: list[Document], wish: str, point: str | None, is_new: bool
) -> Survey:
    from cron.propose.watch.survey import survey

    return survey(spec, look, wish, point, is_new)


def preview(spec: JobSpec, look: list[Document]) -> Preview:
    from cron.propose.watch.preview import preview

    return preview(spec, look)
