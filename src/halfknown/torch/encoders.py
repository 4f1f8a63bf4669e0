"""Pretrained transformers models that turn images or texts into vectors of length one."""

import inspect
import json
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file

from halfknown.core.arrays import Floats
from halfknown.torch.devices import CPU, device_named

_NO_CODE: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
MAX_TOKENS = 512
BATCH_SIZE = 8  # on a CPU, where more take more memory and no less time
_SWITCHES = {  # in the order in which sentence-transformers joins them
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


class _Encoder:
    def __init__(self, folder: Path, weights: list[Path], tower: str, takes: str) -> None:
        """`tower` is the wanted half of a model such as CLIP; `takes` names its input."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        network, missing = _load(folder, weights)
        if hasattr(network, tower):
            network = getattr(network, tower)
            missing = {key for key in missing if key.startswith(tower)}
        elif network.config.is_encoder_decoder:
            network = network.get_encoder()
            missing = {key for key in missing if not key.startswith("decoder")}
        if takes not in inspect.signature(network.forward).parameters:
            raise ValueError(f"a {network.config.model_type} model takes no {takes}")
        # transformers fills what is missing with random numbers.
        if untrained := sorted(key for key in missing if "pooler" not in key):
            raise ValueError(f"its weights lack {untrained[0]}")
        self.has_pooler = not missing
        self.device = device_named("auto")
        self.network = network.to(self.device).eval()

    def __call__(self, items: list[Any]) -> Floats:
        step = BATCH_SIZE if self.device == CPU else len(items)
        with torch.inference_mode():
            parts = [self._vectors(items[at : at + step]) for at in range(0, len(items), step)]
            vectors = torch.nn.functional.normalize(torch.cat(parts))
        if not vectors.isfinite().all():
            raise ValueError("it gives values that are not finite")
        return vectors.cpu().numpy()

    def _vectors(self, items: list[Any]) -> torch.Tensor:
        raise NotImplementedError


class ImageEncoder(_Encoder):
    """The whole image is scaled to the model's square, as a crop might cut off what matters."""

    def __init__(self, folder: Path, weights: list[Path]) -> None:
        super().__init__(folder, weights, "vision_model", "pixel_values")
        self.processor = transformers.AutoImageProcessor.from_pretrained(
            folder, backend="pil", **_NO_CODE
        )
        cropped = getattr(self.processor, "do_center_crop", False)
        own = self.processor.crop_size if cropped else self.processor.size
        edge = own.get("shortest_edge")
        self.shape = (edge, edge) if edge else (own["width"], own["height"])

    def _vectors(self, items: list[Any]) -> torch.Tensor:
        scaled = [image.resize(self.shape) for image in items]
        batch = self.processor(scaled, do_resize=False, do_center_crop=False, return_tensors="pt")
        output = self.network(pixel_values=batch["pixel_values"].to(self.device))
        if self.has_pooler and output.get("pooler_output") is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        return states.mean(dim=(2, 3)) if states.ndim == 4 else states[:, 0]


class TextEncoder(_Encoder):
    """Reads as far, and pools in the way, that a sentence-transformers model was trained to."""

    def __init__(self, folder: Path, weights: list[Path], recipe: int) -> None:
        super().__init__(folder, weights, "text_model", "input_ids")
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_NO_CODE)
        if len(self.tokenizer) <= len(self.tokenizer.all_special_tokens) + 1:
            raise ValueError("it has no tokenizer")  # transformers makes up an empty one
        self.tokenizer.padding_side = "right"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        settings = _settings(folder / "sentence_bert_config.json")
        limits = [
            settings.get("max_seq_length"),
            self.tokenizer.model_max_length,
            getattr(self.network.config, "max_position_embeddings", None),
        ]
        self.length = min([MAX_TOKENS, *(limit for limit in limits if limit and limit > 0)])
        self.modes = _pooling_modes(_settings(folder / "1_Pooling" / "config.json"))
        self.lowercase = settings.get("do_lower_case", False)
        if recipe == 1:  # a model that was trained on those vectors must go on getting them
            first = next((mode for mode in ("cls", "lasttoken") if mode in self.modes), "mean")
            self.modes, self.lowercase = [first], False

    def _vectors(self, items: list[Any]) -> torch.Tensor:
        items = [text.lower() for text in items] if self.lowercase else items
        batch = self.tokenizer(
            items, padding=True, truncation=True, max_length=self.length, return_tensors="pt"
        ).to(self.device)
        mask = batch["attention_mask"]
        states = self.network(input_ids=batch["input_ids"], attention_mask=mask).last_hidden_state
        return torch.cat([_pooled(states, mask, mode) for mode in self.modes], dim=1)


def _pooling_modes(settings: dict[str, Any]) -> list[str]:
    """Older settings have a switch for each mode. Several modes' vectors stand side by side."""
    switches = [name for name, on in settings.items() if name.startswith("pooling_mode_") and on]
    switched = [mode for name, mode in _SWITCHES.items() if name in switches]
    asked = settings.get("pooling_mode") or switched + [s for s in switches if s not in _SWITCHES]
    return [asked] if isinstance(asked, str) else asked or ["mean"]


def _pooled(states: torch.Tensor, mask: torch.Tensor, mode: str) -> torch.Tensor:
    """From (texts, tokens, width) to (texts, width). `mask` is 0 for the padding, on the right."""
    match mode:
        case "cls":
            return states[:, 0]
        case "lasttoken":
            return states[torch.arange(len(states)), mask.sum(dim=1) - 1]
        case "max":
            return states.masked_fill(mask[..., None] == 0, -torch.inf).amax(dim=1)
        case "mean" | "mean_sqrt_len_tokens" | "weightedmean":
            weights = mask * mask.cumsum(dim=1) if mode == "weightedmean" else mask
            total = weights.sum(dim=1, keepdim=True)
            divisor = total.sqrt() if mode == "mean_sqrt_len_tokens" else total
            return (states * weights[..., None]).sum(dim=1) / divisor
    raise ValueError(f"it asks for an unknown pooling, {mode!r}")


def _load(folder: Path, weights: list[Path]) -> tuple[Any, set[str]]:
    """The network, and the weights that its files lack.

    transformers gets the tensors and not the folder, since a config may point it to a pickle, to
    an adapter, or to an attention kernel on the hub.
    """
    config = transformers.AutoConfig.from_pretrained(folder, **_NO_CODE)
    if getattr(config, "quantization_config", None):
        raise ValueError("it is quantized")
    kind = transformers.MODEL_MAPPING[type(config)]
    network, report = kind.from_pretrained(
        None,
        config=config,
        state_dict={key: value for path in weights for key, value in load_file(path).items()},
        dtype=torch.float32,
        attn_implementation="sdpa" if kind._supports_sdpa else "eager",
        output_loading_info=True,
    )
    return network, set(report["missing_keys"])


def _settings(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}
