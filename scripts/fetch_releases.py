"""Put the releases in tests/environments/releases.list into the cache, so that the tests need no network."""

from pathlib import Path

from bot.catalog.choice import parse_requirement
from bot.catalog.releases import release_source

LIST = Path(__file__).parent.parent / "tests" / "environments" / "releases.list"

if __name__ == "__main__":
    for requirement in LIST.read_text(encoding="utf-8").split():
        converter, version = parse_requirement(requirement)
        assert version, f"{requirement} needs a version"
        release_source(converter, version)
