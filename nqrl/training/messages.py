"""What a user is told as a run starts."""

from collections.abc import Iterator

from rich import filesize

from nqrl.algorithms.rules import describe_risk
from nqrl.config.resolving import Config
from nqrl.envs.encoding import describe_parts
from nqrl.nn.images import OF_MOTION
from nqrl.runs.folder import Run
from nqrl.training.trainer import Trainer


def summary(config: Config, trainer: Trainer, run: Run) -> Iterator[str]:
    settings, env, rings = config.settings, config.env, trainer.store.rings.values()
    replay = filesize.decimal(sum(x.capacity * x.item_bytes for x in rings))
    precision = str(trainer.context.precision).removeprefix("torch.")
    yield f"{config.agent.name} on {config.subject}, {settings.steps:,} steps, seed {settings.seed}"
    if config.log:
        iterations = -(-settings.steps // settings.target_every)
        yield config.log.summary
        yield f"It fits {config.log}, in {iterations:,} iterations"
        if config.log.held_out:
            yield f"It holds out {len(config.log.held_out):,} episodes, on which it can be scored"
    protocol = [
        *([str(env.protocol)] if env.protocol else []),
        f"at most {env.max_steps:,} steps an episode",
        "rewards clipped for learning only" if settings.clip_rewards else "rewards unclipped",
        f"evaluation at epsilon {settings.eval_epsilon:g}",
    ]
    interface = trainer.context.interface
    if trainer.algorithm.episodic:
        yield f"It plays for {describe_risk(settings.risk)}, with a discount of {settings.gamma:g}"
    elif interface.is_continuous:
        yield f"The actor seeks {describe_risk(settings.risk)}, of the soft, truncated return"
    elif (settings.risk, settings.policy) != ("mean", "greedy"):
        learned = f"It learns the return of the {settings.policy} policy"
        yield f"{learned}, and acts by {describe_risk(settings.risk)}"
    if env.name:
        yield f"Protocol: {', '.join(protocol)}"
    yield from describe_parts(interface)
    if interface.is_continuous:
        yield f"Actions: {interface.action_array}"
    elif interface.is_factored:
        yield f"Actions: {interface.action_array}, of which each number is picked apart"
    elif interface.action_array:
        yield f"Actions: {interface.action_array}, in {interface.actions:,} combinations"
    if interface.masked:
        yield "Actions that the environment masks are never played"
    if names := [wrapper.name for wrapper in (trainer.envs.learned() if trainer.envs else ())]:
        yield f"Saved with the run, and frozen in evaluation: {', '.join(names)}"
    if settings.init_from:
        checkpoint = settings.init_checkpoint or "last"
        part = "encoder" if settings.init_only else "weights"
        yield f"It started from the {part} of the {checkpoint} checkpoint of {settings.init_from}"
    threads = (settings.threads or 1) * (2 if settings.lag and not trainer.one_core else 1)
    place = f"{trainer.context.device} in {precision} on {threads} thread"
    yield f"Device: {place}{'s' if threads > 1 else ''}, with up to {replay} of replay"
    if trainer.context.device.type == "cuda" and settings.backbone in OF_MOTION:
        yield "This recipe is sized for a CPU. For a long run on a GPU, see --preset strong."
    yield f"Run: {run}"
    if not trainer.context.schedule.updates_due(settings.steps):
        yield f"Nothing will be learned: warmup takes {settings.warmup:,} steps. Lower --warmup."


def resumption(config: Config, trainer: Trainer, run: Run) -> Iterator[str]:
    settings = config.settings
    yield f"Resumed at step {trainer.step:,}"
    scheduled = settings.lr_schedule != "constant" or settings.prioritized
    if scheduled and settings.steps != run.config()["steps"]:
        yield f"From here, the rate and beta are those of a run of {settings.steps:,} steps"
