# The default for continuous actions: small networks and few updates, to learn soon on a CPU.
steps: 200_000
standardize: true
n_step: 3
replay_size: 1_000_000
update_every: 4
updates: 1
polyak: 0.01
adam_eps: 1e-8
agents: # the published 2 drops a rare good outcome, such as LunarLander's first landings
  tqc: {drop: 1}
  nq_tqc: {drop: 1}
