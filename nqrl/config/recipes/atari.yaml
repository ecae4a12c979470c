# The default for Atari: tuned to learn soon on a small machine, in under 4 GB.
steps: 2_000_000
num_envs: 32
lag: 1
life_loss: true
clip_rewards: true
backbone: multiscale
hidden: [256]
layer_norm: true
n_step: 3
max_n_step: 10
cut_at_exploration: late
replay_size: 300_000
warmup: 5_000
update_every: 16
updates: 1
batch_size: 64
target_every: 2_000
average_over: 100
lr: 5e-4
lr_schedule: cooldown
muon: 8
adam_eps: 1.5625e-4 # 0.01 / batch_size
epsilon_final: 0.01
epsilon_steps: 40_000
epsilon_repeat: 16
eval_every: 100_000 # ten games of a fair policy take over 10,000 steps
eval_epsilon: 0.01 # at 0.001, a policy that never serves idles for most of the frame cap
checkpoint_every: 50_000
log_every: 2_000
