package rectiflow.apps.config;

import java.util.List;
import java.util.stream.Stream;
import rectiflow.flows.Budget;
import rectiflow.flows.batch.BatchConfig;
import rectiflow.flows.train.OptimizationConfig;

/**
 * A run's budget and hyperparameters.
 *
 * @param length the budget
 * @param earlierLengths the budgets that it had before it was extended
 */
public record TrainingConfig(
    Budget.Limit length,
    List<BudgetHistoryEntry> earlierLengths,
    BatchConfig batch,
    OptimizationConfig optimization) {
  /** A budget that the run had until it was resumed with another, at some step. */
  public record BudgetHistoryEntry(Budget.Limit length, long untilStep) {}

  /** A copy with another budget. */
  public TrainingConfig withLength(Budget.Limit value) {
    return new TrainingConfig(value, earlierLengths, batch, optimization);
  }

  /** A copy with one more entry in its history. */
  public TrainingConfig withEarlierLength(Budget.Limit earlier, long untilStep) {
    return new TrainingConfig(
        length,
        Stream.concat(
                earlierLengths.stream(), Stream.of(new BudgetHistoryEntry(earlier, untilStep)))
            .toList(),
        batch,
        optimization);
  }
}
