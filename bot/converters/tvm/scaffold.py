"""Hands a scaffold to the frontend that it is for."""

from typing import cast

from bot.converters.tvm import CONVERTER
from bot.core.registry import Registry
from bot.drafting.types import Draft, Job, Scaffolder


def draft(job: Job) -> Draft:
    return _frontend(job.registry).draft(job)


def has_working_handler(op: str, registry: Registry) -> bool:
    return _frontend(registry).has_working_handler(op, registry)


def requirements(registry: Registry) -> tuple[str, ...]:
    return ()  # a checkout needs its own build of TVM's libraries


def _frontend(registry: Registry) -> Scaffolder:
    return cast("Scaffolder", CONVERTER.module(f"{registry.backend}.scaffold"))
