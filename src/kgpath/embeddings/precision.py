"""The number type in which large matrix products are fastest."""

import torch


def product_type(device: torch.device) -> torch.dtype:
    """bfloat16 on a processor that has instructions for it, where it is up to four times as fast. Otherwise float32."""
    # Torch's public `get_capabilities` is newer than the oldest torch that kgpath supports.
    is_native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
    return torch.bfloat16 if is_native else torch.float32


def fast_products(device: torch.device) -> torch.autocast:
    """A block in which torch's matrix products have that type."""
    return torch.autocast("cpu", torch.bfloat16, enabled=product_type(device) == torch.bfloat16)
