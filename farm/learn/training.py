"""The training loop. A run lives in a folder, and goes on from its checkpoint there."""

import io
import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch import nn

from farm.accounting.rates import Charge, Hardware
from farm.datasets.prefetch import Progress, map_ahead
from farm.errors import Conflict, FarmError
from farm.learn import metrics
from farm.learn.curves import write_curves
from farm.learn.model import MODEL_FILE, Card, Model, Source, as_array, load_model, save_model, write_whole
from farm.learn.recipes import Recipe
from farm.learn.renders import Example, Renders
from farm.ledger.totals import spend_of

CHECKPOINT_FILE = "checkpoint.pt"
CHECKPOINT_SECONDS = 60.0
_CURVE_POINTS = 12
_WARM_UP_SHARE = 0.04
_EARLY_LAYERS = re.compile(r"encoder\.(conv1|bn1|layer1)\.")


def scheduled_rate(peak: float, step: int, steps: int) -> float:
    """A short climb, then a straight fall to zero."""
    return peak * min((step + 1) / math.ceil(_WARM_UP_SHARE * steps), 1) * (1 - step / steps)


def half_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is far slower than 32 bits."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def held_hardware(on_gpu: bool) -> Hardware:
    """What a run is billed for."""
    cores = torch.get_num_threads()
    return (
        Hardware("gpu", torch.cuda.get_device_name(), cores, 1) if on_gpu else Hardware("cpu", "CPU", cores)
    )


def descend(optimiser: torch.optim.Optimizer, loss: torch.Tensor, rate: float) -> None:
    optimiser.param_groups[0]["lr"] = rate
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()


@dataclass
class _History:
    step: int = 0
    losses: list[float] = field(default_factory=list)  # since the last row of the curves
    curves: list[dict[str, float]] = field(default_factory=list)
    charge: list[float] = field(default_factory=lambda: [0] * len(Charge._fields))

    def add(self, charge: Charge) -> None:
        self.charge = [before + more for before, more in zip(self.charge, charge, strict=True)]


def train(
    recipe: Recipe,
    locations: Sequence[str],
    folder: Path,
    *,
    device: torch.device,
    lap: Callable[[], Charge],
    limit: int | None = None,
    progress: Progress = lambda done, total: None,
) -> Model:
    """Train, resume, or load what is finished. `lap` gives what was used since it was last called."""
    renders = Renders(locations, recipe, limit)
    sources = [
        Source(
            location=d.store.url, fingerprint=d.manifest.fingerprint, samples=len(d), usage=d.manifest.usage
        )
        for d in renders.datasets
    ]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock", blocking=False).acquire()
    except Timeout:
        raise Conflict(f"Another command is training in {folder}") from None
    with lock:
        wanted = Card(recipe=recipe, twins=[], sources=sources, images=renders.count)
        if (folder / MODEL_FILE).exists():
            model = load_model(folder)
            _require_same_run(folder, model.card, wanted)
            return model.to(device)
        model = Model.untrained(recipe).to(device)
        model.card = wanted.model_copy(update={"twins": model.card.twins})
        _fit(model, renders, folder, lap, progress)
        save_model(model, folder)
        (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
        return model.eval()


def _fit(model: Model, renders: Renders, folder: Path, lap: Callable[[], Charge], progress: Progress) -> None:
    recipe, device = model.recipe, model.device
    model.to(memory_format=torch.channels_last)
    if recipe.hold_early_layers and recipe.pretrained:
        for name, parameter in model.named_parameters():
            parameter.requires_grad_(not _EARLY_LAYERS.search(name))
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0 if recipe.as_paper else 0.05, fused=True)
    history = _resume(model, optimiser, folder)
    held_out, saved_at = renders.held_out_batches(), time.monotonic()
    # Threads, not processes: the work releases the GIL, and the meter counts this process alone.
    batches = map_ahead(renders.training_batch, range(history.step, recipe.steps), torch.get_num_threads())
    for images, targets in batches:
        with half_precision(device):
            loss = model.network.train().loss(
                images.to(device, memory_format=torch.channels_last), targets.to(device)
            )
        history.losses.append(loss.item())
        if not math.isfinite(history.losses[-1]):
            raise FarmError(f"The loss is no longer a number at step {history.step}. Lower --learning-rate")
        descend(optimiser, loss, scheduled_rate(recipe.learning_rate, history.step, recipe.steps))
        history.step += 1
        if history.step % math.ceil(recipe.steps / _CURVE_POINTS) == 0 or history.step == recipe.steps:
            model.card.held_out = score = _score(model.network, recipe, held_out, device)
            held = {f"held_out_{name}": value for name, value in score.items()}
            history.curves.append({"step": history.step, "loss": float(np.mean(history.losses))} | held)
            history.losses = []
            write_curves(folder, history.curves)
        if time.monotonic() - saved_at >= CHECKPOINT_SECONDS and history.step < recipe.steps:
            history.add(lap())
            _save_checkpoint(model, optimiser, history, folder)
            saved_at = time.monotonic()
        progress(history.step, recipe.steps)
    history.add(lap())
    model.card.usage = spend_of([0, *history.charge])


@torch.inference_mode()
def _score(
    network: nn.Module, recipe: Recipe, batches: list[Example], device: torch.device
) -> dict[str, float]:
    network.eval()
    outputs = ((network(images.to(device)), targets.numpy()) for images, targets in batches)
    if recipe.task == "landmarks":
        errors = [metrics.point_errors(as_array(points), truth) for points, truth in outputs]
        return {"nme": float(np.concatenate(errors).mean())}
    tables = [metrics.confusion(out.argmax(1).cpu().numpy(), truth, out.shape[1]) for out, truth in outputs]
    return {"f1": metrics.mean_f1(np.sum(tables, axis=0), range(1, len(tables[0])))}


def _save_checkpoint(model: Model, optimiser: torch.optim.Optimizer, history: _History, folder: Path) -> None:
    state = {"model": model.state_dict(), "optimiser": optimiser.state_dict(), "history": vars(history)}
    data = io.BytesIO()
    torch.save(state | {"card": model.card.model_dump_json()}, data)
    write_whole(folder / CHECKPOINT_FILE, data.getvalue())


def _resume(model: Model, optimiser: torch.optim.Optimizer, folder: Path) -> _History:
    if not (file := folder / CHECKPOINT_FILE).exists():
        return _History()
    try:
        state = torch.load(file, model.device, weights_only=True)
        card = Card.model_validate_json(state["card"])
    except Exception:  # A damaged file can raise nearly anything in there.
        raise Conflict(f"{file} is damaged, or is another program's. Delete it to start again") from None
    _require_same_run(folder, card, model.card)
    model.load_state_dict(state["model"])
    optimiser.load_state_dict(state["optimiser"])
    return _History(**state["history"])


def _require_same_run(folder: Path, found: Card, wanted: Card) -> None:
    def identity(card: Card) -> dict[str, Any]:
        datasets = [source.fingerprint[:12] for source in card.sources]
        return card.recipe.model_dump() | {"datasets": datasets, "images": card.images}

    there, here = identity(found), identity(wanted)
    if differences := [
        f"{name} {there[name]}, not {here[name]}" for name in here if there[name] != here[name]
    ]:
        raise Conflict(f"{folder} holds another run, with {'; '.join(differences)}. Choose another --out")
