# Rainbow's parts (Hessel et al., 2018), for any agent and environment. With c51 it is Rainbow,
# but for these differences:
# - The value and the advantages share one hidden layer, where the paper has one for each.
# - The last noisy layers have biases, which dqn_zoo's lack.
# - noisy_sigma is the paper's 0.5, where dqn_zoo has 0.1.
# - Every step is drawn by priority, where dqn_zoo draws a share of 0.001 uniformly.
# - Evaluation turns the noise off and explores with ε = 0.001, where dqn_zoo has no ε.
# - An evaluation is eval_episodes whole games, where dqn_zoo plays 125,000 steps.
n_step: 3
double_q: true
dueling: true
noisy: true
prioritized: true
max_grad_norm: 10
epsilon_start: 0 # the noisy layers explore
epsilon_final: 0
atari: # the published settings: 200M frames, and 7.2 GB of replay
  steps: 50_000_000
  num_envs: 1
  lag: 0
  backbone: auto
  hidden: [512]
  layer_norm: false
  replay_size: 1_000_000
  warmup: 20_000
  update_every: 4
  batch_size: 32
  target_every: 8_000
  average_over: 1
  lr: 6.25e-5
  muon: 0
  adam_eps: 1.5e-4
  eval_every: 250_000
  eval_epsilon: 0.001
  checkpoint_every: 250_000
