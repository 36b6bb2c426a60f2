"""Hands a model to the frontend that reads its framework."""

from bot.converters.tvm import RELAY
from bot.core.graph import Model
from bot.core.prepared import Prepared, Request
from bot.core.registry import Registry


def prepare(model: Model, registry: Registry, request: Request) -> Prepared:
    if registry.backend == RELAY:
        from bot.converters.tvm.relay import pipeline as relay

        return relay.prepare(model, registry, request)
    from bot.converters.tvm.relax import pipeline as relax

    return relax.prepare(model, registry, request)


def command(registry: Registry, model_format: str | None, request: Request) -> str | None:
    """TVM's frontends are called from Python."""
    return None
