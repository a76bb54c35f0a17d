"""Asking about devices without importing torch where the answer is plain."""


def on_gpu(device: str) -> bool:
    """What a cache's key needs to know of "auto", "cpu" or "cuda"."""
    if device == "cpu":
        return False
    from kgpath.numerics.torch_tools import choose_device

    return choose_device(device).type == "cuda"
