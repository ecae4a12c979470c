"""sb3-contrib's networks: the keys that build ours alike, and where each weight then goes."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from nqrl.errors import InputError
from nqrl.interop.spaces import holds_pixels
from nqrl.nn.actor_critic import ActorCriticHead
from nqrl.nn.network import Network
from nqrl.specs import Array, Interface, Leaf

Layer = tuple[Tensor, Tensor]  # a weight and a bias


class QRDQN:
    _WEIGHT = r"quantile_net\.(features_extractor\.(cnn|linear)|quantile_net)\.\d+\.(weight|bias)"
    settings = ("exploration_final_eps",)  # of its own, which the run keeps

    def __init__(self, data: dict[str, Any], weights: dict[str, Tensor]) -> None:
        policies = "MlpPolicy, CnnPolicy, and MultiInputPolicy without images"
        _refuse_own_network(data, weights, self._WEIGHT, policies)
        self._data, self._layers = data, _layers(weights, "")
        self.convolutions = [layer for layer in self._layers if layer[0].ndim == 4]
        self.keys = {
            "agent": "qr_dqn",
            "hidden": _widths(self._layers[len(self.convolutions) : -1]),
            "quantiles": data["n_quantiles"],
            "backbone": "nature" if self.convolutions else "auto",
            "epsilon_final": data.get("exploration_final_eps", 0.01),
        }

    def fill(self, network: Network, interface: Interface, places: Array) -> None:
        ours, data = _copy(self._layers, network.parameters()), self._data
        if convolutions := self.convolutions:
            normalized = data.get("policy_kwargs", {}).get("normalize_images", True)
            divided = normalized and holds_pixels(data["observation_space"])
            ours[0].mul_((1 / 255 if divided else 1) / interface.leaves[0].scale)
            flattening = ours[2 * len(convolutions)]  # from [filter, pixel] to [pixel, filter]
            flattening.copy_(flattening.unflatten(1, (len(convolutions[-1][1]), -1)).mT.flatten(1))
        else:
            _take_our_inputs(ours[0], interface, places)
        for output in ours[-2:]:  # from [quantile, action] to [action, quantile]
            output.copy_(
                output.unflatten(0, (-1, interface.actions)).transpose(0, 1).flatten(0, 1).clone()
            )


class TQC:
    _WEIGHT = (
        r"(actor\.(latent_pi\.\d+|mu|log_std)|critic\.qf\d+\.\d+)\.(weight|bias)"
        r"|log_ent_coef|ent_coef_tensor"
    )
    convolutions: Sequence[Layer] = ()
    settings = ("n_critics", "top_quantiles_to_drop_per_net", "n_steps", "ent_coef")

    def __init__(self, data: dict[str, Any], weights: dict[str, Tensor]) -> None:
        if data.get("use_sde"):
            raise InputError("its actor explores with gSDE: only a TQC without use_sde is imported")
        policies = "MlpPolicy and MultiInputPolicy, without images,"
        _refuse_own_network(data, weights, self._WEIGHT, policies)
        (mean,), (log_std,) = (_layers(weights, f"actor.{part}.") for part in ("mu", "log_std"))
        gaussian = torch.cat([mean[0], log_std[0]]), torch.cat([mean[1], log_std[1]])
        self._actor = [*_layers(weights, "actor.latent_pi."), gaussian]
        count = sum(name.endswith(".0.weight") for name in weights if name.startswith("critic."))
        self._critics = [_layers(weights, f"critic.qf{index}.") for index in range(count)]
        *hidden, quantiles = _widths(self._critics[0])
        self.keys: dict[str, Any] = {"agent": "tqc", "quantiles": quantiles, "critics": count}
        self.keys |= {"hidden": hidden, "actor_hidden": _widths(self._actor[:-1])}
        self.keys["drop"] = data["top_quantiles_to_drop_per_net"]
        self.keys["n_step"] = data.get("n_steps", 1)  # it decides how much entropy is paid
        if "log_ent_coef" in weights:
            self.keys["initial_temperature"] = weights["log_ent_coef"].exp().clamp(1e-11).item()
        else:
            self.keys["temperature"] = weights["ent_coef_tensor"].clamp(1e-11).item()

    def fill(self, network: Network, interface: Interface, places: Array) -> None:
        head = network.head
        assert isinstance(head, ActorCriticHead)
        pairs = zip([self._actor, *self._critics], [head.actor, *head.critics], strict=True)
        for layers, module in pairs:
            _take_our_inputs(_copy(layers, module.parameters())[0], interface, places)


def _refuse_own_network(
    data: dict[str, Any], weights: dict[str, Tensor], pattern: str, policies: str
) -> None:
    options = data.get("policy_kwargs", {})  # where it is pickled, each value is there as text too
    if not re.search(r"\.ReLU\b", options.get("activation_fn", ".ReLU")):
        raise InputError(f"it uses {options['activation_fn']}, and only ReLU can be imported")
    extractor = options.get("features_extractor_class", "stable_baselines3.")
    module = data.get("policy_class", {}).get("__module__", "")  # a subclass may compute otherwise
    standard = "stable_baselines3." in extractor and module.startswith("sb3_contrib.")
    if not (standard and all(re.fullmatch(pattern, name) for name in weights)):
        raise InputError(
            f"only the networks of {policies} can be imported, with no policy class or feature "
            "extractor of your own"
        )


def _layers(weights: dict[str, Tensor], prefix: str) -> list[Layer]:
    """Those whose names begin so, in order."""
    names = (name for name, x in weights.items() if name.startswith(prefix) and x.ndim > 1)
    return [(weights[name], weights[name.replace("weight", "bias")]) for name in names]


def _widths(layers: Sequence[Layer]) -> list[int]:
    return [len(bias) for _, bias in layers]


def _copy(layers: Sequence[Layer], parameters: Iterable[Tensor]) -> list[Tensor]:
    ours, theirs = list(parameters), [each for layer in layers for each in layer]
    if [each.shape for each in theirs] != [each.shape for each in ours]:
        raise InputError(
            "its layers are not those of sb3-contrib's network for these spaces: "
            "give the zip as `model.save` wrote it"
        )
    for destination, source in zip(ours, theirs, strict=True):
        destination.copy_(source)
    return ours


def _take_our_inputs(weight: Tensor, interface: Interface, places: Array) -> None:
    """Order and scale a first layer's columns for our observation. An action's come after them."""
    scales = torch.cat([_scales(leaf) for leaf in interface.leaves])
    weight[:, : len(places)] = weight[:, places] / scales


def _scales(leaf: Leaf) -> Tensor:
    """What we multiply each input by, where sb3-contrib leaves it as it is."""
    return torch.full([sum(leaf.sizes) or torch.Size(leaf.shape).numel()], leaf.scale)
