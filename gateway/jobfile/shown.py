"""What a job file says of a job: its fields, without their secrets."""

from collections.abc import Mapping

from cron.definition.define import fields_of
from cron.definition.masks import each_text, masked
from cron.definition.spec import LINKS, JobSpec
from cron.setup import Setup
from gateway.jobfile.tables import Fields

_FIRST = ("schedule", "prompt")


def shown_name(spec: JobSpec, setup: Setup) -> str:
    return setup.secrets_in(spec).mask(spec.name)


def shown_fields(spec: JobSpec, setup: Setup, names: Mapping[str, str]) -> Fields:
    """What the file says of a job. `names` has each job's name, by id."""
    mask, fields = setup.secrets_in(spec).mask, written_fields(masked(spec), names)
    first = [key for key in _FIRST if key in fields]
    return {key: each_text(fields[key], mask) for key in dict.fromkeys(first) | fields}


def written_fields(spec: JobSpec, names: Mapping[str, str]) -> Fields:
    """As a file would have them if it hid nothing."""
    # Its default follows the config, so a file without it could mean something else tomorrow.
    fields = fields_of(spec) | {"deliver": spec.deliver}
    fields.pop("name", None)
    for key in fields.keys() & LINKS:
        fields[key] = [names.get(job_id, job_id) for job_id in fields[key]]
    return {key: [*value] if type(value) is tuple else value for key, value in fields.items()}
