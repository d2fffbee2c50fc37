"""LiteLLM, imported on first use. It is changed only in a worker, which is a process of our own."""

import gc
import logging
import os
import sys
import threading
import warnings
from functools import cache
from typing import Any

_OFFLINE = {
    # Otherwise the import fetches a price list, and loads whichever .env it finds.
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",
    # And a call to Anthropic fetches a list of its beta headers.
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
_importing = threading.RLock()
_is_worker = threading.Event()


def litellm() -> Any:
    with _importing:
        return _for_a_worker() if _is_worker.is_set() else _for_any_program()


def own_this_process() -> None:
    """Say that nothing else here uses LiteLLM, so that it may be trimmed for speed."""
    _is_worker.set()


@cache
def offer_local_models() -> None:
    """Add the provider `local`, by LiteLLM's own means, once such a model is called."""
    with _importing:
        module = litellm()
        from annotate.llm.local_provider import LocalProvider

        module.custom_provider_map.append({"provider": "local", "custom_handler": LocalProvider()})
        module.utils.custom_llm_setup()


@cache
def _for_any_program() -> Any:
    """A program that has imported LiteLLM keeps it as it is, and any keeps its environment."""
    if "litellm" in sys.modules:
        import litellm

        return litellm
    added = _OFFLINE.keys() - os.environ.keys()
    os.environ.update({name: _OFFLINE[name] for name in added})
    try:
        import litellm
        from litellm.anthropic_beta_headers_manager import reload_beta_headers_config

        reload_beta_headers_config()
    finally:
        for name in added:
            del os.environ[name]
    return litellm


@cache
def _for_a_worker() -> Any:
    os.environ.update(_OFFLINE)
    import httpx
    import litellm
    from litellm.litellm_core_utils.litellm_logging import Logging
    from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

    litellm.disable_hf_tokenizer_download = True
    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="pydantic")

    # We price replies ourselves and log none, and these take half of a call's CPU time.
    for name in ("response_cost_calculator", "success_handler"):
        setattr(Logging, name, lambda *_, **__: None)
    # The default pool reconnects for every call once 20 are in flight, and stops at 100.
    litellm.client_session = httpx.Client(
        limits=httpx.Limits(), verify=get_ssl_configuration(), follow_redirects=True
    )
    gc.freeze()  # Or each full collection walks all that the import made, while calls wait.
    return litellm
