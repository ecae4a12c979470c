# Beyond The Rainbow (Clark et al., 2025), for a GPU: 200M frames, and 7.5 GB of replay.
# The paper's agent is iqn. These things differ from it:
# - IQN's head embeds the level after the dense layer, and not before it.
# - The value and the advantages share one hidden layer.
# - Munchausen's target is the mixture of the next actions' distributions, and its log-policy comes
#   from the target network.
# - Prioritized replay's β rises to 1, where the authors keep it fixed.
# - It runs at a lag of 1.
steps: 50_000_000
num_envs: 64
life_loss: false
backbone: impala
impala_width: 2
impala_pool: 6
spectral_norm: true
hidden: [512]
layer_norm: false
dueling: true
noisy: true
gamma: 0.997
n_step: 3
munchausen_alpha: 0.9
replay_size: 1_048_576
prioritized: true
priority: error
priority_alpha: 0.2
warmup: 200_000
update_every: 64
batch_size: 256
target_every: 32_000 # 500 updates
average_over: 1
lr: 1e-4
muon: 0
adam_eps: 1.95e-5 # 0.005 / batch_size
max_grad_norm: 10
epsilon_schedule: exponential
epsilon_steps: 2_000_000
eval_every: 250_000
checkpoint_every: 250_000
log_every: 10_000
agents:
  c51: {support: [-10, 50]} # the longer horizon gives larger returns
