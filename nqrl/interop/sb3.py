"""Policies for sb3-contrib's QRDQN whose quantiles cannot cross.

QRDQN(NonCrossingMlpPolicy, env)    in place of    QRDQN("MlpPolicy", env)
"""

from sb3_contrib.qrdqn import policies
from torch import Tensor, nn

from nqrl.nn import NonCrossingHead

__all__ = ["NonCrossingCnnPolicy", "NonCrossingMlpPolicy", "NonCrossingMultiInputPolicy"]


class _Output(nn.Module):
    """The head, in sb3-contrib's layout of [quantile, action]."""

    def __init__(self, features: int, actions: int, quantiles: int) -> None:
        super().__init__()
        self.head = NonCrossingHead(features, actions, quantiles)

    def forward(self, features: Tensor) -> Tensor:
        return self.head(features).atoms.mT.flatten(1).contiguous()


class NonCrossingMlpPolicy(policies.QRDQNPolicy):
    def make_quantile_net(self) -> policies.QuantileNetwork:
        network = super().make_quantile_net()
        features = network.quantile_net.get_parameter(f"{len(network.quantile_net) - 1}.weight")
        output = _Output(features.shape[1], int(network.action_space.n), network.n_quantiles)
        network.quantile_net[-1] = output.to(features.device)
        return network


class NonCrossingCnnPolicy(NonCrossingMlpPolicy, policies.CnnPolicy):
    pass


class NonCrossingMultiInputPolicy(NonCrossingMlpPolicy, policies.MultiInputPolicy):
    pass
