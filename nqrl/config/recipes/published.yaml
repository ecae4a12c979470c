# Each agent's loss and levels as its paper has them, on any environment. They depend on the rewards'
# unit, and lose rare outcomes. Every other preset is laid over this one.
max_n_step: null
cut_at_exploration: false
munchausen_tau: 0.03
agents:
  nq_dqn: &quantiles {kappa: 1, exact_mean: false, rescale: false, tail_level: null}
  qr_dqn: *quantiles
  iqn: {kappa: 1, rescale: false, tail_level: null}
  fqf: {fractions: 8, kappa: 1, rescale: false, tail_level: null}
  dqn: {kappa: 1, rescale: false}
  atomic_td: {atoms: 8, tail_level: null}
  c51: {support: [-100, 100]}
  tqc: &critics
    kappa: 1
    rescale: false
    tail_level: null
    initial_temperature: 1
    plain_critic: false
    target_every: 1
  nq_tqc: *critics
atari:
  backbone: pyramid
  lr_schedule: constant
  epsilon_repeat: 1
  agents:
    c51: {support: [-10, 10]}
minatar:
  agents:
    c51: {support: [0, 20]}
