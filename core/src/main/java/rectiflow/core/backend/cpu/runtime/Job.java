package rectiflow.core.backend.cpu.runtime;

/**
 * Work partitioned into tasks that may run in any order on any thread. The partition is static, so
 * the result never depends on timing.
 */
public interface Job {
  /** The body of a job. */
  interface Task {
    void run(int task, long scratch);
  }

  /** A job whose tasks call {@code body}. */
  record SimpleJob(int taskCount, long scratchSize, Task body) implements Job {
    @Override
    public void run(int task, long scratch) {
      body.run(task, scratch);
    }
  }

  static Job of(int taskCount, long scratchSize, Task body) {
    return new SimpleJob(taskCount, scratchSize, body);
  }

  int taskCount();

  /** The per-thread scratch memory that a task needs, in floats. */
  default long scratchSize() {
    return 0;
  }

  /** Runs one task on a thread whose scratch memory is at {@code scratch}. */
  void run(int task, long scratch);
}
