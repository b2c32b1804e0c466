package rectiflow.apps.cli.options;

import rectiflow.apps.data.table.TabularDataset;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;

/** Stacked examples, and the rows of the input table that they come from. */
public record InputBatch(Tensor values, TabularDataset.RowIndexMap rows) {
  /** Examples with no row left out. */
  public static InputBatch of(Tensor values) {
    return new InputBatch(values, TabularDataset.RowIndexMap.all(values.shape().dim(0)));
  }

  /** The first {@code count} examples of a dataset. */
  public static InputBatch takeFirst(int count, Dataset examples) {
    return new InputBatch(
        examples.stackFirst(count), TabularDataset.RowIndexMap.of(examples).first(count));
  }
}
