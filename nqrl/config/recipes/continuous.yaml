# The default for continuous actions.
num_envs: 4
hidden: [128, 128]
layer_norm: true
n_step: 3
replay_size: 1_000_000
warmup: 1_000
update_every: 2
updates: 1
batch_size: 128
polyak: 0.01
lr: 1e-3
adam_eps: 1e-8
