"""The loop, the learner, schedules, evaluation and the run folder."""
