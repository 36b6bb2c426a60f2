"""One known error."""

from typing import NamedTuple

from bot.known_errors.patterns import Pattern


class KnownError(NamedTuple):
    name: str  # of its table in the file
    patterns: tuple[Pattern, ...]  # the log holds one of these,
    context: tuple[Pattern, ...]  # and one of these too, if there are any,
    unless: tuple[Pattern, ...]  # and none of these
    releases: str  # a version specifier such as `<1.17`, or "" for all
    cause: str  # one paragraph of Markdown
    remedy: str  # Markdown, which may hold blocks of code
    tested: bool  # a test provokes the error and shows that the remedy works
    fallback: bool  # the message has many causes, so a finding about the op or the model is the better answer
    from_repository: bool  # its maintainers wrote it

    def applies_to(self, version: str | None) -> bool:
        """A report that states no version, or none that can be read, may be about any release."""
        if not self.releases or not version:
            return True
        from packaging.specifiers import SpecifierSet
        from packaging.version import InvalidVersion, Version

        try:
            release = Version(version).base_version  # a build from source, `0.20.dev0`, counts as that release
        except InvalidVersion:
            return True
        return release in SpecifierSet(self.releases)
