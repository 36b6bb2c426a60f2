import argparse
from pathlib import Path

from bot.core.text import one_line
from bot.github.adoption import Origin, installed_origin, workflow_text, write_workflow


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("checkout", nargs="?", type=Path, default=Path(), metavar="DIR", help="the converter's checkout (default: .)")
    add("--address", metavar="OWNER/REPO", help="optriage on GitHub (default: where this copy came from)")
    add("--commit", metavar="SHA", help="the commit of optriage to use (default: this copy's)")
    add("--force", action="store_true", help="replace the workflow if there is one")


def run(args: argparse.Namespace) -> int:
    installed = installed_origin()
    origin = Origin(url=args.address or installed.url, commit=args.commit or installed.commit)
    path = write_workflow(args.checkout, workflow_text(origin), args.force)
    print(f"Wrote {one_line(str(path))}. The bot starts once that is on the default branch.")
    print(f"It runs commit {origin.commit.strip()[:7]} of optriage, which must have been pushed to GitHub.")
    print('For /scaffold, also turn on "Allow GitHub Actions to create and approve pull requests" in the settings.')
    return 0
