import re


def blocks_of(error):
    """The language and the source of each block of code in a remedy."""
    return re.findall(r"(?s)```(\w+)\n(.*?)```", error.remedy)
