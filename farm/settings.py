"""Settings, read from `FARM_*` environment variables."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from farm.accounting.rates import RateCard
from farm.errors import Invalid

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Positive = Annotated[int, Field(ge=1)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FARM_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    home: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Path("~/.facefarm")
    """Where the embedded farm keeps its ledger, its datasets and its logs."""
    url: str | None = None
    """The server that commands talk to. Without one they work on the embedded farm."""
    token: SecretStr | None = None
    """The bearer token that commands send, and that a server accepts as its administrator's."""
    metrics_token: SecretStr | None = None
    """A token that opens `/metrics` and nothing else, for Prometheus."""
    database_url: SecretStr | None = None
    """The ledger, as in `postgresql://user:password@host/name`. By default, SQLite under `FARM_HOME`."""
    store_url: str | None = None
    """Where datasets go: `s3://bucket/prefix` or a folder. By default, `datasets` under `FARM_HOME`."""
    ray_address: str | None = None
    """The Ray cluster to render on, as `host:port`. By default a private one starts on this machine."""

    workers: Positive | None = None
    """The most workers to run at once. By default, as many as fit."""
    threads: Positive = 1
    """Cores for each CPU worker."""
    workers_per_gpu: Annotated[int, Field(ge=1, le=16)] = 1
    """Workers that share each GPU."""
    worker_memory_gb: Annotated[float, Field(gt=0)] = 1.8
    """Memory to allow for each worker. A node with too little runs fewer workers than it has cores."""
    asset_cache_gb: Annotated[float, Field(ge=0, le=1e6)] = 4
    """The most disk that each node's copies of uploaded assets may take, in its temporary folder."""
    scale_on: Literal["cpu", "gpu"] = "cpu"
    """The kind of node to ask Ray's autoscaler for, when a job takes either."""
    renderer: str = "farm_workers.blender.renderer:CyclesRenderer"
    """The class that renders, as `module:name`. It is built with `gpu` and `threads`."""

    image_timeout: Seconds = 900
    """Seconds after which the render of one image counts as hung, and is killed."""
    start_timeout: Seconds = 1800
    """Seconds for a worker to start and pass its check. A GPU may first have to compile its kernels."""
    lease_seconds: Seconds = 2
    """About how much work a worker is given at a time, and never less than one image."""
    idle_seconds: Seconds = 60
    """Seconds after which a worker with nothing to do is released."""
    drain_seconds: Seconds = 25
    """Seconds that images in flight get to finish after SIGTERM."""
    takeover_seconds: Seconds = 15
    """Seconds of silence after which a second dispatcher takes over from the first."""
    quarantine_seconds: Seconds = 600
    """Seconds for which the place of a worker that failed the known-good scene is left empty."""
    recycle_images: Positive = 5000
    """Images after which a worker is replaced by a fresh one."""
    recycle_growth: Annotated[float, Field(gt=1)] = 1.5
    """A worker is also replaced when its memory reaches this multiple of its warm size."""
    attempt_days: Seconds = 30
    """Days for which the records of single attempts are kept. Totals are kept for ever."""

    rates: RateCard = RateCard()
    """The rate card, as JSON, or field by field, as in `FARM_RATES__GPU_HOUR=2.5`."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least important kind of log line to write."""

    @property
    def ledger_url(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.home / 'ledger.db'}"

    @property
    def datasets_url(self) -> str:
        return self.store_url or str(self.home / "datasets")


def load_settings() -> Settings:
    """The settings in the environment, or a refusal that names the variable at fault."""
    try:
        return Settings()
    except ValidationError as error:
        faults = [f"FARM_{'__'.join(map(str, e['loc'])).upper()}: {e['msg']}" for e in error.errors()]
        raise Invalid("; ".join(faults)) from None
    except SettingsError as error:
        raise Invalid(f"FARM_RATES is not valid JSON: {error.__cause__}") from None
