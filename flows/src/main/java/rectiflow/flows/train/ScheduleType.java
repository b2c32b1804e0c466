package rectiflow.flows.train;

import rectiflow.nn.optim.Schedule;

/** The learning-rate schedules that a run can store. */
public enum ScheduleType implements Schedule {
  /** Warmup-stable-decay; see {@link Schedule#trapezoid}. */
  TRAPEZOID,
  /** Step decay to a tenth, with a stage for each epoch, or 20 stages under any other budget. */
  STAIRCASE,
  CONSTANT;

  private static final double FINAL_STAIRCASE_FACTOR = 0.1;
  private static final Schedule DEFAULT_STAIRCASE = Schedule.staircase(20, FINAL_STAIRCASE_FACTOR);

  /** This schedule under a budget of epochs. */
  public Schedule fitToEpochs(double epochCount) {
    return this == STAIRCASE
        ? Schedule.staircase((int) Math.ceil(epochCount), FINAL_STAIRCASE_FACTOR)
        : this;
  }

  @Override
  public double factor(long step, double progress) {
    Schedule schedule =
        switch (this) {
          case TRAPEZOID -> Schedule.trapezoid();
          case STAIRCASE -> DEFAULT_STAIRCASE;
          case CONSTANT -> Schedule.constant();
        };
    return schedule.factor(step, progress);
  }
}
