"""The templates, with what every one of them may call."""

from jinja2 import Environment, PackageLoader, StrictUndefined

import hardwon
from hardwon.holdout import wording
from hardwon.holdout.comparison import MIN_TASKS
from hardwon.server.dashboard import charts, formats

templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
templates.filters.update(formats.FILTERS)
templates.globals.update(wording=wording, charts=charts, MIN_TASKS=MIN_TASKS, version=hardwon.__version__)
