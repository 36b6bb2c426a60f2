import ipaddress
import os
import sys

from hypothesis import HealthCheck, settings

from tests.support import CACHE

os.environ["OPTRIAGE_CACHE"] = str(CACHE)
os.environ["OPTRIAGE_DEBUG"] = "1"  # a slip in a rule fails the test, instead of making an answer unknown
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
for name in [name for name in os.environ if name.startswith("GITHUB_")]:
    del os.environ[name]  # a test run inside GitHub Actions must not reach the real repository

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def allow_loopback_only(event, args):
    if event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
        if host != "localhost" and not ipaddress.ip_address(host).is_loopback:
            raise PermissionError(f"tests may connect to loopback only, not to {host}")


sys.addaudithook(allow_loopback_only)
