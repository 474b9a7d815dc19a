"""Reading a utility's or a monitor's export into the readings that the store takes."""

import re
from pathlib import Path

from cozy.advisor.importing.green_button import read_green_button
from cozy.advisor.importing.hints import Hints
from cozy.advisor.importing.meter_table import read_meter_table
from cozy.advisor.importing.series import Imported
from cozy.base.files import read_bytes

__all__ = ["Hints", "Imported", "read_export"]

_XML = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*<")  # After any byte-order mark, in UTF-8 or UTF-16.


def read_export(path: Path, hints: Hints) -> Imported:
    data = read_bytes(path)
    return read_green_button(path, data, hints) if _XML.match(data) else read_meter_table(path, hints)
