# Atari in 100,000 steps: data-efficient Rainbow (van Hasselt et al., 2019), which is with c51.
# Unlike there, the value and the advantages share one hidden layer.
steps: 100_000
num_envs: 1
lag: 0
backbone: small
hidden: [256]
layer_norm: false
n_step: 20
double_q: true
dueling: true
noisy: true
noisy_sigma: 0.1
prioritized: true
replay_size: 100_000
warmup: 1_600
update_every: 1
batch_size: 32
target_every: 2_000
average_over: 1
lr: 1e-4
muon: 0
adam_eps: 1.5e-4
max_grad_norm: 10
epsilon_start: 0 # the noisy layers explore
epsilon_final: 0
eval_every: 10_000
eval_epsilon: 0.001
checkpoint_every: 10_000
log_every: 1_000
