"""The atomic fixed point of the full operator, by policy iteration.

The sum S_i of the first i atoms, over N, is the least total that a mass of i/N can collect from
the target. So the fixed point is the value of a minimum-cost MDP over (pair, i), whose decision
is how much mass each outcome gives. A round sorts to find that split, and solves for it.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from nqrl.interface import Array
from nqrl.measures import edges, slice_means, take, tally
from nqrl.tabular import newton
from nqrl.tabular.backup import Backup


def solve(backup: Backup, atoms: Array, rounds: int) -> Array:
    """From [pairs, N] atoms to start at."""
    for _ in range(rounds):
        following, linear = _linearise(backup, atoms)
        residual, tolerance = np.abs(following - atoms).max(), newton.tolerance(backup.mdp, atoms)
        if residual <= tolerance / 2:
            return following
        # An early split is soon replaced, so it is not worth an accurate solve.
        accuracy = np.clip(residual / np.abs(following).max(), tolerance / residual / 100, 1e-2)
        atoms = np.sort(atoms + newton.correction(linear, following - atoms, accuracy))
    return atoms


def _linearise(backup: Backup, atoms: Array) -> tuple[Array, Callable[[Array], Array]]:
    """One step of the operator, and its linear part while the split stays as it is.

    An outcome gives S_i a leading run of its next state's sorted law, which is one entry of
    that law's running sum. One more point is shared with the next slice. So the linear part has
    B + 1 entries a row, however many actions the policy mixes.
    """
    mdp, count = backup.mdp, atoms.shape[1]
    handed = backup.hand_back(atoms).sorted()
    states, size = handed.atoms.shape
    following, rows, data, columns = np.empty_like(atoms), [], [], []
    for block in backup.targets(handed):
        order = block.atoms.argsort(1, kind="stable")
        places = count * edges(take(block.weights, order))
        following[block.pairs] = slice_means(take(block.atoms, order), places, count)

        after, discount = mdp.next_state[block.outcomes], backup.discount[block.outcomes]
        runs = leading_runs(order // size, places[:, 1:].astype(np.intp), after.shape[1], count)
        shared = runs.sum(2)  # [G, N] sorted positions
        outcome, within = np.divmod(take(order, shared), size)
        share = (np.arange(1, count + 1) - take(places, shared)) * take(discount, outcome)
        scale = count * mdp.probability[block.outcomes] * discount
        data.append(np.dstack([np.broadcast_to(scale[:, None], runs.shape), share]))
        sums, points = 2 * after[:, None] * (size + 1), (2 * take(after, outcome) + 1) * (size + 1)
        columns.append(np.dstack([sums + runs, points + within]).astype(np.int32))
        rows.append(block.pairs)

    lengths = np.concatenate([np.full(x[..., 0].size, x.shape[2]) for x in columns])
    flat = (np.concatenate([x.ravel() for x in part]) for part in (data, columns))
    ends = np.pad(lengths.cumsum(dtype=np.int32), (1, 0))
    table = np.zeros((states, 2, size + 1))  # each state's running sums, and its points
    matrix = csr_array((*flat, ends), shape=(atoms.size, table.size))
    row_of_pair = np.concatenate(rows).argsort()

    def linear(change: Array) -> Array:
        table[:, 1, :-1] = points = change[handed.source]
        np.cumsum(points * handed.weights, 1, out=table[:, 0, 1:])
        sums = (matrix @ table.ravel()).reshape(atoms.shape)[row_of_pair]
        sums[:, 1:] -= sums[:, :-1].copy()
        return sums.ravel()

    return following, linear


def leading_runs(outcome: Array, slot: Array, outcomes: int, count: int) -> Array:
    """[G, N, B]: how many of each outcome's points have a slot of at most i.

    `outcome` and `slot` are [G, points], with slots from 0 to N.
    """
    counts = tally(slot * outcomes + outcome, None, (count + 1) * outcomes)
    return counts.reshape(len(slot), count + 1, outcomes)[:, :-1].cumsum(1)
