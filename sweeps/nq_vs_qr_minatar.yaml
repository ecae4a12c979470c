# NQ-DQN against QR-DQN, at a size that suits two cores.
agents: [nq_dqn, qr_dqn]
envs: [MinAtar/Asterix-v1, MinAtar/Breakout-v1, MinAtar/SpaceInvaders-v1]
seeds: 0-2
steps: 100_000
epsilon_steps: 30_000
eval_every: 10_000
