# The default for finite MDPs, where the law itself is of interest. An MDP's own gamma is used.
steps: 50_000
n_step: 1 # longer targets include the exploring actions
replay_size: 100_000
epsilon_final: 0.1
agents:
  nq_dqn: {kappa: 0} # Huber smoothing biases the quantiles
  qr_dqn: {kappa: 0}
