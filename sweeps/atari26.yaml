# The 26 games of Atari-100k (Kaiser et al., 2020), with sticky actions and 2M frames each.
# The recipe was tuned on none but Asterix, BattleZone, Breakout, Frostbite, Qbert and Seaquest.
agents: [nq_dqn]
envs:
  - Alien
  - Amidar
  - Assault
  - Asterix
  - BankHeist
  - BattleZone
  - Boxing
  - Breakout
  - ChopperCommand
  - CrazyClimber
  - DemonAttack
  - Freeway
  - Frostbite
  - Gopher
  - Hero
  - Jamesbond
  - Kangaroo
  - Krull
  - KungFuMaster
  - MsPacman
  - Pong
  - PrivateEye
  - Qbert
  - RoadRunner
  - Seaquest
  - UpNDown
seeds: [0]
steps: 500_000
eval_every: 250_000
eval_episodes: 30
