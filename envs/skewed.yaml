# One state and one action, with a skewed reward. The four operators of the quantile and atomic
# agents have clearly different fixed points here.
#   python train.py --agent atomic_td --env envs/skewed.yaml --atoms 4
gamma: 0.5
transitions:
  - - [[0.7, 0, 0, false], [0.23, 0, 0.4, false], [0.07, 0, 1.5, false]]
