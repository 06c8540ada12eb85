"""Model-labelled captions from a vision-language model on the Hub. It needs the `label` extra."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from nar.errors import PictureError, WeightsError, first_line
from nar.pictures import load_picture
from nar.runtime.eager import has_bfloat16, torch_device

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
PROMPT = "Describe this image in one short sentence."
MAX_TOKENS = 40


class Labeller:
    def __init__(
        self, name: str | None = None, prompt: str | None = None, device: str = "cpu", dtype: torch.dtype | None = None
    ) -> None:
        self.name, place = name or MODEL, torch_device(device)
        dtype = dtype or (torch.bfloat16 if has_bfloat16(place) else torch.float32)
        try:
            self.processor: Any = AutoProcessor.from_pretrained(self.name)
            self.model: Any = AutoModelForImageTextToText.from_pretrained(self.name, dtype=dtype, use_safetensors=True)
        except (OSError, ValueError) as error:
            raise WeightsError(f"cannot load {self.name} as a vision-language model: {first_line(error)}") from error
        self.model.to(place).eval()
        self.processor.tokenizer.padding_side = "left"
        tiles = self.processor.image_processor
        if hasattr(tiles, "do_image_splitting"):  # One tile is enough for one sentence, and many times faster.
            tiles.do_image_splitting, tiles.size = False, tiles.max_image_size
        self.ask(prompt or PROMPT)

    def ask(self, prompt: str) -> None:
        message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}
        self.prompt = self.processor.apply_chat_template([message], add_generation_prompt=True)

    @torch.inference_mode()
    def captions(self, pictures: Sequence[Image.Image]) -> list[str]:
        inputs = self.processor(
            text=[self.prompt] * len(pictures), images=[[p] for p in pictures], padding=True, return_tensors="pt"
        )
        inputs = inputs.to(self.model.device, self.model.dtype)
        # Only the first sentence is wanted, so a full stop ends the caption too.
        ends = [
            self.processor.tokenizer.convert_tokens_to_ids("."),
            *torch.tensor(self.model.generation_config.eos_token_id).flatten().tolist(),
        ]
        ids = self.model.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False, eos_token_id=ends)
        return [
            " ".join(text.split())
            for text in self.processor.batch_decode(ids[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        ]

    def records(self, paths: Sequence[str], batch: int) -> Iterator[dict[str, Any]]:
        for start in range(0, len(paths), batch):
            pictures = {}
            for path in paths[start : start + batch]:
                try:
                    pictures[path] = load_picture(path)
                except PictureError as error:
                    yield {"path": path, "error": str(error)}
            for path, caption in zip(pictures, self.captions(list(pictures.values())) if pictures else (), strict=True):
                yield {"path": path, "caption": caption, "model_labelled_by": self.name}
