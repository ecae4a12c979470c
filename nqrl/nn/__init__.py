"""Heads and losses: the pure tensor code that agents are assembled from."""

from nqrl.nn.heads import Head, NonCrossingHead, Prediction, QuantileHead, of_action
from nqrl.nn.law import Law
from nqrl.nn.losses import Fit, quantile_loss

__all__ = [
    "Fit",
    "Head",
    "Law",
    "NonCrossingHead",
    "Prediction",
    "QuantileHead",
    "of_action",
    "quantile_loss",
]
