"""What a child learns of our environment: only what is listed here, so that no token is passed on by accident."""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

# What any program needs to start. Each entry is a shell pattern, compared with a name in capitals.
BASICS = (
    *("PATH", "LANG", "LC_*", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("SYSTEMROOT", "PATHEXT", "TEMP", "TMP"),
)

# A caller adds the groups that its child needs.
OWN_PYTHON = ("PYTHON*", "OPTRIAGE_CACHE", "OPTRIAGE_DEBUG")  # for a child that imports what we do
USER_SETTINGS = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "XDG_*")
NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_*", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
INSTALLERS = (*USER_SETTINGS, *NETWORK, "PIP_*", "UV_*", "NETRC", "DBUS_SESSION_BUS_ADDRESS")  # the last for keyrings


def child_environment(inherit: Iterable[str], variables: Mapping[str, str]) -> dict[str, str]:
    """The basics, then those of our variables that `inherit` names, then `variables`."""
    patterns = (*BASICS, *inherit)
    inherited = {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name.upper(), pattern) for pattern in patterns)
    }
    return inherited | dict(variables)
