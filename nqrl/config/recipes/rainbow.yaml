# Rainbow's parts (Hessel et al., 2018), for any agent and environment. With c51 it is Rainbow.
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
