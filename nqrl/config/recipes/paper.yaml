# QR-DQN's published Atari settings (Dabney et al., 2018): 200M frames, and 7.2 GB of replay.
# Where the paper is silent they are dqn_zoo's, such as the fall of ε and the gradient's limit.
# Two things differ from dqn_zoo:
# - There are the paper's 200 quantiles, where it has 201.
# - An evaluation is eval_episodes whole games, where it plays 125,000 steps.
# The environment's id decides sticky actions and no-ops; the paper's is …NoFrameskip-v4.
steps: 50_000_000
num_envs: 1
life_loss: true
clip_rewards: true
lag: 0
backbone: auto
hidden: [512]
layer_norm: false
gamma: 0.99
n_step: 1
double_q: false
replay_size: 1_000_000
warmup: 50_000
update_every: 4
updates: 1
batch_size: 32
target_every: 10_000
average_over: 1
lr: 5e-5
muon: 0
adam_eps: 3.125e-4 # 0.01 / batch_size
max_grad_norm: 10
epsilon_start: 1.0
epsilon_final: 0.01
epsilon_steps: 1_000_000
eval_every: 250_000
eval_epsilon: 0.001
checkpoint_every: 250_000
agents:
  nq_dqn: {quantiles: 200}
  qr_dqn: {quantiles: 200}
  c51: {lr: 2.5e-4} # as in its own paper
  iqn: {samples: 64}
  fqf: {fractions: 32, fraction_lr: 2.5e-9}
