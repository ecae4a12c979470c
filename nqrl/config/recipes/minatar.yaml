# The default for MinAtar.
steps: 500_000
num_envs: 32
lag: 1
backbone: pooled
hidden: [128]
layer_norm: true
n_step: 3
cut_at_exploration: late
replay_size: 100_000
warmup: 5_000
update_every: 16
updates: 1
batch_size: 128
target_every: 1_600
lr: 3e-3
lr_schedule: linear
epsilon_final: 0.01
epsilon_steps: 30_000
epsilon_repeat: 8 # Freeway pays only after a long walk in one direction
eval_every: 50_000
checkpoint_every: 50_000
log_every: 2_000
