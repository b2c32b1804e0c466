package rectiflow.flows;

/**
 * The process group of data-parallel training or sampling. All processes must make the same calls
 * in the same order, with the same settings and data.
 */
public interface Team {
  /** A single process. */
  Team ALONE =
      new Team() {
        @Override
        public int size() {
          return 1;
        }

        @Override
        public int rank() {
          return 0;
        }

        @Override
        public void sum(float[] values) {
          // The sum over one process is its own values.
        }
      };

  /** The process count. */
  int size();

  /** This process's index, from 0. */
  int rank();

  /** A blocking all-reduce: replaces each value by its sum over all processes. */
  void sum(float[] values);
}
