"""The config keys that say how an agent learns. A task's recipe is laid over their defaults."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from nqrl.keys import Count, Probability, Widths, doc, names

Steps = Annotated[int, Field(ge=0, le=10**12)]


@dataclass(frozen=True)
class Hyperparameters:
    """Counts are agent steps, summed over the environments, unless stated."""

    steps: Annotated[Count, doc("how many steps the run lasts")] = 100_000
    seed: Annotated[
        int, Field(ge=0), doc("the number that decides every random choice of the run")
    ] = 0
    num_envs: Annotated[
        int, Field(ge=1, le=1024), doc("how many copies of the environment are played side by side")
    ] = 16
    lag: Annotated[
        int,
        Field(ge=0, le=1),
        doc(
            "1 plays and builds targets in a second thread, one round ahead of learning; 0 does "
            "one thing at a time"
        ),
    ] = 0

    backbone: Annotated[
        Literal["auto", "nature", "multiscale", "pyramid", "slim", "small", "pooled", "impala"],
        doc(
            "the convolutions that read an image: nature (which auto means), multiscale, pyramid, "
            "slim, small, pooled or impala"
        ),
    ] = "auto"
    impala_width: Annotated[
        int, Field(ge=1, le=16), doc("multiplies the numbers of filters in the impala backbone")
    ] = 1
    impala_pool: Annotated[
        Annotated[int, Field(ge=1, le=64)] | None,
        doc("max-pool the impala backbone's last feature maps to this height and width"),
    ] = None
    spectral_norm: Annotated[
        bool, doc("apply spectral normalisation to the impala backbone's residual convolutions")
    ] = False
    hidden: Annotated[Widths, doc("the width of each dense layer, in order")] = (256, 256)
    layer_norm: Annotated[bool, doc("put a layer norm after each dense layer")] = True
    standardize: Annotated[
        bool,
        doc("shift and scale each number of a vector observation by its running mean and spread"),
    ] = False
    recurrent: Annotated[
        bool, doc("give the network a memory, for tasks whose observations do not tell all")
    ] = False
    sequence: Annotated[
        int,
        Field(ge=2, le=4096),
        doc("how many steps in a row a network with a memory learns from"),
    ] = 32
    dueling: Annotated[
        bool, doc("predict a part that all actions share, plus an advantage for each action")
    ] = False
    noisy: Annotated[
        bool, doc("explore by adding learned noise to the weights of the dense layers and the head")
    ] = False
    noisy_sigma: Annotated[
        float, Field(gt=0, le=10), doc("the scale of the noisy layers' noise at the start, σ₀")
    ] = 0.5

    risk: Annotated[
        str,
        doc(
            "what the policy plays for: mean; cvar:0.25 or mean-cvar:0.25,0.5 of the whole "
            "episode; or, step by step, step-cvar:0.25, quantile:0.1, mean-variance:1, wang:-0.75 "
            "or cpw:0.71"
        ),
    ] = "mean"
    policy: Annotated[
        str,
        doc(
            "the policy whose return is learned: greedy (the agent's own), uniform, or the folder "
            "of a run"
        ),
    ] = "greedy"

    gamma: Annotated[
        Probability, doc("the discount of a reward for each step that it lies ahead")
    ] = 0.99
    n_step: Annotated[
        int,
        Field(ge=1, le=1000),
        doc("how many rewards a target sums before it uses the target network's prediction"),
    ] = 3
    max_n_step: Annotated[
        int | None,
        Field(ge=1, le=100),
        doc("lengthen that sum up to this many rewards, when values are overestimated"),
    ] = None
    cut_at_exploration: Annotated[
        bool | Literal["late"],
        doc(
            "end that sum before an action that explored or has been abandoned; late ends it only "
            "before the first kind, and spares early steps that replay drops"
        ),
    ] = True
    double_q: Annotated[
        bool, doc("let the network being trained pick the target's next action (double Q-learning)")
    ] = False
    munchausen_alpha: Annotated[
        Probability,
        doc(
            "the weight of the log-policy that Munchausen's target adds to the reward; 0 turns "
            "that target off"
        ),
    ] = 0.0
    munchausen_tau: Annotated[
        Annotated[float, Field(gt=0, le=1e6)] | None,
        doc(
            "the temperature of the softmax policy in Munchausen's target; by default 0.03 of a "
            "typical reward"
        ),
    ] = None
    clip_rewards: Annotated[
        bool, doc("learn from rewards clipped to [-1, 1]; reported scores stay unclipped")
    ] = False

    replay_size: Annotated[
        Count, doc("how many of the newest transitions the replay buffer keeps")
    ] = 100_000
    hindsight: Annotated[
        bool, doc("on a task with goals, also learn as if a goal reached later had been the aim")
    ] = False
    prioritized: Annotated[
        bool, doc("draw transitions with large errors more often (prioritized replay)")
    ] = False
    priority: Annotated[
        Literal["loss", "error"],
        doc("what a priority is: the agent's own measure of its loss, or the absolute TD error"),
    ] = "loss"
    priority_alpha: Annotated[
        Probability,
        doc("how strongly priorities count, from 0 for not at all to 1 for in proportion"),
    ] = 0.5
    priority_beta: Annotated[
        Probability,
        doc(
            "how much of the priorities' bias is corrected at first; it rises to 1 at the last step"
        ),
    ] = 0.4
    warmup: Annotated[Steps, doc("how many steps are played at random before learning starts")] = (
        1_000
    )
    update_every: Annotated[Count, doc("the number of steps between two bursts of updates")] = 8
    updates: Annotated[
        int,
        Field(ge=1, le=100_000),
        doc("how many updates, which are gradient steps, each burst makes"),
    ] = 4
    batch_size: Annotated[
        int, Field(ge=1, le=16_384), doc("how many transitions each update learns from")
    ] = 64
    target_every: Annotated[
        Count, doc("the number of steps between two refreshes of the target network")
    ] = 200
    polyak: Annotated[
        float,
        Field(gt=0, le=1),
        doc(
            "how far a refresh moves the target network; below 1, Q-learning by default makes one "
            "with every burst"
        ),
    ] = 1.0
    average_over: Annotated[
        Count,
        doc("act with, and save, a running average of the weights over about this many updates"),
    ] = 1
    lr: Annotated[float, Field(gt=0, le=1), doc("the learning rate at the start")] = 1e-3
    lr_schedule: Annotated[
        Literal["constant", "linear", "cosine", "cooldown"],
        doc(
            "how the learning rate changes: constant, or falling to 0 at the last step as linear, "
            "cosine or cooldown, which is linear over the last fifth"
        ),
    ] = "linear"
    muon: Annotated[
        float,
        Field(ge=0, le=1000),
        doc(
            "train the backbone's filters with the Muon optimiser, at this multiple of lr; 0 "
            "leaves them to Adam"
        ),
    ] = 0.0
    adam_eps: Annotated[
        float, Field(gt=0), doc("the small number that the Adam optimiser adds to its denominator")
    ] = 1e-4
    max_grad_norm: Annotated[
        Annotated[float, Field(gt=0)] | None,
        doc("clip the gradient to this norm; by default it is not clipped"),
    ] = None

    epsilon_start: Annotated[
        Probability, doc("the chance of a random action, ε, when warmup ends")
    ] = 1.0
    epsilon_final: Annotated[Probability, doc("the value that ε falls to, and then keeps")] = 0.05
    epsilon_steps: Annotated[Steps, doc("the number of steps after warmup over which ε falls")] = (
        10_000
    )
    epsilon_schedule: Annotated[
        Literal["linear", "exponential"],
        doc("how ε falls: linear, or exponential with epsilon_steps as its time constant"),
    ] = "linear"
    epsilon_repeat: Annotated[
        int,
        Field(ge=1, le=10_000),
        doc("hold each random action for up to this many steps; ε stays the share of such steps"),
    ] = 1
    bonus: Annotated[
        float,
        Field(ge=0),
        doc(
            "the weight of a bonus for actions whose return has a long upper tail; its paper uses "
            "50"
        ),
    ] = 0.0


# The trainer applies these, whatever the algorithm. Each other key has an owner, which is an
# algorithm or its sampler.
TRAINER_KEYS = frozenset(
    {"steps", "seed", "num_envs", "lag", "gamma", "clip_rewards", "replay_size", "warmup"}
    | {"update_every", "updates", "batch_size", "recurrent", "sequence"}
)
EPSILON_KEYS = frozenset(key for key in names(Hyperparameters) if key.startswith("epsilon_"))
