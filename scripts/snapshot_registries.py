"""Regenerate the registries that ship in the package.

    python scripts/snapshot_registries.py [NAME[==VERSION]]...

The default is every converter, at the newest release on the package index.
"""

import sys

from bot.catalog.choice import parse_requirement, read_release
from bot.catalog.releases import published_versions
from bot.catalog.reuse import BASES, bases_json
from bot.catalog.snapshots import write_snapshots
from bot.converters.table import CONVERTERS
from bot.core.text import counted

if __name__ == "__main__":
    for requirement in sys.argv[1:] or CONVERTERS:
        converter, version = parse_requirement(requirement)
        registries = read_release(converter, version or published_versions(converter)[-1])
        write_snapshots(converter, registries)
        (converter.snapshots / BASES).write_text(bases_json(registries), encoding="utf-8")
        for registry in registries:
            print(f"{registry.label}, {registry.backend}: {counted(len(registry.handlers), 'op')}")
