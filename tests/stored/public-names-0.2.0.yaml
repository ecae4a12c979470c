agents: [nq_dqn, qr_dqn, one_step_dqn, atomic_td, atomic_q, dqn, c51, iqn, fqf, nq_tqc, tqc]
bandit policies: [kl_ucb, bayes_ucb, thompson, extreme_hunter, extreme_etc, truncated_ucb, quantile, cvar,
  mean_variance]
commands: [train, evaluate, sweep, tune, report, solve, study, import, export, fit, predict, bandit, rank]
flags of nqrl: [-h, --help, --debug, --version]
flags of nqrl bandit: [-h, --help, --debug, --rounds, --repetitions, --seed, --out]
flags of nqrl evaluate: [-h, --help, --debug, --checkpoint, --risk, --agent, --episodes, --seed, --epsilon,
  --device, --cvar-level, --json, --video, --calibration, --record, --env, --env-kwargs, --wrappers, --max-episode-steps,
  --sticky-actions, --noops, --fire-reset, --full-action-space, --life-loss, --mode, --difficulty]
flags of nqrl export: [-h, --help, --debug, --out, --checkpoint, --risk, --agent]
flags of nqrl fit: [-h, --help, --debug, --target, --treatment, --features, --ignore, --categories, --control,
  --treatments, --seed, --out, --decimal, --exact-labels, --quantiles, --hidden, --alpha, --kappa, --learning-rate,
  --batch-size, --max-epochs, --patience, --validation-fraction, --levels, --conformal, --tower, --omega,
  --monotone, --zero-inflated, --zero-weight]
flags of nqrl import: [-h, --help, --debug, --env, --out, --env-kwargs, --wrappers, --sticky-actions,
  --noops, --fire-reset, --full-action-space, --life-loss, --mode, --difficulty]
flags of nqrl predict: [-h, --help, --debug, --out, --plot, --target, --treatment, --levels, --coverage,
  --decimal, --exact-labels]
flags of nqrl rank: [-h, --help, --debug, --json, --out, --buckets, --shape, --time-limit, --decimal,
  --exact-labels, --unranked, --layout, --header, --columns, --ignore, --counts, --blanks]
flags of nqrl report: [-h, --help, --debug, --out, --until, --baselines, --tag, --better, --scores, --decimal,
  --exact-labels, --published, --label, --legend, --width, --no-titles]
flags of nqrl solve: [-h, --help, --debug, --mdp, --env, --env-kwargs, --gamma, --atoms, --policy, --operator,
  --projection, --support, --json]
flags of nqrl study: [-h, --help, --debug, --mdp, --env, --env-kwargs, --gamma, --atoms, --policy, --operator,
  --projection, --support, --pair, --samples, --seed, --slides, --out]
flags of nqrl sweep: [-h, --help, --debug, --out, --backend, --jobs, --cpus, --gpus, --address, --slurm,
  --dry-run]
flags of nqrl train: [-h, --help, --debug, --agent, --env, --config, --preset, --out, --resume, --env-kwargs,
  --wrappers, --steps, --seed, --num-envs, --lag, --backbone, --impala-width, --impala-pool, --spectral-norm,
  --hidden, --layer-norm, --standardize, --dueling, --noisy, --noisy-sigma, --risk, --policy, --gamma,
  --n-step, --double-q, --munchausen-alpha, --munchausen-tau, --clip-rewards, --replay-size, --prioritized,
  --priority-alpha, --priority-beta, --warmup, --update-every, --updates, --batch-size, --target-every,
  --polyak, --average-over, --lr, --lr-schedule, --muon, --adam-eps, --max-grad-norm, --epsilon-start,
  --epsilon-final, --epsilon-steps, --epsilon-repeat, --bonus, --max-episode-steps, --encoding, --init-from,
  --init-checkpoint, --init-only, --device, --threads, --workers, --graphs, --precision, --eval-every,
  --eval-episodes, --eval-epsilon, --eval-calibration, --checkpoint-every, --log-every, --track, --data,
  --iterations, --cql, --sticky-actions, --noops, --fire-reset, --full-action-space, --life-loss, --mode,
  --difficulty]
flags of nqrl tune: [-h, --help, --debug, --out, --backend, --jobs, --cpus, --gpus, --address, --slurm,
  --dry-run]
keys of atomic_q: [format, agent, env, env_kwargs, wrappers, atoms, steps, seed, num_envs, lag, backbone,
  impala_width, impala_pool, spectral_norm, hidden, layer_norm, standardize, dueling, noisy, noisy_sigma,
  risk, policy, gamma, n_step, double_q, munchausen_alpha, munchausen_tau, clip_rewards, replay_size,
  prioritized, priority_alpha, priority_beta, warmup, update_every, updates, batch_size, target_every,
  polyak, average_over, lr, lr_schedule, muon, adam_eps, max_grad_norm, epsilon_start, epsilon_final,
  epsilon_steps, epsilon_repeat, bonus, max_episode_steps, encoding, init_from, init_checkpoint, init_only,
  device, threads, workers, graphs, precision, eval_every, eval_episodes, eval_epsilon, eval_calibration,
  checkpoint_every, log_every, track]
keys of atomic_td: [format, agent, env, env_kwargs, wrappers, atoms, steps, seed, num_envs, lag, backbone,
  impala_width, impala_pool, spectral_norm, hidden, layer_norm, standardize, dueling, noisy, noisy_sigma,
  risk, policy, gamma, n_step, double_q, munchausen_alpha, munchausen_tau, clip_rewards, replay_size,
  prioritized, priority_alpha, priority_beta, warmup, update_every, updates, batch_size, target_every,
  polyak, average_over, lr, lr_schedule, muon, adam_eps, max_grad_norm, epsilon_start, epsilon_final,
  epsilon_steps, epsilon_repeat, bonus, max_episode_steps, encoding, init_from, init_checkpoint, init_only,
  device, threads, workers, graphs, precision, eval_every, eval_episodes, eval_epsilon, eval_calibration,
  checkpoint_every, log_every, track]
keys of c51: [format, agent, env, env_kwargs, wrappers, atoms, support, steps, seed, num_envs, lag, backbone,
  impala_width, impala_pool, spectral_norm, hidden, layer_norm, standardize, dueling, noisy, noisy_sigma,
  risk, policy, gamma, n_step, double_q, munchausen_alpha, munchausen_tau, clip_rewards, replay_size,
  prioritized, priority_alpha, priority_beta, warmup, update_every, updates, batch_size, target_every,
  polyak, average_over, lr, lr_schedule, muon, adam_eps, max_grad_norm, epsilon_start, epsilon_final,
  epsilon_steps, epsilon_repeat, bonus, max_episode_steps, encoding, init_from, init_checkpoint, init_only,
  device, threads, workers, graphs, precision, eval_every, eval_episodes, eval_epsilon, eval_calibration,
  checkpoint_every, log_every, track]
keys of dqn: [format, agent, env, env_kwargs, wrappers, kappa, steps, seed, num_envs, lag, backbone, impala_width,
  impala_pool, spectral_norm, hidden, layer_norm, standardize, dueling, noisy, noisy_sigma, risk, policy,
  gamma, n_step, double_q, munchausen_alpha, munchausen_tau, clip_rewards, replay_size, prioritized, priority_alpha,
  priority_beta, warmup, update_every, updates, batch_size, target_every, polyak, average_over, lr, lr_schedule,
  muon, adam_eps, max_grad_norm, epsilon_start, epsilon_final, epsilon_steps, epsilon_repeat, bonus, max_episode_steps,
  encoding, init_from, init_checkpoint, init_only, device, threads, workers, graphs, precision, eval_every,
  eval_episodes, eval_epsilon, eval_calibration, checkpoint_every, log_every, track]
keys of fqf: [format, agent, env, env_kwargs, wrappers, fractions, kappa, fraction_lr, entropy, steps,
  seed, num_envs, lag, backbone, impala_width, impala_pool, spectral_norm, hidden, layer_norm, standardize,
  dueling, noisy, noisy_sigma, risk, policy, gamma, n_step, double_q, munchausen_alpha, munchausen_tau,
  clip_rewards, replay_size, prioritized, priority_alpha, priority_beta, warmup, update_every, updates,
  batch_size, target_every, polyak, average_over, lr, lr_schedule, muon, adam_eps, max_grad_norm, epsilon_start,
  epsilon_final, epsilon_steps, epsilon_repeat, bonus, max_episode_steps, encoding, init_from, init_checkpoint,
  init_only, device, threads, workers, graphs, precision, eval_every, eval_episodes, eval_epsilon, eval_calibration,
  checkpoint_every, log_every, track]
keys of iqn: [format, agent, env, env_kwargs, wrappers, samples, kappa, steps, seed, num_envs, lag, backbone,
  impala_width, impala_pool, spectral_norm, hidden, layer_norm, standardize, dueling, noisy, noisy_sigma,
  risk, policy, gamma, n_step, double_q, munchausen_alpha, munchausen_tau, clip_rewards, replay_size,
  prioritized, priority_alpha, priority_beta, warmup, update_every, updates, batch_size, target_every,
  polyak, average_over, lr, lr_schedule, muon, adam_eps, max_grad_norm, epsilon_start, epsilon_final,
  epsilon_steps, epsilon_repeat, bonus, max_episode_steps, encoding, init_from, init_checkpoint, init_only,
  device, threads, workers, graphs, precision, eval_every, eval_episodes, eval_epsilon, eval_calibration,
  checkpoint_every, log_every, track]
keys of nq_dqn: [format, agent, env, env_kwargs, wrappers, quantiles, kappa, exact_mean, gaps, steps,
  seed, num_envs, lag, backbone, impala_width, impala_pool, spectral_norm, hidden, layer_norm, standardize,
  dueling, noisy, noisy_sigma, risk, policy, gamma, n_step, double_q, munchausen_alpha, munchausen_tau,
  clip_rewards, replay_size, prioritized, priority_alpha, priority_beta, warmup, update_every, updates,
  batch_size, target_every, polyak, average_over, lr, lr_schedule, muon, adam_eps, max_grad_norm, epsilon_start,
  epsilon_final, epsilon_steps, epsilon_repeat, bonus, max_episode_steps, encoding, init_from, init_checkpoint,
  init_only, device, threads, workers, graphs, precision, eval_every, eval_episodes, eval_epsilon, eval_calibration,
  checkpoint_every, log_every, track]
keys of nq_tqc: [format, agent, env, env_kwargs, wrappers, critics, drop, actor_hidden, temperature, initial_temperature,
  target_entropy, quantiles, kappa, gaps, steps, seed, num_envs, lag, backbone, impala_width, impala_pool,
  spectral_norm, hidden, layer_norm, standardize, dueling, noisy, noisy_sigma, risk, policy, gamma, n_step,
  double_q, munchausen_alpha, munchausen_tau, clip_rewards, replay_size, prioritized, priority_alpha,
  priority_beta, warmup, update_every, updates, batch_size, target_every, polyak, average_over, lr, lr_schedule,
  muon, adam_eps, max_grad_norm, epsilon_start, epsilon_final, epsilon_steps, epsilon_repeat, bonus, max_episode_steps,
  encoding, init_from, init_checkpoint, init_only, device, threads, workers, graphs, precision, eval_every,
  eval_episodes, eval_epsilon, eval_calibration, checkpoint_every, log_every, track]
keys of one_step_dqn: [format, agent, env, env_kwargs, wrappers, quantiles, kappa, exact_mean, gaps, steps,
  seed, num_envs, lag, backbone, impala_width, impala_pool, spectral_norm, hidden, layer_norm, standardize,
  dueling, noisy, noisy_sigma, risk, policy, gamma, n_step, double_q, munchausen_alpha, munchausen_tau,
  clip_rewards, replay_size, prioritized, priority_alpha, priority_beta, warmup, update_every, updates,
  batch_size, target_every, polyak, average_over, lr, lr_schedule, muon, adam_eps, max_grad_norm, epsilon_start,
  epsilon_final, epsilon_steps, epsilon_repeat, bonus, max_episode_steps, encoding, init_from, init_checkpoint,
  init_only, device, threads, workers, graphs, precision, eval_every, eval_episodes, eval_epsilon, eval_calibration,
  checkpoint_every, log_every, track]
keys of qr_dqn: [format, agent, env, env_kwargs, wrappers, quantiles, kappa, exact_mean, steps, seed,
  num_envs, lag, backbone, impala_width, impala_pool, spectral_norm, hidden, layer_norm, standardize,
  dueling, noisy, noisy_sigma, risk, policy, gamma, n_step, double_q, munchausen_alpha, munchausen_tau,
  clip_rewards, replay_size, prioritized, priority_alpha, priority_beta, warmup, update_every, updates,
  batch_size, target_every, polyak, average_over, lr, lr_schedule, muon, adam_eps, max_grad_norm, epsilon_start,
  epsilon_final, epsilon_steps, epsilon_repeat, bonus, max_episode_steps, encoding, init_from, init_checkpoint,
  init_only, device, threads, workers, graphs, precision, eval_every, eval_episodes, eval_epsilon, eval_calibration,
  checkpoint_every, log_every, track]
keys of tqc: [format, agent, env, env_kwargs, wrappers, critics, drop, actor_hidden, temperature, initial_temperature,
  target_entropy, quantiles, kappa, steps, seed, num_envs, lag, backbone, impala_width, impala_pool, spectral_norm,
  hidden, layer_norm, standardize, dueling, noisy, noisy_sigma, risk, policy, gamma, n_step, double_q,
  munchausen_alpha, munchausen_tau, clip_rewards, replay_size, prioritized, priority_alpha, priority_beta,
  warmup, update_every, updates, batch_size, target_every, polyak, average_over, lr, lr_schedule, muon,
  adam_eps, max_grad_norm, epsilon_start, epsilon_final, epsilon_steps, epsilon_repeat, bonus, max_episode_steps,
  encoding, init_from, init_checkpoint, init_only, device, threads, workers, graphs, precision, eval_every,
  eval_episodes, eval_epsilon, eval_calibration, checkpoint_every, log_every, track]
keys on Atari: [format, agent, env, env_kwargs, wrappers, sticky_actions, noops, fire_reset, full_action_space,
  life_loss, mode, difficulty, quantiles, kappa, exact_mean, gaps, steps, seed, num_envs, lag, backbone,
  impala_width, impala_pool, spectral_norm, hidden, layer_norm, standardize, dueling, noisy, noisy_sigma,
  risk, policy, gamma, n_step, double_q, munchausen_alpha, munchausen_tau, clip_rewards, replay_size,
  prioritized, priority_alpha, priority_beta, warmup, update_every, updates, batch_size, target_every,
  polyak, average_over, lr, lr_schedule, muon, adam_eps, max_grad_norm, epsilon_start, epsilon_final,
  epsilon_steps, epsilon_repeat, bonus, max_episode_steps, encoding, init_from, init_checkpoint, init_only,
  device, threads, workers, graphs, precision, eval_every, eval_episodes, eval_epsilon, eval_calibration,
  checkpoint_every, log_every, track]
nqrl: [AgentCheck, Calibration, Evaluation, InputError, Policy, Report, Run, Search, Sweep, Video, Winner,
  check_agent, curves, evaluate, export, load, make_env, measure_calibration, record_video, report, sweep,
  train, tune]
nqrl.AgentCheck: [faults, notes, ok]
nqrl.AgentCheck(): [0=faults, faults, 1=notes, notes]
nqrl.Calibration: [bootstrapped, coverage, error, levels, observed_mean, predicted_mean, soft, steps]
nqrl.Calibration(): [0=levels, levels, 1=coverage, coverage, 2=error, error, 3=predicted_mean, predicted_mean,
  4=observed_mean, observed_mean, 5=steps, steps, 6=bootstrapped, bootstrapped, 7=soft, soft]
nqrl.Evaluation: [cut, cvar, differences, epsilon, info_means, infos, interval, lengths, max_episode_steps,
  mean, returns, spread, std]
nqrl.Evaluation(): [0=returns, returns, 1=lengths, lengths, 2=cut, cut, 3=max_episode_steps, max_episode_steps,
  4=epsilon, epsilon, 5=infos, infos, 6=differences, differences]
nqrl.Evaluation.cvar(): [0=level, level]
nqrl.Evaluation.spread(): [0=level, level]
nqrl.InputError: []
nqrl.Policy: [act, distribution, explore, laws, laws_of, predict, prepare_env, return_name, scores]
nqrl.Policy(): [0=network, network, 1=rule, rule, 2=interface, interface, 3=epsilon, epsilon, 4=rng, rng]
nqrl.Policy.act(): [0=view, view, 1=epsilon, epsilon, 2=rng, rng]
nqrl.Policy.distribution(): [0=observation, observation]
nqrl.Policy.explore(): [0=view, view, 1=rng, rng]
nqrl.Policy.laws(): [0=leaves, leaves]
nqrl.Policy.laws_of(): [0=leaves, leaves, 1=action, action]
nqrl.Policy.predict(): [0=observation, observation, 1=state, state, 2=episode_start, episode_start, 3=deterministic,
  deterministic, 4=action_masks, action_masks]
nqrl.Policy.prepare_env(): [0=env, env]
nqrl.Policy.scores(): [0=observation, observation]
nqrl.Report: [log, logged, policy, run, step, stop, stopped, values]
nqrl.Report(): [0=run, run, 1=step, step, 2=values, values, 3=policy, policy]
nqrl.Report.log(): [0=tag, tag, 1=value, value]
nqrl.Report.stop(): []
nqrl.Run: [config, config_file, exists, has, holds_only_a_beginning, manifest, path, reading, record_edits,
  save, write_config, write_manifest]
nqrl.Run(): [0=path, path]
nqrl.Run.config(): []
nqrl.Run.exists(): []
nqrl.Run.has(): [0=checkpoint, checkpoint]
nqrl.Run.holds_only_a_beginning(): []
nqrl.Run.manifest(): []
nqrl.Run.reading(): [0=checkpoint, checkpoint]
nqrl.Run.record_edits(): [0=config, config]
nqrl.Run.save(): [0=checkpoint, checkpoint, 1=step, step, 2=network, network, any keyword]
nqrl.Run.write_config(): [0=config, config]
nqrl.Run.write_manifest(): [0=manifest, manifest]
nqrl.Search: [failures, fresh, path, winners]
nqrl.Search(): [0=path, path, 1=winners, winners, 2=failures, failures, 3=_text, _text]
nqrl.Sweep: [failures, path, runs]
nqrl.Sweep(): [0=path, path, 1=runs, runs, 2=failures, failures]
nqrl.Video: [action_names, actions, distributions, figure, frame, save, scores, screen]
nqrl.Video(): [0=action_names, action_names, 1=distributions, distributions, 2=actions, actions, 3=scores,
  scores, 4=_screens, _screens, 5=_rows, _rows, 6=_return_name, _return_name]
nqrl.Video.figure(): [0=title, title]
nqrl.Video.frame(): [0=step, step]
nqrl.Video.save(): [0=file, file]
nqrl.Video.screen(): [0=step, step]
nqrl.Winner: [configs, interval, score, search_score, trial, values]
nqrl.Winner(): [0=trial, trial, 1=values, values, 2=search_score, search_score, 3=score, score, 4=interval,
  interval, 5=configs, configs]
nqrl.agents: [Agent, Batch, Lookahead, Window, full_bellman, one_step_bellman]
nqrl.agents.Agent: [backbone, exact, explore, head, loss, optimizer, rule, target]
nqrl.agents.Agent(): [head, target, loss, rule, exact, backbone, optimizer, explore]
nqrl.agents.Agent.rule(): []
nqrl.agents.Batch: [action, discount, index, mask, n_step, next_mask, next_observation, observation, reward,
  to, weight, window]
nqrl.agents.Batch(): [observation, action, reward, discount, next_observation, mask, next_mask, weight,
  index, window]
nqrl.agents.Batch.n_step(): [0=n, n, 1=gamma, gamma]
nqrl.agents.Batch.to(): [0=device, device]
nqrl.agents.Lookahead: [frozen, next_action, online]
nqrl.agents.Lookahead(): [online, frozen, next_action]
nqrl.agents.Window: [action, mask, observation, reward, terminal, valid]
nqrl.agents.Window(): [observation, mask, action, reward, terminal, valid]
nqrl.agents.atomic_q: [Options, build]
nqrl.agents.atomic_q.Options: [atoms]
nqrl.agents.atomic_q.Options(): [0=atoms, atoms]
nqrl.agents.atomic_q.build(): [0=options, options]
nqrl.agents.atomic_td: [Options, build]
nqrl.agents.atomic_td.Options: [atoms]
nqrl.agents.atomic_td.Options(): [0=atoms, atoms]
nqrl.agents.atomic_td.build(): [0=options, options]
nqrl.agents.c51: [Options, build]
nqrl.agents.c51.Options: [atoms, support]
nqrl.agents.c51.Options(): [0=atoms, atoms, 1=support, support]
nqrl.agents.c51.build(): [0=options, options]
nqrl.agents.dqn: [Options, build]
nqrl.agents.dqn.Options: [kappa]
nqrl.agents.dqn.Options(): [0=kappa, kappa]
nqrl.agents.dqn.build(): [0=options, options]
nqrl.agents.fqf: [Options, build]
nqrl.agents.fqf.Options: [entropy, fraction_lr, fractions, kappa]
nqrl.agents.fqf.Options(): [0=fractions, fractions, 1=kappa, kappa, 2=fraction_lr, fraction_lr, 3=entropy,
  entropy]
nqrl.agents.fqf.build(): [0=options, options]
nqrl.agents.full_bellman(): [0=batch, batch, 1=lookahead, lookahead]
nqrl.agents.iqn: [Options, build]
nqrl.agents.iqn.Options: [kappa, samples]
nqrl.agents.iqn.Options(): [0=samples, samples, 1=kappa, kappa]
nqrl.agents.iqn.build(): [0=options, options]
nqrl.agents.nq_dqn: [Options, build]
nqrl.agents.nq_dqn.Options: [exact_mean, gaps, kappa, quantiles]
nqrl.agents.nq_dqn.Options(): [0=quantiles, quantiles, 1=kappa, kappa, 2=gaps, gaps, exact_mean]
nqrl.agents.nq_dqn.build(): [0=options, options]
nqrl.agents.nq_tqc: [Options, build]
nqrl.agents.nq_tqc.Options: [actor_hidden, critics, drop, gaps, initial_temperature, kappa, quantiles,
  target_entropy, temperature]
nqrl.agents.nq_tqc.Options(): [0=critics, critics, 1=drop, drop, 2=actor_hidden, actor_hidden, 3=temperature,
  temperature, 4=initial_temperature, initial_temperature, 5=target_entropy, target_entropy, 6=quantiles,
  quantiles, 7=kappa, kappa, 8=gaps, gaps]
nqrl.agents.nq_tqc.build(): [0=options, options]
nqrl.agents.one_step_bellman(): [0=batch, batch, 1=lookahead, lookahead]
nqrl.agents.one_step_dqn: [Options, build]
nqrl.agents.one_step_dqn.Options: [exact_mean, gaps, kappa, quantiles]
nqrl.agents.one_step_dqn.Options(): [0=quantiles, quantiles, 1=kappa, kappa, 2=gaps, gaps, exact_mean]
nqrl.agents.one_step_dqn.build(): [0=options, options]
nqrl.agents.qr_dqn: [Options, build]
nqrl.agents.qr_dqn.Options: [exact_mean, kappa, quantiles]
nqrl.agents.qr_dqn.Options(): [0=quantiles, quantiles, 1=kappa, kappa, exact_mean]
nqrl.agents.qr_dqn.build(): [0=options, options]
nqrl.agents.tqc: [Options, build]
nqrl.agents.tqc.Options: [actor_hidden, critics, drop, initial_temperature, kappa, quantiles, target_entropy,
  temperature]
nqrl.agents.tqc.Options(): [0=critics, critics, 1=drop, drop, 2=actor_hidden, actor_hidden, 3=temperature,
  temperature, 4=initial_temperature, initial_temperature, 5=target_entropy, target_entropy, 6=quantiles,
  quantiles, 7=kappa, kappa]
nqrl.agents.tqc.build(): [0=options, options]
nqrl.algorithms: [ActorCritic, Algorithm, Context, Optimizer, QLearning, Update, View]
nqrl.algorithms.ActorCritic: [act, acting, batches, compute_loss, compute_target, compute_value, concurrent,
  context, continuous, end_round, exact, gradient_step, has_own_temperature, idle_keys, is_finite, load_state_dict,
  online, policy, prepare, setup, state_dict, target, update, window]
nqrl.algorithms.ActorCritic(): [0=head, head, 1=loss, loss, 2=options, options]
nqrl.algorithms.ActorCritic.act(): [0=view, view, 1=step, step]
nqrl.algorithms.ActorCritic.batches(): [0=sample, sample, 1=updates, updates]
nqrl.algorithms.ActorCritic.compute_loss(): [0=prediction, prediction, 1=batch, batch, 2=target, target]
nqrl.algorithms.ActorCritic.compute_target(): [0=batch, batch]
nqrl.algorithms.ActorCritic.compute_value(): [0=features, features, 1=action, action]
nqrl.algorithms.ActorCritic.end_round(): [0=updates, updates]
nqrl.algorithms.ActorCritic.gradient_step(): [0=batch, batch, 1=target, target]
nqrl.algorithms.ActorCritic.idle_keys(): []
nqrl.algorithms.ActorCritic.is_finite(): []
nqrl.algorithms.ActorCritic.load_state_dict(): [0=saved, saved]
nqrl.algorithms.ActorCritic.policy(): []
nqrl.algorithms.ActorCritic.prepare(): [0=batch, batch, 1=update, update]
nqrl.algorithms.ActorCritic.setup(): [0=context, context]
nqrl.algorithms.ActorCritic.state_dict(): []
nqrl.algorithms.ActorCritic.update(): [0=batch, batch, 1=prepared, prepared, 2=update, update]
nqrl.algorithms.Algorithm: [act, batches, concurrent, context, continuous, end_round, exact, idle_keys,
  is_finite, load_state_dict, policy, prepare, setup, state_dict, update, window]
nqrl.algorithms.Algorithm(): []
nqrl.algorithms.Algorithm.act(): [0=view, view, 1=step, step]
nqrl.algorithms.Algorithm.batches(): [0=sample, sample, 1=updates, updates]
nqrl.algorithms.Algorithm.end_round(): [0=updates, updates]
nqrl.algorithms.Algorithm.idle_keys(): []
nqrl.algorithms.Algorithm.is_finite(): []
nqrl.algorithms.Algorithm.load_state_dict(): [0=saved, saved]
nqrl.algorithms.Algorithm.policy(): []
nqrl.algorithms.Algorithm.prepare(): [0=batch, batch, 1=update, update]
nqrl.algorithms.Algorithm.setup(): [0=context, context]
nqrl.algorithms.Algorithm.state_dict(): []
nqrl.algorithms.Algorithm.update(): [0=batch, batch, 1=prepared, prepared, 2=update, update]
nqrl.algorithms.Context: [cql, device, epsilon_greedy, exploration, features, fixed_policy, graphs, hyperparameters,
  interface, measure, module, network, optimizer, policy, precision, record, recorder, repeats, rng, rule,
  schedule]
nqrl.algorithms.Context(): [0=interface, interface, 1=hyperparameters, hyperparameters, 2=device, device,
  3=precision, precision, 4=graphs, graphs, 5=fixed_policy, fixed_policy, 6=cql, cql, 7=measure, measure]
nqrl.algorithms.Context.epsilon_greedy(): [0=scores, scores, 1=view, view, 2=step, step]
nqrl.algorithms.Context.features(): [0=network, network]
nqrl.algorithms.Context.module(): [0=make, make, 1=name, name]
nqrl.algorithms.Context.network(): [0=head, head, 1=name, name, 2=backbone, backbone, dense]
nqrl.algorithms.Context.optimizer(): [0=parameters, parameters, 1=lr, lr, 2=make, make]
nqrl.algorithms.Context.policy(): [0=network, network, 1=rule, rule]
nqrl.algorithms.Context.record(): [0=function, function]
nqrl.algorithms.Context.rng(): [0=name, name]
nqrl.algorithms.Optimizer: [load_state_dict, reset, scale_rate, state_dict, step, zero_grad]
nqrl.algorithms.Optimizer(): [0=inner, inner, 1=parameters, parameters]
nqrl.algorithms.Optimizer.load_state_dict(): [0=state, state]
nqrl.algorithms.Optimizer.reset(): []
nqrl.algorithms.Optimizer.scale_rate(): [0=share, share]
nqrl.algorithms.Optimizer.state_dict(): []
nqrl.algorithms.Optimizer.step(): []
nqrl.algorithms.Optimizer.zero_grad(): []
nqrl.algorithms.QLearning: [act, acting, batches, build_network, build_optimizers, compute_loss, compute_target,
  concurrent, context, continuous, end_round, exact, gradient_step, idle_keys, is_finite, lagged, load_state_dict,
  online, optimizers, policy, prepare, setup, state_dict, target, update, window]
nqrl.algorithms.QLearning(): [0=agent, agent]
nqrl.algorithms.QLearning.act(): [0=view, view, 1=step, step]
nqrl.algorithms.QLearning.batches(): [0=sample, sample, 1=updates, updates]
nqrl.algorithms.QLearning.build_network(): [0=name, name]
nqrl.algorithms.QLearning.build_optimizers(): []
nqrl.algorithms.QLearning.compute_loss(): [0=prediction, prediction, 1=batch, batch, 2=target, target]
nqrl.algorithms.QLearning.compute_target(): [0=batch, batch]
nqrl.algorithms.QLearning.end_round(): [0=updates, updates]
nqrl.algorithms.QLearning.gradient_step(): [0=batch, batch, 1=target, target]
nqrl.algorithms.QLearning.idle_keys(): []
nqrl.algorithms.QLearning.is_finite(): []
nqrl.algorithms.QLearning.load_state_dict(): [0=saved, saved]
nqrl.algorithms.QLearning.policy(): []
nqrl.algorithms.QLearning.prepare(): [0=batch, batch, 1=update, update]
nqrl.algorithms.QLearning.setup(): [0=context, context]
nqrl.algorithms.QLearning.state_dict(): []
nqrl.algorithms.QLearning.update(): [0=batch, batch, 1=prepared, prepared, 2=update, update]
nqrl.algorithms.Update: [logs, priority]
nqrl.algorithms.Update(): [0=logs, logs, 1=priority, priority]
nqrl.algorithms.View: [mask, observation]
nqrl.algorithms.View(): [0=observation, observation, 1=mask, mask]
nqrl.bandits: [KLUCB, BayesUCB, BoundedArms, CVaRUCB, ExtremeETC, ExtremeHunter, MeanVarianceUCB, ParetoArms,
  ProfitableArms, QuantileUCB, Thompson, TruncatedUCB, load, simulate]
nqrl.bandits.BayesUCB: [c, choose, family, indices, learn, load_state_dict, name, next_round, observe,
  prices, refuse_outside, repeated, save, size, state_dict]
nqrl.bandits.BayesUCB(): [0=family, family, 1=prices, prices, 2=c, c]
nqrl.bandits.BayesUCB.choose(): []
nqrl.bandits.BayesUCB.indices(): []
nqrl.bandits.BayesUCB.learn(): [0=cells, cells, 1=counts, counts, 2=totals, totals]
nqrl.bandits.BayesUCB.load_state_dict(): [0=state, state]
nqrl.bandits.BayesUCB.next_round(): []
nqrl.bandits.BayesUCB.observe(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.BayesUCB.refuse_outside(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.BayesUCB.repeated(): [0=repetitions, repetitions, 1=rng, rng]
nqrl.bandits.BayesUCB.save(): [0=path, path]
nqrl.bandits.BayesUCB.state_dict(): []
nqrl.bandits.BoundedArms: [known, laws, most_held, play, player, refuse_unfit, regret, regret_name]
nqrl.bandits.BoundedArms(): [0=laws, laws]
nqrl.bandits.BoundedArms.known(): []
nqrl.bandits.BoundedArms.most_held(): [0=rounds, rounds]
nqrl.bandits.BoundedArms.play(): [0=policy, policy, 1=rng, rng]
nqrl.bandits.BoundedArms.refuse_unfit(): [0=policy, policy]
nqrl.bandits.BoundedArms.regret(): [0=policy, policy, 1=pulls, pulls, 2=rounds, rounds]
nqrl.bandits.CVaRUCB: [arms, choose, criterion, indices, learn, level, load_state_dict, name, next_round,
  observe, refuse_outside, repeated, save, size, state_dict, upper]
nqrl.bandits.CVaRUCB(): [0=arms, arms, level, upper]
nqrl.bandits.CVaRUCB.choose(): []
nqrl.bandits.CVaRUCB.criterion(): [0=law, law]
nqrl.bandits.CVaRUCB.indices(): []
nqrl.bandits.CVaRUCB.learn(): [0=arms, arms, 1=rewards, rewards]
nqrl.bandits.CVaRUCB.load_state_dict(): [0=state, state]
nqrl.bandits.CVaRUCB.next_round(): []
nqrl.bandits.CVaRUCB.observe(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.CVaRUCB.refuse_outside(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.CVaRUCB.repeated(): [0=repetitions, repetitions, 1=rng, rng]
nqrl.bandits.CVaRUCB.save(): [0=path, path]
nqrl.bandits.CVaRUCB.state_dict(): []
nqrl.bandits.ExtremeETC: [arms, b, choose, exploration, horizon, indices, learn, load_state_dict, name,
  next_round, observe, refuse_outside, repeated, save, scale_width, size, state_dict, tail_width]
nqrl.bandits.ExtremeETC(): [0=arms, arms, 1=horizon, horizon, b, exploration, tail_width, scale_width]
nqrl.bandits.ExtremeETC.choose(): []
nqrl.bandits.ExtremeETC.indices(): []
nqrl.bandits.ExtremeETC.learn(): [0=arms, arms, 1=rewards, rewards]
nqrl.bandits.ExtremeETC.load_state_dict(): [0=state, state]
nqrl.bandits.ExtremeETC.next_round(): []
nqrl.bandits.ExtremeETC.observe(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.ExtremeETC.refuse_outside(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.ExtremeETC.repeated(): [0=repetitions, repetitions, 1=rng, rng]
nqrl.bandits.ExtremeETC.save(): [0=path, path]
nqrl.bandits.ExtremeETC.state_dict(): []
nqrl.bandits.ExtremeHunter: [arms, b, choose, exploration, horizon, indices, learn, load_state_dict, name,
  next_round, observe, refuse_outside, repeated, save, scale_width, size, state_dict, tail_width]
nqrl.bandits.ExtremeHunter(): [0=arms, arms, 1=horizon, horizon, b, exploration, tail_width, scale_width]
nqrl.bandits.ExtremeHunter.choose(): []
nqrl.bandits.ExtremeHunter.indices(): []
nqrl.bandits.ExtremeHunter.learn(): [0=arms, arms, 1=rewards, rewards]
nqrl.bandits.ExtremeHunter.load_state_dict(): [0=state, state]
nqrl.bandits.ExtremeHunter.next_round(): []
nqrl.bandits.ExtremeHunter.observe(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.ExtremeHunter.refuse_outside(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.ExtremeHunter.repeated(): [0=repetitions, repetitions, 1=rng, rng]
nqrl.bandits.ExtremeHunter.save(): [0=path, path]
nqrl.bandits.ExtremeHunter.state_dict(): []
nqrl.bandits.KLUCB: [c, choose, family, indices, learn, load_state_dict, name, next_round, observe, prices,
  refuse_outside, repeated, save, size, state_dict]
nqrl.bandits.KLUCB(): [0=family, family, 1=prices, prices, 2=c, c]
nqrl.bandits.KLUCB.choose(): []
nqrl.bandits.KLUCB.indices(): []
nqrl.bandits.KLUCB.learn(): [0=cells, cells, 1=counts, counts, 2=totals, totals]
nqrl.bandits.KLUCB.load_state_dict(): [0=state, state]
nqrl.bandits.KLUCB.next_round(): []
nqrl.bandits.KLUCB.observe(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.KLUCB.refuse_outside(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.KLUCB.repeated(): [0=repetitions, repetitions, 1=rng, rng]
nqrl.bandits.KLUCB.save(): [0=path, path]
nqrl.bandits.KLUCB.state_dict(): []
nqrl.bandits.MeanVarianceUCB: [arms, choose, criterion, indices, learn, load_state_dict, name, next_round,
  observe, refuse_outside, repeated, rho, save, size, state_dict]
nqrl.bandits.MeanVarianceUCB(): [0=arms, arms, rho]
nqrl.bandits.MeanVarianceUCB.choose(): []
nqrl.bandits.MeanVarianceUCB.criterion(): [0=law, law]
nqrl.bandits.MeanVarianceUCB.indices(): []
nqrl.bandits.MeanVarianceUCB.learn(): [0=arms, arms, 1=rewards, rewards]
nqrl.bandits.MeanVarianceUCB.load_state_dict(): [0=state, state]
nqrl.bandits.MeanVarianceUCB.next_round(): []
nqrl.bandits.MeanVarianceUCB.observe(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.MeanVarianceUCB.refuse_outside(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.MeanVarianceUCB.repeated(): [0=repetitions, repetitions, 1=rng, rng]
nqrl.bandits.MeanVarianceUCB.save(): [0=path, path]
nqrl.bandits.MeanVarianceUCB.state_dict(): []
nqrl.bandits.ParetoArms: [alphas, expected_maximum, known, most_held, play, player, refuse_unfit, regret,
  regret_name, scales]
nqrl.bandits.ParetoArms(): [0=alphas, alphas, 1=scales, scales]
nqrl.bandits.ParetoArms.expected_maximum(): [0=pulls, pulls]
nqrl.bandits.ParetoArms.known(): []
nqrl.bandits.ParetoArms.most_held(): [0=rounds, rounds]
nqrl.bandits.ParetoArms.play(): [0=policy, policy, 1=rng, rng]
nqrl.bandits.ParetoArms.refuse_unfit(): [0=policy, policy]
nqrl.bandits.ParetoArms.regret(): [0=policy, policy, 1=pulls, pulls, 2=rounds, rounds]
nqrl.bandits.ProfitableArms: [clients, family, known, lower_bound, means, most_held, play, player, prices,
  refuse_unfit, regret, regret_name]
nqrl.bandits.ProfitableArms(): [0=family, family, 1=means, means, 2=prices, prices, 3=clients, clients]
nqrl.bandits.ProfitableArms.known(): []
nqrl.bandits.ProfitableArms.lower_bound(): []
nqrl.bandits.ProfitableArms.most_held(): [0=rounds, rounds]
nqrl.bandits.ProfitableArms.play(): [0=policy, policy, 1=rng, rng]
nqrl.bandits.ProfitableArms.refuse_unfit(): [0=policy, policy]
nqrl.bandits.ProfitableArms.regret(): [0=policy, policy, 1=pulls, pulls, 2=rounds, rounds]
nqrl.bandits.QuantileUCB: [arms, choose, criterion, indices, learn, level, load_state_dict, name, next_round,
  observe, refuse_outside, repeated, save, size, state_dict, upper]
nqrl.bandits.QuantileUCB(): [0=arms, arms, level, upper]
nqrl.bandits.QuantileUCB.choose(): []
nqrl.bandits.QuantileUCB.criterion(): [0=law, law]
nqrl.bandits.QuantileUCB.indices(): []
nqrl.bandits.QuantileUCB.learn(): [0=arms, arms, 1=rewards, rewards]
nqrl.bandits.QuantileUCB.load_state_dict(): [0=state, state]
nqrl.bandits.QuantileUCB.next_round(): []
nqrl.bandits.QuantileUCB.observe(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.QuantileUCB.refuse_outside(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.QuantileUCB.repeated(): [0=repetitions, repetitions, 1=rng, rng]
nqrl.bandits.QuantileUCB.save(): [0=path, path]
nqrl.bandits.QuantileUCB.state_dict(): []
nqrl.bandits.Thompson: [choose, family, indices, learn, load_state_dict, name, next_round, observe, prices,
  refuse_outside, repeated, save, seed, size, state_dict]
nqrl.bandits.Thompson(): [0=family, family, 1=prices, prices, 2=seed, seed]
nqrl.bandits.Thompson.choose(): []
nqrl.bandits.Thompson.indices(): []
nqrl.bandits.Thompson.learn(): [0=cells, cells, 1=counts, counts, 2=totals, totals]
nqrl.bandits.Thompson.load_state_dict(): [0=state, state]
nqrl.bandits.Thompson.next_round(): []
nqrl.bandits.Thompson.observe(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.Thompson.refuse_outside(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.Thompson.repeated(): [0=repetitions, repetitions, 1=rng, rng]
nqrl.bandits.Thompson.save(): [0=path, path]
nqrl.bandits.Thompson.state_dict(): []
nqrl.bandits.TruncatedUCB: [arms, choose, epsilon, horizon, indices, learn, load_state_dict, moment, name,
  next_round, observe, refuse_outside, repeated, save, size, state_dict, threshold]
nqrl.bandits.TruncatedUCB(): [0=arms, arms, 1=horizon, horizon, threshold, epsilon, moment]
nqrl.bandits.TruncatedUCB.choose(): []
nqrl.bandits.TruncatedUCB.indices(): []
nqrl.bandits.TruncatedUCB.learn(): [0=arms, arms, 1=rewards, rewards]
nqrl.bandits.TruncatedUCB.load_state_dict(): [0=state, state]
nqrl.bandits.TruncatedUCB.next_round(): []
nqrl.bandits.TruncatedUCB.observe(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.TruncatedUCB.refuse_outside(): [0=arm, arm, 1=rewards, rewards]
nqrl.bandits.TruncatedUCB.repeated(): [0=repetitions, repetitions, 1=rng, rng]
nqrl.bandits.TruncatedUCB.save(): [0=path, path]
nqrl.bandits.TruncatedUCB.state_dict(): []
nqrl.bandits.load(): [0=path, path]
nqrl.bandits.simulate(): [0=policy, policy, 1=arms, arms, 2=rounds, rounds, 3=repetitions, repetitions,
  4=seed, seed]
nqrl.check_agent(): [0=agent, agent, 1=env, env, any keyword]
nqrl.curves(): [0=path, path, tags]
nqrl.estimators: [DNet, NQRegressor, auuc, check_loss, crossing_rate, load, root_pehe, uplift_curve]
nqrl.estimators.DNet: [alpha, batch_size, best_treatment, control, effect, fit, hidden, kappa, learning_rate,
  max_epochs, monotone, omega, patience, predict, predict_quantiles, propensity, quantile_effect, quantiles,
  random_state, save, set_fit_request, tower, treatments, validation_fraction, zero_inflated, zero_probability,
  zero_weight]
nqrl.estimators.DNet(): [quantiles, hidden, alpha, kappa, learning_rate, batch_size, max_epochs, patience,
  validation_fraction, random_state, control, treatments, tower, omega, monotone, zero_inflated, zero_weight]
nqrl.estimators.DNet.best_treatment(): [0=X, X]
nqrl.estimators.DNet.effect(): [0=X, X]
nqrl.estimators.DNet.fit(): [0=X, X, 1=y, y, 2=treatment, treatment, 3=sample_weight, sample_weight, 4=validation,
  validation]
nqrl.estimators.DNet.predict(): [0=X, X]
nqrl.estimators.DNet.predict_quantiles(): [0=X, X, 1=levels, levels]
nqrl.estimators.DNet.propensity(): [0=X, X]
nqrl.estimators.DNet.quantile_effect(): [0=X, X, 1=levels, levels]
nqrl.estimators.DNet.save(): [0=path, path]
nqrl.estimators.DNet.set_fit_request(): [sample_weight, treatment, validation]
nqrl.estimators.DNet.zero_probability(): [0=X, X]
nqrl.estimators.NQRegressor: [alpha, batch_size, conformal, fit, hidden, kappa, learning_rate, levels,
  max_epochs, patience, predict, predict_interval, predict_quantiles, quantiles, random_state, save, set_fit_request,
  set_score_request, validation_fraction]
nqrl.estimators.NQRegressor(): [quantiles, hidden, alpha, kappa, learning_rate, batch_size, max_epochs,
  patience, validation_fraction, random_state, levels, conformal]
nqrl.estimators.NQRegressor.fit(): [0=X, X, 1=y, y, 2=sample_weight, sample_weight, 3=validation, validation]
nqrl.estimators.NQRegressor.predict(): [0=X, X]
nqrl.estimators.NQRegressor.predict_interval(): [0=X, X, 1=coverage, coverage]
nqrl.estimators.NQRegressor.predict_quantiles(): [0=X, X, 1=levels, levels]
nqrl.estimators.NQRegressor.save(): [0=path, path]
nqrl.estimators.NQRegressor.set_fit_request(): [sample_weight, validation]
nqrl.estimators.NQRegressor.set_score_request(): [sample_weight]
nqrl.estimators.auuc(): [0=y, y, 1=treatment, treatment, 2=effect, effect]
nqrl.estimators.check_loss(): [0=y, y, 1=quantiles, quantiles, 2=levels, levels]
nqrl.estimators.crossing_rate(): [0=quantiles, quantiles]
nqrl.estimators.load(): [0=path, path]
nqrl.estimators.root_pehe(): [0=true_effect, true_effect, 1=effect, effect]
nqrl.estimators.uplift_curve(): [0=y, y, 1=treated, treated, 2=effect, effect]
nqrl.evaluate(): [0=run, run, 1=checkpoint, checkpoint, episodes, seed, epsilon, risk, device, agent,
  env, env_kwargs, wrappers, max_episode_steps, progress, any keyword]
nqrl.export(): [0=policy, policy, 1=path, path]
nqrl.interop.sb3: [NonCrossingCnnPolicy, NonCrossingMlpPolicy, NonCrossingMultiInputPolicy]
nqrl.interop.sb3.NonCrossingCnnPolicy: [make_quantile_net]
nqrl.interop.sb3.NonCrossingCnnPolicy(): [0=observation_space, observation_space, 1=action_space, action_space,
  2=lr_schedule, lr_schedule, 3=n_quantiles, n_quantiles, 4=net_arch, net_arch, 5=activation_fn, activation_fn,
  6=features_extractor_class, features_extractor_class, 7=features_extractor_kwargs, features_extractor_kwargs,
  8=normalize_images, normalize_images, 9=optimizer_class, optimizer_class, 10=optimizer_kwargs, optimizer_kwargs]
nqrl.interop.sb3.NonCrossingCnnPolicy.make_quantile_net(): []
nqrl.interop.sb3.NonCrossingMlpPolicy: [make_quantile_net]
nqrl.interop.sb3.NonCrossingMlpPolicy(): [0=observation_space, observation_space, 1=action_space, action_space,
  2=lr_schedule, lr_schedule, 3=n_quantiles, n_quantiles, 4=net_arch, net_arch, 5=activation_fn, activation_fn,
  6=features_extractor_class, features_extractor_class, 7=features_extractor_kwargs, features_extractor_kwargs,
  8=normalize_images, normalize_images, 9=optimizer_class, optimizer_class, 10=optimizer_kwargs, optimizer_kwargs]
nqrl.interop.sb3.NonCrossingMlpPolicy.make_quantile_net(): []
nqrl.interop.sb3.NonCrossingMultiInputPolicy: [make_quantile_net]
nqrl.interop.sb3.NonCrossingMultiInputPolicy(): [0=observation_space, observation_space, 1=action_space,
  action_space, 2=lr_schedule, lr_schedule, 3=n_quantiles, n_quantiles, 4=net_arch, net_arch, 5=activation_fn,
  activation_fn, 6=features_extractor_class, features_extractor_class, 7=features_extractor_kwargs, features_extractor_kwargs,
  8=normalize_images, normalize_images, 9=optimizer_class, optimizer_class, 10=optimizer_kwargs, optimizer_kwargs]
nqrl.interop.sb3.NonCrossingMultiInputPolicy.make_quantile_net(): []
nqrl.load(): [0=run, run, 1=checkpoint, checkpoint, device, risk, agent]
nqrl.make_env(): [0=name, name, any keyword]
nqrl.measure_calibration(): [0=run, run, 1=checkpoint, checkpoint, progress, any keyword]
nqrl.measures: [Distribution, wasserstein]
nqrl.measures.Distribution: [cdf, cvar, mean, merged, project_atomic, project_categorical, project_quantile,
  quantile, sorted, variance]
nqrl.measures.Distribution(): [0=atoms, atoms, 1=weights, weights]
nqrl.measures.Distribution.cdf(): [0=points, points]
nqrl.measures.Distribution.cvar(): [0=level, level]
nqrl.measures.Distribution.mean(): []
nqrl.measures.Distribution.merged(): []
nqrl.measures.Distribution.project_atomic(): [0=count, count]
nqrl.measures.Distribution.project_categorical(): [0=grid, grid]
nqrl.measures.Distribution.project_quantile(): [0=count, count]
nqrl.measures.Distribution.quantile(): [0=levels, levels]
nqrl.measures.Distribution.sorted(): []
nqrl.measures.Distribution.variance(): []
nqrl.measures.wasserstein(): [0=first, first, 1=second, second, 2=p, p]
nqrl.nn: [AtomicHead, CategoricalHead, Fit, FractionHead, Head, ImplicitHead, Law, Leaf, Network, NonCrossingHead,
  PerAction, Prediction, QuantileHead, Stream, atomic_loss, categorical_loss, distorted_mean, fraction_loss,
  huber_loss, of_action, quantile_loss]
nqrl.nn.AtomicHead: [adapt, forward, levels, mean, weights]
nqrl.nn.AtomicHead(): [0=features, features, 1=actions, actions, 2=atoms, atoms]
nqrl.nn.AtomicHead.adapt(): [0=target, target]
nqrl.nn.AtomicHead.forward(): [0=features, features, 1=action, action]
nqrl.nn.AtomicHead.mean(): [0=features, features]
nqrl.nn.CategoricalHead: [adapt, forward, grid, mean]
nqrl.nn.CategoricalHead(): [0=features, features, 1=actions, actions, 2=atoms, atoms, 3=support, support]
nqrl.nn.CategoricalHead.adapt(): [0=target, target]
nqrl.nn.CategoricalHead.forward(): [0=features, features, 1=action, action]
nqrl.nn.CategoricalHead.mean(): [0=features, features]
nqrl.nn.Fit: [logs, loss, priority]
nqrl.nn.Fit(): [0=loss, loss, 1=priority, priority, 2=logs, logs]
nqrl.nn.FractionHead: [adapt, forward, frequencies, levels, log_widths, mean, quantiles, weights]
nqrl.nn.FractionHead(): [0=features, features, 1=actions, actions, 2=fractions, fractions]
nqrl.nn.FractionHead.adapt(): [0=target, target]
nqrl.nn.FractionHead.forward(): [0=features, features, 1=action, action]
nqrl.nn.FractionHead.log_widths(): [0=features, features]
nqrl.nn.FractionHead.mean(): [0=features, features]
nqrl.nn.FractionHead.quantiles(): [0=features, features, 1=levels, levels]
nqrl.nn.Head: [adapt, forward, mean]
nqrl.nn.Head(): [any keyword]
nqrl.nn.Head.adapt(): [0=target, target]
nqrl.nn.Head.forward(): [0=features, features, 1=action, action]
nqrl.nn.Head.mean(): [0=features, features]
nqrl.nn.ImplicitHead: [adapt, forward, frequencies, levels, mean, quantiles, weights]
nqrl.nn.ImplicitHead(): [0=features, features, 1=actions, actions, 2=samples, samples]
nqrl.nn.ImplicitHead.adapt(): [0=target, target]
nqrl.nn.ImplicitHead.forward(): [0=features, features, 1=action, action]
nqrl.nn.ImplicitHead.mean(): [0=features, features]
nqrl.nn.ImplicitHead.quantiles(): [0=features, features, 1=levels, levels]
nqrl.nn.Law: [atoms, backed_up, crossing_rate, extras, levels, mean, weights]
nqrl.nn.Law(): [0=atoms, atoms, 1=weights, weights, 2=levels, levels, 3=extras, extras]
nqrl.nn.Law.backed_up(): [0=reward, reward, 1=discount, discount]
nqrl.nn.Law.crossing_rate(): []
nqrl.nn.Law.mean(): []
nqrl.nn.Leaf: [channels_last, dtype, fault, image_shape, is_large_image, kind, name, path, pick, scale,
  shape, sizes, starts]
nqrl.nn.Leaf(): [0=kind, kind, 1=shape, shape, 2=dtype, dtype, 3=path, path, 4=scale, scale, 5=channels_last,
  channels_last, 6=starts, starts, 7=sizes, sizes]
nqrl.nn.Leaf.fault(): [0=batch, batch]
nqrl.nn.Leaf.pick(): [0=observation, observation]
nqrl.nn.Network: [forward, move_toward]
nqrl.nn.Network(): [0=backbone, backbone, 1=head, head, 2=precision, precision]
nqrl.nn.Network.forward(): [0=observation, observation]
nqrl.nn.Network.move_toward(): [0=other, other, 1=share, share]
nqrl.nn.NonCrossingHead: [adapt, forward, levels, mean, weights]
nqrl.nn.NonCrossingHead(): [0=features, features, 1=actions, actions, 2=quantiles, quantiles, 3=gaps,
  gaps]
nqrl.nn.NonCrossingHead.adapt(): [0=target, target]
nqrl.nn.NonCrossingHead.forward(): [0=features, features, 1=action, action]
nqrl.nn.NonCrossingHead.mean(): [0=features, features]
nqrl.nn.PerAction: [duel, forward]
nqrl.nn.PerAction(): [0=features, features, 1=actions, actions, 2=outputs, outputs]
nqrl.nn.PerAction.duel(): []
nqrl.nn.PerAction.forward(): [0=features, features, 1=action, action]
nqrl.nn.Prediction: [features, head, law, mean]
nqrl.nn.Prediction(): [0=head, head, 1=features, features]
nqrl.nn.Prediction.law(): [0=action, action]
nqrl.nn.Prediction.mean(): []
nqrl.nn.QuantileHead: [adapt, forward, levels, mean, weights]
nqrl.nn.QuantileHead(): [0=features, features, 1=actions, actions, 2=quantiles, quantiles]
nqrl.nn.QuantileHead.adapt(): [0=target, target]
nqrl.nn.QuantileHead.forward(): [0=features, features, 1=action, action]
nqrl.nn.QuantileHead.mean(): [0=features, features]
nqrl.nn.Stream: [get_extra_state, normal, set_extra_state, uniform]
nqrl.nn.Stream(): []
nqrl.nn.Stream.get_extra_state(): []
nqrl.nn.Stream.normal(): [0=shape, shape, 1=device, device]
nqrl.nn.Stream.set_extra_state(): [0=state, state]
nqrl.nn.Stream.uniform(): [0=shape, shape, 1=device, device]
nqrl.nn.atomic_loss(): [0=prediction, prediction, 1=action, action, 2=target, target]
nqrl.nn.categorical_loss(): [0=prediction, prediction, 1=action, action, 2=target, target]
nqrl.nn.distorted_mean(): [0=law, law, 1=distortion, distortion]
nqrl.nn.fraction_loss(): [0=prediction, prediction, 1=action, action, 2=target, target, 3=kappa, kappa,
  4=entropy, entropy]
nqrl.nn.huber_loss(): [0=prediction, prediction, 1=action, action, 2=target, target, 3=kappa, kappa]
nqrl.nn.of_action(): [0=values, values, 1=action, action]
nqrl.nn.quantile_loss(): [0=prediction, prediction, 1=action, action, 2=target, target, 3=kappa, kappa,
  exact_mean]
nqrl.ranking: [CRank, Preferences, auc, best_buckets, bumerank, censoring_weights, dimension, distortion,
  iauc, iroc, kemeny, prior_weights, pu_weights, read_preferences]
nqrl.ranking.CRank: [fit, predict, score]
nqrl.ranking.CRank(): [0=depth, depth, 1=classifier, classifier, 2=min_samples_split, min_samples_split]
nqrl.ranking.CRank.fit(): [0=X, X, 1=y, y]
nqrl.ranking.CRank.predict(): [0=X, X]
nqrl.ranking.CRank.score(): [0=X, X, 1=y, y]
nqrl.ranking.Preferences: [cost, counts, from_comparisons, from_orders, from_ranks, items, names, places,
  probabilities, ranks, voters, wins]
nqrl.ranking.Preferences(): [0=items, items, 1=wins, wins, 2=ranks, ranks, 3=counts, counts, 4=names,
  names]
nqrl.ranking.Preferences.cost(): [0=order, order]
nqrl.ranking.Preferences.from_comparisons(): [0=winners, winners, 1=losers, losers, counts]
nqrl.ranking.Preferences.from_orders(): [0=orders, orders, 1=items, items, counts, unranked]
nqrl.ranking.Preferences.from_ranks(): [0=ranks, ranks, 1=items, items, counts, unranked]
nqrl.ranking.Preferences.places(): [0=order, order]
nqrl.ranking.auc(): [0=labels, labels, 1=scores, scores]
nqrl.ranking.best_buckets(): [0=preferences, preferences, 1=shape, shape, time_limit]
nqrl.ranking.bumerank(): [0=preferences, preferences, 1=order, order]
nqrl.ranking.censoring_weights(): [0=times, times, 1=observed, observed]
nqrl.ranking.dimension(): [0=shape, shape]
nqrl.ranking.distortion(): [0=preferences, preferences, 1=buckets, buckets, 2=distance, distance]
nqrl.ranking.iauc(): [0=labels, labels, 1=scores, scores, 2=kind, kind]
nqrl.ranking.iroc(): [0=labels, labels, 1=scores, scores, 2=points, points]
nqrl.ranking.kemeny(): [0=preferences, preferences, time_limit]
nqrl.ranking.prior_weights(): [0=groups, groups, 1=priors, priors]
nqrl.ranking.pu_weights(): [0=labelled, labelled, 1=positive_share, positive_share]
nqrl.ranking.read_preferences(): [0=path, path, unranked, layout, header, columns, ignore, counts, blanks,
  decimal, exact_labels]
nqrl.record_video(): [0=run, run, 1=checkpoint, checkpoint, file, any keyword]
nqrl.report(): [0=runs, runs, out, until, baselines, scores, published, tag, better, legend, width, titles,
  decimal, exact_labels]
nqrl.sweep(): [0=file, file, out, dry_run, progress, any keyword]
nqrl.tabular: [MDP, Bellman, Diverged, MDPEnv, Operator, StoppedShort, certify, chain, learn, measure_rate,
  random_mdp, risky_cliff, two_state]
nqrl.tabular.Bellman: [solve, tolerance]
nqrl.tabular.Bellman(): [0=mdp, mdp, 1=policy, policy]
nqrl.tabular.Bellman.solve(): [0=max_rounds, max_rounds]
nqrl.tabular.Bellman.tolerance(): [0=q, q]
nqrl.tabular.Diverged: []
nqrl.tabular.MDP: [actions, discount, first, from_arrays, from_env, from_file, from_outcomes, least_reward,
  next_state, pair, pairs, probability, reward, states, terminated, with_rewards]
nqrl.tabular.MDP(): [0=transitions, transitions, 1=gamma, gamma, 2=policy, policy, 3=start, start]
nqrl.tabular.MDP.from_arrays(): [0=probabilities, probabilities, 1=rewards, rewards, 2=gamma, gamma, terminal,
  policy, start]
nqrl.tabular.MDP.from_env(): [0=env, env, 1=gamma, gamma]
nqrl.tabular.MDP.from_file(): [0=path, path, 1=gamma, gamma]
nqrl.tabular.MDP.from_outcomes(): [0=state, state, 1=action, action, 2=probability, probability, 3=next_state,
  next_state, 4=reward, reward, 5=terminated, terminated, gamma, policy, start]
nqrl.tabular.MDP.with_rewards(): [0=reward, reward]
nqrl.tabular.MDPEnv: [P, reset, step]
nqrl.tabular.MDPEnv(): [0=mdp, mdp]
nqrl.tabular.MDPEnv.reset(): [seed, options]
nqrl.tabular.MDPEnv.step(): [0=action, action]
nqrl.tabular.Operator: [grid, replace, solve, targets]
nqrl.tabular.Operator(): [0=mdp, mdp, 1=atoms, atoms, operator, projection, policy, support]
nqrl.tabular.Operator.replace(): [any keyword]
nqrl.tabular.Operator.solve(): [0=max_rounds, max_rounds]
nqrl.tabular.Operator.targets(): [0=law, law]
nqrl.tabular.StoppedShort: []
nqrl.tabular.certify(): [0=solution, solution]
nqrl.tabular.chain(): [0=states, states, 1=slip, slip, 2=gamma, gamma]
nqrl.tabular.learn(): [0=operator, operator, 1=samples, samples, form, seed, log]
nqrl.tabular.measure_rate(): [0=operator, operator]
nqrl.tabular.random_mdp(): [0=states, states, 1=actions, actions, 2=successors, successors, 3=gamma, gamma,
  stop, seed]
nqrl.tabular.risky_cliff(): [0=width, width, 1=slip, slip, 2=gamma, gamma]
nqrl.tabular.two_state(): [0=gamma, gamma]
nqrl.train(): [0=agent, agent, 1=env, env, config, preset, out, resume, progress, callbacks, any keyword]
nqrl.tune(): [0=file, file, out, dry_run, progress, any keyword]
presets: [strong, paper, rainbow, 100k]
