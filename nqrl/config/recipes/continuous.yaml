# The default for continuous actions: small networks and batches, to learn soon on a CPU.
steps: 200_000
standardize: true
gamma: 0.995
n_step: 5
replay_size: 200_000
update_every: 2
updates: 1
batch_size: 64
polyak: 0.01
adam_eps: 1e-8
agents:
  tqc: {drop: 1}
  nq_tqc: {drop: 1}
