# NQ-DQN against QR-DQN on all of MinAtar, with the default recipe. A seed takes an hour of one core.
agents: [nq_dqn, qr_dqn]
envs:
  - MinAtar/Asterix-v1
  - MinAtar/Breakout-v1
  - MinAtar/Freeway-v1
  - MinAtar/Seaquest-v1
  - MinAtar/SpaceInvaders-v1
seeds: 0 # a comparison needs five or more
legend: {nq_dqn: NQ-DQN, qr_dqn: QR-DQN}
